#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/frame.hpp"

// User-defined lines and polygons. In text, points are pixels or percentages, and `|` separates
// shapes. Integers are pixel centers.
namespace cudavision {

using Point2d = Point<double>;

struct Line {
  Point2d from, to;

  bool operator==(const Line&) const = default;
};

struct Polygon {
  std::vector<Point2d> corners;

  // Returns the x coordinates at which the outline crosses `y`, in ascending order. Each
  // consecutive pair bounds an interior interval.
  std::vector<double> find_crossings(double y) const;
  bool contains(Point2d point) const;
};

// These throw errors that name `property`.
std::vector<Line> parse_lines(const std::string& property, std::string_view text, Size frame);
std::vector<Polygon> parse_polygons(const std::string& property, std::string_view text, Size frame);

// Returns a warning if a line or polygon of valid `text` is wholly outside the frame, else "".
std::string find_shape_outside(const std::string& property, std::string_view text, Size frame);

}  // namespace cudavision
