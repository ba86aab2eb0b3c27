#pragma once

#include "common/hsvhist/hsvhist.hpp"

// OpenCV's 8-bit RGB to HSV conversion and calcHist's bins, with their rounding.
namespace cudavision::hsvhist {

constexpr int kShift = 12;
constexpr int kMinColorfulChroma = 32;  // 8-bit; below this, noise dominates the hue

// Raw hues range from -30 to 150; this bias makes them array indices.
constexpr int kHueBias = 30;
constexpr int kBiasedHues = kHueRange + 1;

// Returns `numerator / value` in fixed point, rounded. No quotient is close enough to a half for
// float to misround it. The result for a `value` of 0 is only ever multiplied by 0.
constexpr int divide_fixed_point(int numerator, int value) {
  const float doubled =
      static_cast<float>(numerator << (kShift + 1)) / static_cast<float>(max(value, 1));
  return (static_cast<int>(doubled) + 1) >> 1;
}
constexpr int compute_saturation_scale(int value) { return divide_fixed_point(255, value); }
constexpr int compute_hue_scale(int chroma) { return divide_fixed_point(kHueRange / 6, chroma); }

struct Pixel {
  int value, chroma, hue_numerator;

  constexpr explicit Pixel(Rgb c)
      : value(max(max(c.r, c.g), c.b)),
        chroma(value - min(min(c.r, c.g), c.b)),
        hue_numerator(c.r - c.g + 4 * chroma) {
    // A nested conditional would compile to a branch on the GPU.
    if (value == c.g) hue_numerator = c.b - c.r + 2 * chroma;
    if (value == c.r) hue_numerator = c.g - c.b;
  }

  constexpr bool is_colorful() const { return chroma >= kMinColorfulChroma; }

  // `scale` is compute_hue_scale(chroma).
  constexpr int compute_biased_hue(int scale) const {
    return (hue_numerator * scale + (kHueBias << kShift) + (1 << (kShift - 1))) >> kShift;
  }

  // `scale` is compute_saturation_scale(value).
  constexpr int compute_saturation_bin(int scale, int bins) const {
    return ((chroma * scale + (1 << (kShift - 1))) >> kShift) * bins >> 8;
  }
};

constexpr int compute_hue_bin(int biased_hue, int bins) {
  const int hue = (biased_hue - kHueBias + kHueRange) % kHueRange;
  return static_cast<int>(hue * (bins / static_cast<double>(kHueRange)));
}

}  // namespace cudavision::hsvhist
