#pragma once

#include <array>
#include <string>
#include <string_view>

#include "common/numbers.hpp"
#include "common/warp/warp.hpp"

// Parses quads, matrices and calibrations. Errors name `property`.
namespace cudavision::warp {

// x and y of the top left, top right, bottom right and bottom left corners.
using Quad = std::array<Coordinate, 8>;

// Blank text is the whole frame.
Quad parse_quad(const std::string& property, std::string_view text);

Homography parse_matrix(const std::string& property, std::string_view text);

Size parse_size(const std::string& property, std::string text);

// Coefficients that are not given are 0.
std::array<double, 8> parse_distortion(std::string_view text, LensModel model);

}  // namespace cudavision::warp
