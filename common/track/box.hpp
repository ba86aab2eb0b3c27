#pragma once

#include <cmath>

#include "common/shapes.hpp"

namespace cudavision::track {

// Coordinates are pixel edges, so a whole frame spans 0 to its width.
struct Box {
  double left, top, right, bottom;

  static Box from_rect(Rect rect) {
    const double x = rect.x;
    const double y = rect.y;
    return {x, y, x + max(rect.width, 1), y + max(rect.height, 1)};
  }
  static Box from_center(Point2d center, double width, double height) {
    return {center.x - width / 2, center.y - height / 2, center.x + width / 2,
            center.y + height / 2};
  }

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  double area() const { return width() * height(); }
  // The unit in which distances and speeds are measured.
  double scale() const { return std::sqrt(area()); }
  Point2d center() const { return {(left + right) / 2, (top + bottom) / 2}; }
  Box inflate(double margin) const {
    return {left - margin, top - margin, right + margin, bottom + margin};
  }
  Box bounding_union(const Box& other) const {
    return {min(left, other.left), min(top, other.top), max(right, other.right),
            max(bottom, other.bottom)};
  }
  double intersection_area(const Box& other) const {
    return max(min(right, other.right) - max(left, other.left), 0.0) *
           max(min(bottom, other.bottom) - max(top, other.top), 0.0);
  }
  // Intersection over union.
  double compute_iou(const Box& other) const {
    return intersection_area(other) / (area() + other.area() - intersection_area(other));
  }
  Rect to_rect() const {
    const auto round_to_int = [](double value) {
      return static_cast<int>(std::lround(clamp(value, -1e9, 1e9)));
    };
    return {round_to_int(left), round_to_int(top), round_to_int(width()), round_to_int(height())};
  }
};

struct Detection {
  Box box;
  uint32_t label;  // the detector's object class
  double confidence = 1;
  // A region of a mask, which may hold several objects or a part of one. A detector's box does not.
  bool is_blob = true;
};

}  // namespace cudavision::track
