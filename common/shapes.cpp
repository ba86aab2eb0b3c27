#include "common/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "common/error.hpp"
#include "common/numbers.hpp"
#include "common/text.hpp"

namespace cudavision {
namespace {

constexpr size_t kMaxShapes = 64;  // a track's zones are the bits of one word
constexpr size_t kMaxCorners = 256;
constexpr double kMaxCoordinate = 1e6;  // pixels or percent; keeps products finite

std::vector<std::vector<Point2d>> parse_shapes(const std::string& property, std::string_view text,
                                               Size frame) {
  std::vector<std::vector<Coordinate>> lists;
  for (const auto part : std::views::split(text, '|'))
    std::ranges::move(parse_point_lists(property, {part.begin(), part.end()}),
                      std::back_inserter(lists));
  std::vector<std::vector<Point2d>> shapes;
  for (const std::vector<Coordinate>& numbers : lists) {
    if (shapes.size() == kMaxShapes)
      throw make_property_error(property,
                                format_text("at most {} shapes are supported", kMaxShapes));
    if (numbers.size() % 2 != 0) {
      throw make_property_error(
          property, format_text("points take 2 numbers each, but shape {} has {}", shapes.size(),
                                numbers.size()));
    }
    for (const Coordinate number : numbers) {
      if (std::abs(number.value) <= kMaxCoordinate) continue;
      throw make_property_error(
          property, format_text("coordinate {} in shape {} is outside [-1e6, 1e6]", number.value,
                                shapes.size()));
    }
    if (numbers.size() > 2) reject_fractions(property, numbers);
    std::vector<Point2d>& points = shapes.emplace_back();
    for (size_t i = 0; i < numbers.size(); i += 2)
      points.push_back({numbers[i].to_pixels(frame.width), numbers[i + 1].to_pixels(frame.height)});
  }
  return shapes;
}

template <class Visit>
void for_each_crossing(const std::vector<Point2d>& corners, double y, Visit visit) {
  Point2d from = corners.back();
  for (const Point2d to : corners) {
    if ((from.y > y) != (to.y > y))
      visit(from.x + (y - from.y) * (to.x - from.x) / (to.y - from.y));
    from = to;
  }
}

// By the separating axis test, on the frame's two axes and the line's normal.
bool touches_frame(Line line, Size frame) {
  const Point2d half_frame{frame.width / 2.0, frame.height / 2.0};
  const Point2d half_line{(line.to.x - line.from.x) / 2, (line.to.y - line.from.y) / 2};
  const Point2d offset{line.from.x + half_line.x + 0.5 - half_frame.x,
                       line.from.y + half_line.y + 0.5 - half_frame.y};
  return std::abs(offset.x) <= half_frame.x + std::abs(half_line.x) &&
         std::abs(offset.y) <= half_frame.y + std::abs(half_line.y) &&
         std::abs(offset.x * half_line.y - offset.y * half_line.x) <=
             half_frame.x * std::abs(half_line.y) + half_frame.y * std::abs(half_line.x);
}

}  // namespace

std::vector<double> Polygon::find_crossings(double y) const {
  std::vector<double> crossings;
  for_each_crossing(corners, y, [&](double x) { crossings.push_back(x); });
  std::ranges::sort(crossings);
  return crossings;
}

bool Polygon::contains(Point2d point) const {
  bool is_inside = false;
  for_each_crossing(corners, point.y, [&](double x) { is_inside ^= x <= point.x; });
  return is_inside;
}

std::vector<Line> parse_lines(const std::string& property, std::string_view text, Size frame) {
  std::vector<Line> lines;
  for (const std::vector<Point2d>& ends : parse_shapes(property, text, frame)) {
    if (ends.size() != 2) {
      throw make_property_error(
          property, format_text("a line has 2 points, but line {} has {}; put | between lines",
                                lines.size(), ends.size()));
    }
    if (ends[0] == ends[1])
      throw make_property_error(
          property, format_text("both ends of line {} are the same point", lines.size()));
    lines.push_back({ends[0], ends[1]});
  }
  return lines;
}

std::vector<Polygon> parse_polygons(const std::string& property, std::string_view text,
                                    Size frame) {
  std::vector<Polygon> polygons;
  for (std::vector<Point2d>& corners : parse_shapes(property, text, frame)) {
    if (corners.size() < 3 || corners.size() > kMaxCorners) {
      throw make_property_error(
          property, format_text("a polygon has 3 to {} points, but polygon {} has {}", kMaxCorners,
                                polygons.size(), corners.size()));
    }
    polygons.push_back({std::move(corners)});
  }
  return polygons;
}

std::string find_shape_outside(const std::string& property, std::string_view text, Size frame) {
  size_t index = 0;
  for (const std::vector<Point2d>& points : parse_shapes(property, text, frame)) {
    bool is_visible = Polygon{points}.contains({0, 0});
    for (size_t i = 0; i < points.size(); ++i)
      is_visible |= touches_frame({points[i], points[(i + 1) % points.size()]}, frame);
    if (!is_visible)
      return format_text("{}: shape {} is outside the {}x{} frame; percentages fit any size",
                         property, index, frame.width, frame.height);
    ++index;
  }
  return "";
}

}  // namespace cudavision
