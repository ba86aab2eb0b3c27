#include "cpu/mask.hpp"

#include "common/mask.hpp"
#include "cpu/parallel.hpp"
#include "cpu/rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/mask.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudavision::cpu::HWY_NAMESPACE {

void test_hues(const uint32_t* HWY_RESTRICT colors, int width, holefill::HueRange hue_range,
               uint8_t* HWY_RESTRICT mask) {
  for (int x = 0; x < width; ++x) {
    const hsvhist::Pixel pixel(unpack_color(colors[x]));
    mask[x] = hue_range.contains(pixel, hsvhist::compute_hue_scale(pixel.chroma)) ? 255 : 0;
  }
}

}  // namespace cudavision::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudavision::cpu {
namespace {

HWY_EXPORT(test_hues);

template <int kStep>
void render_row(const MaskPalette& palette, const uint8_t* mask, uint8_t* row, int bytes) {
  for (const uint8_t* end = row + bytes; row < end; ++mask) {
    const uint32_t pixel = *mask != 0 ? palette.white : palette.black;
    for (int i = 0; i < palette.factor && row < end; ++i, row += kStep)
      std::memcpy(row, &pixel, kStep);
  }
}

}  // namespace

void select_hues(const Frame& frame, int y, holefill::HueRange hue_range, uint32_t* colors,
                 uint8_t* mask) {
  read_colors(frame, y, colors);
  HWY_DYNAMIC_DISPATCH(test_hues)(colors, frame.size.width, hue_range, mask);
}

void apply_alpha_mask(const Frame& mask, const Frame& in, const Frame& out) {
  parallel_for_ranges(in.size.height, in.size.width, [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      const uint8_t* mask_bytes = mask.planes[0].row(y);
      const uint8_t* from = in.planes[0].row(y);
      uint8_t* HWY_RESTRICT to = out.planes[0].row(y);
      for (ptrdiff_t x = 0, width = in.size.width; x < width; ++x)
        store_sample<4>(to + 4 * x, load_sample<4>(from + 4 * x) &
                                        (uint32_t{mask_bytes[x]} << 24 | ~kAlphaMask));
    }
  });
}

void render_mask(const Frame& mask, int factor, const Frame& out) {
  const MaskPalette palette(mask, factor, out);
  const Layout layout = out.format.layout;
  const int bytes = out.size.width * get_pixel_step(layout);
  parallel_for_ranges(mask.size.height, bytes * factor, [&](int begin, int end) {
    for (int y = begin * factor; y < min(end * factor, out.size.height); ++y) {
      uint8_t* row = out.planes[0].row(y);
      if (y % factor != 0) {
        std::memcpy(row, out.planes[0].row(y - 1), bytes);
      } else {
        dispatch_layout(layout, [&]<Layout L>() {
          render_row<get_pixel_step(L)>(palette, palette.mask.row(y / factor), row, bytes);
        });
      }
      // The padding pixel of an odd-width YUY2 row.
      if (out.get_plane_extent(0).width > bytes) std::memcpy(row + bytes, row + bytes - 2, 2);
    }
  });
  for (int plane = 1; plane < get_plane_count(layout); ++plane) {
    const Size extent = out.get_plane_extent(plane);
    const Plane& chroma = out.planes[plane];
    for (int x = 0; x < extent.width; ++x) chroma.data[x] = get_byte(palette.neutral_chroma, x % 4);
    for (int y = 1; y < extent.height; ++y) std::memcpy(chroma.row(y), chroma.data, extent.width);
  }
}

}  // namespace cudavision::cpu
#endif
