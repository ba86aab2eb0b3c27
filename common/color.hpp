#pragma once

#include <array>
#include <cstdint>

#include "common/arithmetic.hpp"

namespace cudavision {

struct Rgb {
  int r, g, b;

  bool operator==(const Rgb&) const = default;
};

// A packed color has red in its low byte and alpha in its high one.
constexpr uint32_t kAlphaMask = 0xff000000U;

constexpr uint32_t pack_color(Rgb color) {
  return static_cast<uint32_t>(color.r | color.g << 8 | color.b << 16);
}
constexpr Rgb unpack_color(uint32_t color) {
  return {get_byte(color, 0), get_byte(color, 1), get_byte(color, 2)};
}

// The coefficients of OpenCV's RGB2GRAY, in fixed point.
constexpr int kGrayShift = 15;
constexpr int kGrayRed = 9798;
constexpr int kGrayGreen = 19235;
constexpr int kGrayBlue = 3735;

constexpr int to_gray(Rgb c) {
  return (kGrayRed * c.r + kGrayGreen * c.g + kGrayBlue * c.b + (1 << (kGrayShift - 1))) >>
         kGrayShift;
}

// Conversion between YUV and RGB in 16-bit fixed point, within 1 of float64.
class YuvMatrix {
 public:
  // `kr` and `kb` are the weights of red and blue in luma.
  constexpr YuvMatrix(double kr, double kb, bool full_range)
      : black_(full_range ? 0 : 16), white_(full_range ? 255 : 235) {
    const double kg = 1 - kr - kb;
    const double luma_span = (white_ - black_) / 255.0;
    const double chroma_span = full_range ? 1.0 : 224 / 255.0;
    const double u_gain = 2 * (1 - kb) / chroma_span;
    const double v_gain = 2 * (1 - kr) / chroma_span;
    y_to_rgb_ = to_fixed_point(1 / luma_span);
    v_to_r_ = to_fixed_point(v_gain);
    u_to_g_ = to_fixed_point(-u_gain * kb / kg);
    v_to_g_ = to_fixed_point(-v_gain * kr / kg);
    u_to_b_ = to_fixed_point(u_gain);
    to_y_ = {to_fixed_point(kr * luma_span), to_fixed_point(kg * luma_span),
             to_fixed_point(kb * luma_span)};
    to_u_ = {to_fixed_point(-kr / u_gain), to_fixed_point(-kg / u_gain),
             to_fixed_point((1 - kb) / u_gain)};
    to_v_ = {to_fixed_point((1 - kr) / v_gain), to_fixed_point(-kg / v_gain),
             to_fixed_point(-kb / v_gain)};
  }

  constexpr int black() const { return black_; }
  constexpr int white() const { return white_; }
  bool operator==(const YuvMatrix&) const = default;

  constexpr Rgb to_rgb(int y, int u, int v) const {
    // The parenthesized terms depend only on chroma, so the compiler reuses them for neighbors.
    const int luma = y * y_to_rgb_;
    const int offset = kHalf - black_ * y_to_rgb_;
    return {saturate_byte((luma + (offset + (v - 128) * v_to_r_)) >> kShift),
            saturate_byte((luma + (offset + (u - 128) * u_to_g_ + (v - 128) * v_to_g_)) >> kShift),
            saturate_byte((luma + (offset + (u - 128) * u_to_b_)) >> kShift)};
  }

  constexpr int to_luma(Rgb color) const {
    return black_ + ((dot(to_y_, color) + kHalf) >> kShift);
  }

  // `sum` is the sum of four colors, so that their mean is rounded only once.
  constexpr int average_u(Rgb sum) const { return round_chroma(dot(to_u_, sum)); }
  constexpr int average_v(Rgb sum) const { return round_chroma(dot(to_v_, sum)); }

  constexpr std::array<int, 3> to_yuv(Rgb color) const {
    const Rgb sum{4 * color.r, 4 * color.g, 4 * color.b};
    return {to_luma(color), average_u(sum), average_v(sum)};
  }

 private:
  static constexpr int kShift = 16;
  static constexpr int kHalf = 1 << (kShift - 1);

  static constexpr int to_fixed_point(double value) {
    return static_cast<int>(value * (1 << kShift) + (value < 0 ? -0.5 : 0.5));
  }
  static constexpr int dot(Rgb a, Rgb b) { return a.r * b.r + a.g * b.g + a.b * b.b; }
  static constexpr int round_chroma(int scaled) {
    return saturate_byte(128 + ((scaled + 4 * kHalf) >> (kShift + 2)));
  }

  int black_, white_;
  int y_to_rgb_ = 0, v_to_r_ = 0, u_to_g_ = 0, v_to_g_ = 0, u_to_b_ = 0;
  Rgb to_y_{}, to_u_{}, to_v_{};
};

struct Colorimetry {
  YuvMatrix matrix{0.2126, 0.0722, false};
  // Chroma siting: true if on the first of its two luma samples, false if between them.
  bool cosited_x = true;
  bool cosited_y = false;

  bool operator==(const Colorimetry&) const = default;
};

}  // namespace cudavision
