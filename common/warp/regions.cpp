#include "common/warp/regions.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace cudavision::warp {
namespace {

// Keeps the part of a polygon where side.dot(point) >= 0.
std::vector<Vector> clip_polygon(const std::vector<Vector>& polygon, const Vector& side) {
  std::vector<Vector> kept;
  for (size_t i = 0; i < polygon.size(); ++i) {
    const Vector& from = polygon[i];
    const Vector& to = polygon[(i + 1) % polygon.size()];
    const double a = side.dot(from);
    const double b = side.dot(to);
    if (a >= 0) kept.push_back(from);
    if ((a >= 0) != (b >= 0)) kept.push_back(from + (to - from) * (a / (a - b)));
  }
  return kept;
}

// Returns a region's undistorted outline. Its sides become curves, so each is sampled.
std::vector<Vector> undistort_outline(Rect region, const std::optional<Lens>& lens) {
  const Corners corners = get_outer_corners(region);
  if (!lens) return {corners.begin(), corners.end()};
  constexpr int kPointsPerSide = 8;
  std::vector<Vector> outline;
  for (int i = 0; i < 4 * kPointsPerSide; ++i) {
    const Vector from = corners[i / kPointsPerSide];
    const Vector side = corners[(i / kPointsPerSide + 1) % 4] - from;
    if (const auto point =
            lens->undistort(from + side * (i % kPointsPerSide / double{kPointsPerSide})))
      outline.push_back(*point);
  }
  return outline;
}

}  // namespace

Corners get_outer_corners(Rect area) {
  const double left = area.x - 0.5;
  const double top = area.y - 0.5;
  const double right = left + area.width;
  const double bottom = top + area.height;
  return {{{left, top, 1}, {right, top, 1}, {right, bottom, 1}, {left, bottom, 1}}};
}

std::optional<Rect> map_region(const WarpMap& map, Rect region, Size output) {
  // In the output, the frame's edges are at 0 and its size. Clipping to them before the division
  // also removes what lies beyond the horizon.
  const Matrix forward = Matrix{{1, 0, 0.5, 0, 1, 0.5, 0, 0, 1}} * map.output_to_input.inverse();
  std::vector<Vector> polygon;
  for (const Vector& point : undistort_outline(region, map.lens))
    polygon.push_back(forward * point);
  for (const Vector& side :
       Corners{{{1, 0, 0}, {0, 1, 0}, {-1, 0, 1.0 * output.width}, {0, -1, 1.0 * output.height}}}) {
    polygon = clip_polygon(polygon, side);
  }
  // Rounding can leave a point on the horizon, or past an edge.
  std::erase_if(polygon, [](const Vector& point) { return point.w <= 0; });
  if (polygon.empty()) return std::nullopt;

  const auto compute_span = [&](double Vector::* axis, double edge) {
    const auto coordinate = [=](const Vector& point) {
      return std::clamp(point.*axis / point.w, 0.0, edge);
    };
    const auto [low, high] = std::ranges::minmax(polygon, {}, coordinate);
    constexpr double kRoundingTolerance = 1e-6;  // keeps rounding noise from adding a pixel
    const int begin = static_cast<int>(std::floor(coordinate(low) + kRoundingTolerance));
    return std::pair(begin,
                     static_cast<int>(std::ceil(coordinate(high) - kRoundingTolerance)) - begin);
  };
  const auto [x, width] = compute_span(&Vector::x, output.width);
  const auto [y, height] = compute_span(&Vector::y, output.height);
  if (width <= 0 || height <= 0) return std::nullopt;
  return Rect{x, y, width, height};
}

std::optional<OrientedBox> map_oriented_box(const WarpMap& map, OrientedBox oriented, Size output) {
  const auto [box, angle] = oriented;
  if (angle == 0)
    return map_region(map, box, output).transform([](Rect mapped) { return OrientedBox{mapped}; });

  const Vector center{box.x + (box.width - 1) / 2.0, box.y + (box.height - 1) / 2.0, 1};
  const Vector half_width = Vector{std::cos(angle), std::sin(angle), 0} * (max(box.width, 1) / 2.0);
  const Vector half_height =
      Vector{-std::sin(angle), std::cos(angle), 0} * (max(box.height, 1) / 2.0);
  std::array points{center, center - half_width, center + half_width, center - half_height,
                    center + half_height};
  for (Vector& point : points) {
    const std::optional undistorted = map.lens ? map.lens->undistort(point) : point;
    if (!undistorted) return std::nullopt;
    point = map.output_to_input.inverse() * *undistorted;
    if (point.w <= 0) return std::nullopt;
    point = point * (1 / point.w);
  }
  const auto [middle, left, right, top, bottom] = points;
  const Vector axis = right - left;
  const double width = std::hypot(axis.x, axis.y);
  const double height = std::abs(axis.cross(bottom - top).w) / width;
  const bool is_visible =
      min(middle.x, middle.y) >= -0.5 && middle.x < output.width && middle.y < output.height;
  if (!is_visible || !(width + height < 4 * kMaxFrameSide)) return std::nullopt;
  const auto round = [](double value) { return static_cast<int>(std::lround(value)); };
  const Size size{max(round(width), 1), max(round(height), 1)};
  const double turn = 2 * std::numbers::pi;
  return OrientedBox{{round(middle.x - (size.width - 1) / 2.0),
                      round(middle.y - (size.height - 1) / 2.0), size.width, size.height},
                     std::fmod(std::atan2(axis.y, axis.x) + turn, turn)};
}

}  // namespace cudavision::warp
