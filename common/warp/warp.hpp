#pragma once

#include <cstdint>
#include <optional>

#include "common/algorithm.hpp"
#include "common/frame.hpp"
#include "common/warp/lens.hpp"

namespace cudavision {

enum class Interpolation { kNearest, kLinear, kCubic };
enum class Border { kConstant, kReplicate };

// A projective map. Its third coordinate, the depth, is positive in front of the horizon.
using Homography = warp::Matrix;

// Maps output pixels to input positions.
struct WarpMap {
  Homography output_to_input;  // with a lens, to the undistorted input
  std::optional<warp::Lens> lens;

  bool operator==(const WarpMap&) const = default;
};

struct WarpParams {
  WarpMap map;
  Interpolation interpolation = Interpolation::kLinear;
  Border border = Border::kConstant;
  uint32_t border_color = 0xff000000U;  // ARGB
  bool antialias = true;                // has no effect on kNearest
  bool is_interlaced = false;           // warp each field separately

  bool operator==(const WarpParams&) const = default;
};

// A perspective warp with optional lens correction and box filtering of minified areas.
//
// Formats: all of kFormats, at their full bit depth. `in` and `out` are distinct frames of one
// format and any sizes.
// Synchronization: it has no results, so the caller synchronizes before reading `out` on the host.
// Errors: only those of Algorithm; warp::Geometry validates the map.
class Warp : public Algorithm {
 public:
  virtual void run(const Frame& in, const Frame& out, const WarpParams& params) = 0;
};

}  // namespace cudavision
