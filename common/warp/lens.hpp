#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <optional>

#include "common/frame.hpp"
#include "common/warp/matrix.hpp"

namespace cudavision::warp {

enum class LensModel { kPinhole, kFisheye };

// Returns atan(r) / r to within 2e-8, given r squared. It has no branch or call, so it vectorizes.
template <class Real>
HOST_DEVICE Real compute_arctangent_ratio(Real squared) {
  const Real inverse = fast_reciprocal(max(squared, Real{1}));
  const Real reduced = min(squared, inverse);
  Real series = 0;
  UNROLL
  for (const double term :
       std::array{0.0028662257, -0.0161657367, 0.0429096138, -0.0752896400, 0.1065626393,
                  -0.1420889944, 0.1999355085, -0.3333314528, 1.0}) {
    series = series * reduced + static_cast<Real>(term);
  }
  const Real beyond_one =
      static_cast<Real>(std::numbers::pi / 2) * std::sqrt(inverse) - series * inverse;
  return squared > 1 ? beyond_one : series;
}

// OpenCV's lens distortion models. Points are normalized camera coordinates: relative to the
// optical axis, in focal lengths.
template <class Real>
struct Distortion {
  LensModel model;
  std::array<Real, 8> k;          // pinhole: k1 k2 p1 p2 k3 k4 k5 k6; fisheye: k1 k2 k3 k4
  Real max_valid_radius_squared;  // beyond it, the model is not monotonic

  bool operator==(const Distortion&) const = default;

  HOST_DEVICE bool is_in_valid_range(Point<Real> ray) const {
    return ray.x * ray.x + ray.y * ray.y < max_valid_radius_squared;
  }

  template <LensModel kModel>
  HOST_DEVICE Point<Real> distort(Point<Real> ray) const {
    const auto [x, y] = ray;
    const Real r2 = min(x * x + y * y, max_valid_radius_squared);
    if constexpr (kModel == LensModel::kFisheye) {
      const Real ratio = compute_arctangent_ratio(r2);
      const Real angle2 = ratio * ratio * r2;
      const Real gain =
          ratio * (1 + angle2 * (k[0] + angle2 * (k[1] + angle2 * (k[2] + angle2 * k[3]))));
      return {x * gain, y * gain};
    } else {
      const Real radial = (1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))) *
                          fast_reciprocal(1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7])));
      const Real gain = radial + 2 * (k[2] * y + k[3] * x);
      return {x * gain + k[3] * r2, y * gain + k[2] * r2};
    }
  }

  HOST_DEVICE Point<Real> distort(Point<Real> ray) const {
    return model == LensModel::kFisheye ? distort<LensModel::kFisheye>(ray)
                                        : distort<LensModel::kPinhole>(ray);
  }
};

// A calibrated camera. Its points are pixels of the stored frame.
struct Lens {
  Matrix camera;
  Distortion<double> distortion;

  Lens(const Matrix& camera, LensModel model, const std::array<double, 8>& coefficients);
  bool operator==(const Lens&) const = default;

  // Returns a pixel's undistorted position, or nullopt outside the model's valid range.
  std::optional<Vector> undistort(const Vector& pixel) const;
};

}  // namespace cudavision::warp
