#pragma once

#include <optional>
#include <string>

#include "common/warp/regions.hpp"

namespace cudavision::warp {

// The transform that displays a stored frame upright, in GstVideoOrientationMethod's order.
enum class Orientation {
  kUpright,
  kRotateRight,
  kRotate180,
  kRotateLeft,
  kMirror,
  kFlip,
  kTranspose,
  kAntitranspose
};

constexpr bool swaps_axes(Orientation orientation) {
  using enum Orientation;
  return orientation == kRotateRight || orientation == kRotateLeft || orientation == kTranspose ||
         orientation == kAntitranspose;
}

constexpr Size get_upright_size(Size stored, Orientation orientation) {
  return swaps_axes(orientation) ? Size{stored.height, stored.width} : stored;
}

// The warp's property values. Quads and `matrix` refer to the upright frame, and the lens to the
// stored frame. Blank text means unset.
struct Geometry {
  std::string src_quad, dst_quad, matrix;
  std::string camera_matrix, distortion;
  LensModel lens_model = LensModel::kPinhole;
  Orientation orientation = Orientation::kUpright;
  std::string calibration_size;

  // Throws Error with kSettings for values that are invalid at any frame size.
  void validate() const;

  // Throws Error with kSettings if the geometry is invalid at these sizes.
  WarpMap solve(Size stored, Size output) const;

  // Returns a warning about a valid geometry that is probably for another size, or "".
  std::string find_warning(Size stored) const;

  // Whether `src_quad` is a photographed rectangle that fills the output.
  bool is_rectifying() const;

  // Returns a size with that rectangle's shape, at about the quad's resolution.
  // `pixel_aspect_ratio` is the upright frame's, and the result's. Throws like solve().
  Point<double> compute_rectified_size(Size stored, double pixel_aspect_ratio) const;

  bool operator==(const Geometry&) const = default;
};

}  // namespace cudavision::warp
