#pragma once

#include <cmath>

#include "common/warp/warp.hpp"

// Maps output pixels to source coordinates, for both back ends.
namespace cudavision::warp {

constexpr float kMinDepth = 1e-15F;

// A position in the input.
struct SourceCoordinate {
  float x, y, depth;

  // False at or beyond the horizon, and outside a lens model's valid range.
  constexpr bool is_valid() const { return depth > kMinDepth; }
};

// The change in source coordinate for one output pixel to the right, and one down.
struct Jacobian {
  Point<float> horizontal, vertical;

  HOST_DEVICE Point<float> apply(Point<float> center, float right, float below) const {
    return {horizontal.x * right + (vertical.x * below + center.x),
            horizontal.y * right + (vertical.y * below + center.y)};
  }
};

// In input pixels. A step within this of one pixel is not minification: it is rounding, or
// invisible.
constexpr float kStepTolerance = 1.0F / 256;

HOST_DEVICE bool is_minifying(const Jacobian& jacobian) {
  const auto exceeds_one_pixel = [](Point<float> step) {
    return !(step.x * step.x + step.y * step.y <= 1 + 2 * kStepTolerance);
  };
  return exceeds_one_pixel(jacobian.horizontal) || exceeds_one_pixel(jacobian.vertical);
}

// The homography near one output pixel, relative to an integer input position near its image. The
// small values keep float precise on the largest frames.
class LocalMap {
 public:
  LocalMap() = default;

  HOST_DEVICE LocalMap(const Homography& map, Size input, int out_x, int out_y) {
    const Vector image = map * Vector{1.0 * out_x, 1.0 * out_y, 1};
    const Vector depth = map.row(2);
    const auto localize = [&](const Vector& row, double value, int length, float& anchor) {
      const float position = static_cast<float>(value) / static_cast<float>(image.w);
      anchor = rintf(position > 0 ? min(position, static_cast<float>(length)) : 0.0F);
      return Row{static_cast<float>(row.x - anchor * depth.x),
                 static_cast<float>(row.y - anchor * depth.y),
                 static_cast<float>(value - anchor * image.w)};
    };
    x_ = localize(map.row(0), image.x, input.width, anchor_x_);
    y_ = localize(map.row(1), image.y, input.height, anchor_y_);
    depth_ = {static_cast<float>(depth.x), static_cast<float>(depth.y),
              static_cast<float>(image.w)};
  }

  // Returns the source coordinate of the output pixel at offset (dx, dy) from the map's origin.
  HOST_DEVICE SourceCoordinate at(float dx, float dy) const {
    const float depth = depth_.at(dx, dy);
    const float scale = fast_reciprocal(max(kMinDepth, depth));
    return {x_.at(dx, dy) * scale + anchor_x_, y_.at(dx, dy) * scale + anchor_y_, depth};
  }

  HOST_DEVICE Jacobian compute_jacobian(const SourceCoordinate& source) const {
    const auto step = [&](float Row::* per) {
      // Within a pixel of the horizon the derivative diverges, so the depth is bounded below.
      const float scale = fast_reciprocal(max(kMinDepth, max(source.depth, std::abs(depth_.*per))));
      return Point<float>{(x_.*per - (source.x - anchor_x_) * depth_.*per) * scale,
                          (y_.*per - (source.y - anchor_y_) * depth_.*per) * scale};
    };
    return {step(&Row::per_x), step(&Row::per_y)};
  }

  // Whether the depth is within a factor of 2 of the origin's, which bounds the rounding error.
  HOST_DEVICE bool is_well_conditioned(const SourceCoordinate& source) const {
    return source.is_valid() && 2 * source.depth > depth_.start && source.depth < 2 * depth_.start;
  }

 private:
  struct Row {
    float per_x, per_y, start;

    HOST_DEVICE float at(float dx, float dy) const { return per_x * dx + (per_y * dy + start); }
  };

  Row x_, y_, depth_;
  float anchor_x_, anchor_y_;
};

// The second stage of a map with a lens: from normalized camera coordinates to the input.
struct LensMap {
  Distortion<float> distortion;
  std::array<float, 6> to_input;  // the top two rows of an affine map

  template <LensModel kModel>
  HOST_DEVICE SourceCoordinate project(const SourceCoordinate& ray) const {
    const auto [x, y] = distortion.distort<kModel>({ray.x, ray.y});
    const std::array<float, 6>& m = to_input;
    return {m[0] * x + (m[1] * y + m[2]), m[3] * x + (m[4] * y + m[5]),
            distortion.is_in_valid_range({ray.x, ray.y}) ? ray.depth : 0};
  }
};

enum class Optics { kNone, kPinhole, kFisheye };

// The homography and the lens together, near one output pixel.
template <Optics kOptics>
struct Projection {
  LocalMap local;
  LensMap lens;

  HOST_DEVICE SourceCoordinate at(float dx, float dy) const {
    if constexpr (kOptics == Optics::kNone) return local.at(dx, dy);
    return lens.project<kOptics == Optics::kFisheye ? LensModel::kFisheye : LensModel::kPinhole>(
        local.at(dx, dy));
  }

  // `source` is at(dx, dy).
  HOST_DEVICE Jacobian compute_jacobian(const SourceCoordinate& source, float dx, float dy) const {
    if constexpr (kOptics == Optics::kNone) return local.compute_jacobian(source);
    const SourceCoordinate right = at(dx + 1, dy);
    const SourceCoordinate below = at(dx, dy + 1);
    return {{right.x - source.x, right.y - source.y}, {below.x - source.x, below.y - source.y}};
  }

  // Whether a pixel is minified, or is invalid, in which case its neighbors may be minified.
  HOST_DEVICE bool may_minify(float dx, float dy) const {
    const SourceCoordinate source = at(dx, dy);
    return !source.is_valid() || is_minifying(compute_jacobian(source, dx, dy));
  }
};

}  // namespace cudavision::warp
