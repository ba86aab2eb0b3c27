#pragma once

#include <climits>
#include <cmath>
#include <cstdint>

#include "common/holefill/holefill.hpp"
#include "common/hsvhist/arithmetic.hpp"

namespace cudavision::holefill {

// How a frame's code values encode the mask.
struct MaskCoding {
  bool in_alpha;
  bool invert;
  int min_bright_code = 0;          // the lowest code at or above the threshold
  uint32_t foreground, background;  // the bytes of a pixel of each class

  constexpr MaskCoding(const HoleFillParams& params, const Frame& frame)
      : in_alpha(params.channel == MaskChannel::kAlpha), invert(params.invert) {
    const bool has_yuv_range = is_yuv(frame.format.layout);
    const int black = has_yuv_range ? frame.colorimetry.matrix.black() : 0;
    const int white = has_yuv_range ? frame.colorimetry.matrix.white() : 255;
    // The threshold applies to the code scaled to 0-255 and rounded.
    const int threshold = params.channel == MaskChannel::kHue ? 128 : params.threshold;
    if (threshold > 0) {
      min_bright_code = black + divide_up((2 * threshold - 1) * (white - black), 2 * 255);
    }
    const uint32_t scale =
        is_high_bit_depth(frame.format.layout) ? frame.format.scale_from_8bit() : 0x01010101U;
    foreground = (invert ? black : white) * scale;
    background = (invert ? white : black) * scale;
  }

  // Whether byte `index` of a first-plane pixel is written when the pixel is inverted.
  constexpr bool is_mask_byte(Layout layout, int index) const {
    return in_alpha ? index == 3 : index < (is_rgb(layout) ? 3 : get_sample_bytes(layout));
  }
};

// The colors that channel=hue selects: a circular range of OpenCV's 8-bit hues.
struct HueRange {
  int first, count, min_chroma;

  explicit HueRange(const HoleFillParams& params)
      : first(static_cast<int>(std::ceil((params.hue - params.hue_tolerance) / 2))),
        count(static_cast<int>(std::floor((params.hue + params.hue_tolerance) / 2)) - first + 1),
        min_chroma(params.min_chroma) {
    first = (first + hsvhist::kHueBias + kHueRange) % kHueRange;
  }

  // `scale` is hsvhist::compute_hue_scale(pixel.chroma).
  constexpr bool contains(const hsvhist::Pixel& pixel, int scale) const {
    int offset = pixel.compute_biased_hue(scale) - first;
    offset += offset < 0 ? kHueRange : offset >= kHueRange ? -kHueRange : 0;
    return offset < count && pixel.chroma >= min_chroma;
  }
};

// An area flag for a component that is never inverted, whatever its size.
constexpr uint32_t kProtected = 0x80000000U;

// An area flag for a selected blob. The other bits then hold its index in the blob list.
constexpr uint32_t kListed = 0x80000000U;

// One labeling pass: components of one class with at most `max_area` pixels are inverted.
struct LabelingPass {
  bool foreground;
  bool diagonals;
  bool protect_edge;
  uint32_t max_area;

  static constexpr LabelingPass for_holes(const HoleFillParams& params) {
    return {false, params.hole_connectivity == 8, !params.edge_holes || params.max_hole_area < 0,
            static_cast<uint32_t>(params.max_hole_area < 0 ? INT_MAX : params.max_hole_area)};
  }
  static constexpr LabelingPass for_specks(const HoleFillParams& params) {
    return {true, params.connectivity == 8, false, static_cast<uint32_t>(params.max_speck_area)};
  }
};

// A sort key, higher for the blob listed first. `first` is any id in raster order of first pixels.
using BlobRank = unsigned long long;
constexpr BlobRank make_blob_rank(uint32_t area, uint32_t first) {
  return BlobRank{area} << 32 | ~first;
}
constexpr uint32_t get_first_pixel(BlobRank rank) { return ~static_cast<uint32_t>(rank); }

struct BlobTotals {
  BlobRank rank = 0;
  unsigned long long sum_x = 0, sum_y = 0;  // the type that atomicAdd takes
  int left = INT_MAX, top = INT_MAX, right = -1, bottom = -1;

  constexpr void add_run(int x, int y, int length) {
    sum_x += static_cast<unsigned>(length * (2 * x + length - 1) / 2);
    sum_y += static_cast<unsigned>(length * y);
    left = min(left, x);
    top = min(top, y);
    right = max(right, x + length - 1);
    bottom = max(bottom, y);
  }

  constexpr void merge(const BlobTotals& part) {
    sum_x += part.sum_x;
    sum_y += part.sum_y;
    left = min(left, part.left);
    top = min(top, part.top);
    right = max(right, part.right);
    bottom = max(bottom, part.bottom);
  }

  constexpr Blob to_blob() const {
    const int area = static_cast<int>(rank >> 32);
    return {{left, top, right - left + 1, bottom - top + 1},
            area,
            static_cast<double>(sum_x) / area,
            static_cast<double>(sum_y) / area};
  }
};

}  // namespace cudavision::holefill
