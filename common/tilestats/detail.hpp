#pragma once

#include <cstdint>

#include "common/arithmetic.hpp"

namespace cudavision {

// Returns the sharpness of an edge or line through the center of 3x3 luma values, which
// `get_value(dx, dy)` supplies.
//
// Blur reduces second differences much sooner than first differences. Three adjacent ones agree
// along an edge but not in noise, so only their common part counts.
template <class GetValue>
constexpr uint8_t compute_detail(GetValue get_value) {
  constexpr int16_t kQuantizationNoise = 4;  // from rounding a smooth gradient to 8 bits
  const auto compute_agreement = [](int a, int b, int c) {
    const auto low = min<int16_t>(min<int16_t>(a, b), c);
    const auto high = max<int16_t>(max<int16_t>(a, b), c);
    return static_cast<int16_t>(max<int16_t>(low, -high) - (high - low));
  };
  const auto differentiate_x = [&](int dy) {
    return 2 * get_value(0, dy) - get_value(-1, dy) - get_value(1, dy);
  };
  const auto differentiate_y = [&](int dx) {
    return 2 * get_value(dx, 0) - get_value(dx, -1) - get_value(dx, 1);
  };
  const int16_t best =
      max(compute_agreement(differentiate_x(-1), differentiate_x(0), differentiate_x(1)),
          compute_agreement(differentiate_y(-1), differentiate_y(0), differentiate_y(1)));
  return clamp<int16_t>(best - kQuantizationNoise, 0, 255);
}

}  // namespace cudavision
