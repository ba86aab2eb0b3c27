#pragma once

#include "common/frame.hpp"

namespace cudavision {

// The sample values that render a binary GRAY8 mask, upscaled by `factor`, in `out`'s format.
struct MaskPalette {
  Plane mask;
  int factor;
  uint32_t black, white;    // the bytes of a pixel in the first plane
  uint32_t neutral_chroma;  // four bytes of any other plane

  constexpr MaskPalette(const Frame& mask_frame, int factor, const Frame& out)
      : mask(mask_frame.planes[0]), factor(factor) {
    const Layout layout = out.format.layout;
    const int shift = out.format.shift_to_8bit();
    const auto encode_pixel = [&](int rgb) -> uint32_t {
      if (is_rgb(layout)) return kAlphaMask | pack_color({rgb, rgb, rgb});
      const int luma = out.to_component_values({rgb, rgb, rgb})[0];
      return layout == Layout::kYUY2 ? luma | 128 << 8 : luma * out.format.scale_from_8bit();
    };
    black = encode_pixel(0);
    white = encode_pixel(255);
    neutral_chroma = is_high_bit_depth(layout) ? (128U << shift) * 0x10001U : 0x80808080U;
  }
};

}  // namespace cudavision
