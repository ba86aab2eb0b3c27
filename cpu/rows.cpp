#include "cpu/rows.hpp"

#include "cpu/parallel.hpp"

// The loops are scalar C++, which the compiler vectorizes once for each Highway target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudavision::cpu::HWY_NAMESPACE {

template <Layout L>
HWY_INLINE int load_8bit(const uint8_t* sample, int shift_to_8bit) {
  return is_high_bit_depth(L) ? load_sample<2>(sample) >> shift_to_8bit & 0xff : *sample;
}

template <Layout L>
void read_yuv(const Frame& frame, int y, uint32_t* HWY_RESTRICT colors) {
  constexpr ptrdiff_t kGroup = 1 << get_chroma_shift_x(L);
  const YuvMatrix matrix = frame.colorimetry.matrix;
  const uint8_t* luma = frame.planes[0].row(y);
  const uint8_t* u = frame.get_component(1).plane.row(y >> get_chroma_shift_y(L));
  const uint8_t* v = frame.get_component(2).plane.row(y >> get_chroma_shift_y(L));
  const ptrdiff_t width = frame.size.width;
  const int shift = frame.format.shift_to_8bit();
  const auto convert = [&](ptrdiff_t x, ptrdiff_t group) HWY_ATTR {
    const ptrdiff_t chroma = group * get_chroma_step(L);
    colors[x] =
        pack_color(matrix.to_rgb(load_8bit<L>(luma + x * get_pixel_step(L), shift),
                                 load_8bit<L>(u + chroma, shift), load_8bit<L>(v + chroma, shift)));
  };
  for (ptrdiff_t group = 0; group < width / kGroup; ++group) {
    for (ptrdiff_t i = 0; i < kGroup; ++i) convert(group * kGroup + i, group);
  }
  convert(width - 1, (width - 1) / kGroup);
}

// Stores `convert(color, fourth byte)` for each pixel of a row of RGB or gray.
template <Layout L, class Out, class Convert>
void read_packed(const Frame& frame, int y, Out* HWY_RESTRICT out, Convert convert) {
  const uint8_t* row = frame.planes[0].row(y);
  const ptrdiff_t width = frame.size.width;
  const auto loop = [&]<int kRed, int kGreen, int kBlue>() HWY_ATTR {
    for (ptrdiff_t x = 0; x < width; ++x) {
      const uint8_t* pixel = row + x * get_pixel_step(L);
      out[x] = convert(Rgb{pixel[kRed], pixel[kGreen], pixel[kBlue]},
                       L == Layout::kPacked4 ? pixel[3] : 0U);
    }
  };
  constexpr int kTopByte = get_sample_bytes(L) - 1;
  if (is_gray(L)) return loop.template operator()<kTopByte, kTopByte, kTopByte>();
  if (frame.format.is_blue_first) return loop.template operator()<2, 1, 0>();
  loop.template operator()<0, 1, 2>();
}

void read_color_row(const Frame& frame, int y, uint32_t* colors) {
  dispatch_layout(frame.format.layout, [&]<Layout L>() HWY_ATTR {
    if constexpr (is_yuv(L)) {
      read_yuv<L>(frame, y, colors);
    } else {
      read_packed<L>(frame, y, colors, [](Rgb color, uint32_t fourth) HWY_ATTR {
        return pack_color(color) | fourth << 24;
      });
    }
  });
}

void read_luma_row(const Frame& frame, int y, uint8_t* luma) {
  dispatch_layout(frame.format.layout, [&]<Layout L>() HWY_ATTR {
    if constexpr (is_rgb(L)) {
      read_packed<L>(frame, y, luma, [](Rgb color, uint32_t) HWY_ATTR {
        return static_cast<uint8_t>(to_gray(color));
      });
    } else {
      const uint8_t* row = frame.planes[0].row(y);
      const ptrdiff_t width = frame.size.width;
      // Without this copy, a store through `luma` could alias the captured pointer.
      uint8_t* HWY_RESTRICT out = luma;
      const int shift = frame.format.shift_to_8bit();
      for (ptrdiff_t x = 0; x < width; ++x)
        out[x] = load_8bit<L>(row + x * get_pixel_step(L), shift);
    }
  });
}

}  // namespace cudavision::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudavision::cpu {
namespace {

HWY_EXPORT(read_color_row);
HWY_EXPORT(read_luma_row);

template <Layout L>
void store_8bit(uint8_t* sample, int value_8bit, uint32_t scale) {
  store_sample<get_sample_bytes(L)>(sample, is_high_bit_depth(L) ? value_8bit * scale : value_8bit);
}

template <Layout L>
void write_first_plane(const uint32_t* colors, const Frame& frame, int y) {
  const YuvMatrix matrix = frame.colorimetry.matrix;
  const int red = frame.format.is_blue_first ? 2 : 0;
  const uint32_t scale = frame.format.scale_from_8bit();
  const int width = frame.size.width;
  uint8_t* pixel = frame.planes[0].row(y);
  for (int x = 0; x < width; ++x, pixel += get_pixel_step(L)) {
    const Rgb color = unpack_color(colors[x]);
    if constexpr (is_rgb(L)) {
      pixel[red] = color.r;
      pixel[1] = color.g;
      pixel[2 - red] = color.b;
      if constexpr (L == Layout::kPacked4) pixel[3] = get_byte(colors[x], 3);
    } else {
      store_8bit<L>(pixel, is_yuv(L) ? matrix.to_luma(color) : color.r, scale);
    }
  }
  // The padding luma sample of an odd-width YUY2 row repeats the last one.
  if (L == Layout::kYUY2 && width % 2 == 1) pixel[0] = pixel[-2];
}

template <Layout L>
void write_chroma(const ColorImage& colors, const Frame& frame, int y) {
  const YuvMatrix matrix = frame.colorimetry.matrix;
  uint8_t* u = frame.get_component(1).plane.row(y);
  uint8_t* v = frame.get_component(2).plane.row(y);
  const int width = frame.chroma_size().width;
  const uint32_t scale = frame.format.scale_from_8bit();
  for (int x = 0; x < width; ++x, u += get_chroma_step(L), v += get_chroma_step(L)) {
    const Rgb sum = sum_chroma_footprint<L>(colors, x, y);
    store_8bit<L>(u, matrix.average_u(sum), scale);
    store_8bit<L>(v, matrix.average_v(sum), scale);
  }
}

}  // namespace

void read_colors(const Frame& frame, int y, uint32_t* colors) {
  HWY_DYNAMIC_DISPATCH(read_color_row)(frame, y, colors);
}

void write_colors(const ColorImage& colors, const Frame& frame) {
  dispatch_layout(frame.format.layout, [&]<Layout L>() {
    parallel_for_ranges(frame.size.height, frame.size.width, [&](int begin, int end) {
      for (int y = begin; y < end; ++y) {
        write_first_plane<L>(colors.row(y), frame, y);
        if (is_yuv(L) && (y & get_chroma_shift_y(L)) == 0) {
          write_chroma<L>(colors, frame, y >> get_chroma_shift_y(L));
        }
      }
    });
  });
}

const uint8_t* read_luma(const Frame& frame, int y, uint8_t* buffer) {
  if (get_pixel_step(frame.format.layout) == 1) return frame.planes[0].row(y);
  copy_luma(frame, y, buffer);
  return buffer;
}

void copy_luma(const Frame& frame, int y, uint8_t* buffer) {
  HWY_DYNAMIC_DISPATCH(read_luma_row)(frame, y, buffer);
}

}  // namespace cudavision::cpu
#endif
