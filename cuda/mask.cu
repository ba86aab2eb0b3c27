#include "common/mask.hpp"
#include "cuda/launch.cuh"
#include "cuda/mask.hpp"
#include "cuda/pixels.cuh"

namespace cudavision::gpu {
namespace {

// A thread has four pixels in each of this many rows.
constexpr int kRows = 4;

Grid make_grid(Size size) {
  return Grid::cover({divide_up(size.width, 4), divide_up(size.height, kRows)});
}

__device__ const int* build_hue_scale_table(const Frame&) {
  static_assert(kWarpSize * Grid::kRows == 256);
  __shared__ int scales[256];
  const int thread = static_cast<int>(threadIdx.y * kWarpSize + threadIdx.x);
  scales[thread] = hsvhist::compute_hue_scale(thread);
  __syncthreads();
  return scales;
}

template <Layout L>
__device__ void test_hues(const int* scales, const Frame& frame,
                          const holefill::HueRange& hue_range, const Plane& mask) {
  const int x = 4 * get_grid_x();
  const int top = kRows * get_grid_y();
  if (x >= frame.size.width || top >= frame.size.height) return;
  FourColors<L> loaded[kRows];
#pragma unroll
  for (int row = 0; row < kRows; ++row)
    loaded[row].load(frame, x, min(top + row, frame.size.height - 1));
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    uint32_t bytes = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const hsvhist::Pixel pixel(loaded[row].color(frame, i));
      if (hue_range.contains(pixel, scales[pixel.chroma])) bytes |= 0xffU << 8 * i;
    }
    if (top + row < frame.size.height) get_four_pixels<Layout::kGray>(mask, x, top + row) = {bytes};
  }
}

template <Layout L>
__device__ void render_mask_pixels(const MaskPalette& palette, const Frame& out) {
  const int x = 4 * get_grid_x();
  if (x >= out.size.width) return;
  int columns[4];
  for (int i = 0; i < 4; ++i) columns[i] = min(x + i, out.size.width - 1) / palette.factor;
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const int y = kRows * get_grid_y() + row;
    if (y >= out.size.height) return;
    const uint8_t* mask = palette.mask.row(y / palette.factor);
    FourPixels<L> pixels{};
#pragma unroll
    for (int byte = 0; byte < 4 * get_pixel_step(L); ++byte) {
      const uint32_t pixel =
          mask[columns[byte / get_pixel_step(L)]] != 0 ? palette.white : palette.black;
      pixels.word[byte / 4] |= static_cast<uint32_t>(get_byte(pixel, byte % get_pixel_step(L)))
                               << byte % 4 * 8;
    }
    store_pixels<L>(out, x, y, pixels);
    if ((y & get_chroma_shift_y(L)) != 0) continue;
    FourChroma<L> chroma;
    for (uint32_t& word : chroma.words.word) word = palette.neutral_chroma;
    for (int plane = 1; plane < get_plane_count(L); ++plane) chroma.store(out.planes[plane], x, y);
  }
}

__device__ void mask_alpha(const Plane& mask, const Frame& in, const Frame& out) {
  const int x = 4 * get_grid_x();
  for (int y = kRows * get_grid_y();
       x < in.size.width && y < min(kRows * (get_grid_y() + 1), in.size.height); ++y) {
    const WordArray<1> mask_bytes = get_four_pixels<Layout::kGray>(mask, x, y);
    WordArray<4> pixels = load_pixels<Layout::kPacked4>(in, x, y);
    for (int i = 0; i < 4; ++i)
      pixels.word[i] &= static_cast<uint32_t>(mask_bytes.byte(i)) << 24 | ~kAlphaMask;
    store_pixels<Layout::kPacked4>(out, x, y, pixels);
  }
}

}  // namespace

void apply_alpha_mask(Stream& stream, const Frame& mask, const Frame& in, const Frame& out) {
  launch<mask_alpha>(stream, make_grid(in.size), mask.planes[0], in, out);
}

void select_hues(Stream& stream, const Frame& frame, const holefill::HueRange& hue_range,
                 const Frame& mask) {
  dispatch_layout(frame.format.layout, [&]<Layout L>() {
    launch<test_hues<L>, 256, 0, build_hue_scale_table>(stream, make_grid(frame.size), frame,
                                                        hue_range, mask.planes[0]);
  });
}

void render_mask(Stream& stream, const Frame& mask, int factor, const Frame& out) {
  dispatch_layout(out.format.layout, [&]<Layout L>() {
    launch<render_mask_pixels<L>>(stream, make_grid(out.size), MaskPalette(mask, factor, out), out);
  });
}

}  // namespace cudavision::gpu
