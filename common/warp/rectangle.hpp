#pragma once

#include "common/warp/matrix.hpp"

// Recovers a rectangle's shape from its photograph. `square_to_rays` maps a unit square to the
// rectangle's image, relative to the principal point. The results are its width over its height.
namespace cudavision::warp {

// For coordinates in focal lengths.
double compute_aspect_ratio(const Matrix& square_to_rays);

// For coordinates in frame diagonals, when the focal length is unknown.
double estimate_aspect_ratio(const Matrix& square_to_rays);

}  // namespace cudavision::warp
