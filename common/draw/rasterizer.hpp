#pragma once

#include "common/draw/draw.hpp"
#include "common/shapes.hpp"

namespace cudavision {

// Draws shapes in one opaque color, so they may overlap. They are clipped to the frame.
class ShapeRasterizer {
 public:
  ShapeRasterizer(DrawList& draw_list, Rgb color);

  void draw_line(Point2d from, Point2d to);
  void draw_rect(Rect area);
  // Draws `value` with its top left at `corner`, moved into the frame if necessary.
  void draw_number(uint64_t value, Point2d corner, int scale = 1);
  int digit_height() const { return 6 * line_width_; }

 private:
  void fill(double left, double top, double right, double bottom);

  DrawList& draw_list_;
  BlendColor color_;
  int line_width_;
};

}  // namespace cudavision
