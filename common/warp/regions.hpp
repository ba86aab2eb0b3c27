#pragma once

#include "common/warp/warp.hpp"

// Moves boxes from a warp's input to its output.
namespace cudavision::warp {

using Corners = std::array<Vector, 4>;

// Clockwise from the top left.
Corners get_outer_corners(Rect area);

struct OrientedBox {
  Rect box;
  double angle = 0;  // in radians, clockwise about the box's center
};

// Returns the bounding box of an input region in the output, or nullopt if none of it is visible.
std::optional<Rect> map_region(const WarpMap& map, Rect region, Size output);

// A rotated box follows its axes, and is dropped if its center is not visible. Any other is mapped
// as by map_region().
std::optional<OrientedBox> map_oriented_box(const WarpMap& map, OrientedBox oriented, Size output);

}  // namespace cudavision::warp
