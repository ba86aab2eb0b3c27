#include "cuda/launch.cuh"
#include "cuda/meanshift/colors.hpp"
#include "cuda/pixels.cuh"

namespace cudavision::gpu {
namespace {

template <Layout L>
__device__ void frame_to_colors(Frame frame, ColorImage colors) {
  const int x = 4 * get_grid_x();
  const int y = get_grid_y();
  if (x >= frame.size.width || y >= frame.size.height) return;
  FourColors<L> pixels;
  pixels.load(frame, x, y);
  WordArray<4> packed;
  for (int i = 0; i < 4; ++i) packed.word[i] = pack_color(pixels.color(frame, i));
  *reinterpret_cast<WordArray<4>*>(&colors.at(x, y)) = packed;
}

template <Layout L>
__device__ void colors_to_frame(ColorImage colors, Frame frame) {
  const int x = 4 * get_grid_x();
  const int y = get_grid_y();
  if (x >= frame.size.width || y >= frame.size.height) return;
  const YuvMatrix& matrix = frame.colorimetry.matrix;
  FourPixels<L> pixels{};
  const auto set_sample = [&](int index, int value) {
    set_8bit<L>(pixels, index, value, frame.format);
  };
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const Rgb color = unpack_color(colors.at(min(x + i, frame.size.width - 1), y));
    if constexpr (is_rgb(L)) {
      set_sample(3 * i, frame.format.is_blue_first ? color.b : color.r);
      set_sample(3 * i + 1, color.g);
      set_sample(3 * i + 2, frame.format.is_blue_first ? color.r : color.b);
    } else {
      set_sample(i * get_pixel_step(L), is_yuv(L) ? matrix.to_luma(color) : color.r);
    }
  }
  if (is_yuv(L) && (y & get_chroma_shift_y(L)) == 0) {
    const int row = y >> get_chroma_shift_y(L);
    FourChroma<L> planes[2]{};
#pragma unroll
    for (int i = 0; i < 4 >> get_chroma_shift_x(L); ++i) {
      const Rgb sum = sum_chroma_footprint<L>(colors, (x >> get_chroma_shift_x(L)) + i, row);
      if constexpr (L == Layout::kYUY2) {
        set_sample(4 * i + 1, matrix.average_u(sum));
        set_sample(4 * i + 3, matrix.average_v(sum));
      } else {
        constexpr bool kInterleaved = get_plane_count(L) == 2;
        const int offset = i * get_chroma_step(L);
        set_8bit<L>(planes[0].words, offset, matrix.average_u(sum), frame.format);
        set_8bit<L>(planes[kInterleaved ? 0 : 1].words,
                    kInterleaved ? offset + get_sample_bytes(L) : offset, matrix.average_v(sum),
                    frame.format);
      }
    }
    for (int i = 1; i < get_plane_count(L); ++i) planes[i - 1].store(frame.planes[i], x, y);
  }
  store_pixels<L>(frame, x, y, pixels);
}

Grid make_grid(Size size) { return Grid::cover({divide_up(size.width, 4), size.height}); }

}  // namespace

void read_colors(Stream& stream, const Frame& frame, const ColorImage& colors) {
  dispatch_layout(frame.format.layout, [&]<Layout L>() {
    if constexpr (L != Layout::kPacked4) {
      launch<frame_to_colors<L>>(stream, make_grid(frame.size), frame, colors);
    }
  });
}

void write_colors(Stream& stream, const ColorImage& colors, const Frame& frame) {
  dispatch_layout(frame.format.layout, [&]<Layout L>() {
    if constexpr (L != Layout::kPacked4) {
      launch<colors_to_frame<L>>(stream, make_grid(frame.size), colors, frame);
    }
  });
}

}  // namespace cudavision::gpu
