#include "common/draw/rasterizer.hpp"

#include <cmath>
#include <string>

namespace cudavision {

ShapeRasterizer::ShapeRasterizer(DrawList& draw_list, Rgb color)
    : draw_list_(draw_list),
      color_(draw_list.make_color(color)),
      line_width_(2 * divide_up(draw_list.size().height, 720)) {}

void ShapeRasterizer::fill(double left, double top, double right, double bottom) {
  const auto clamp_to_frame = [](double position, int length) {
    return static_cast<int>(std::lround(clamp<double>(position, 0, length)));
  };
  const auto [width, height] = draw_list_.size();
  const int x = clamp_to_frame(left, width);
  const int y = clamp_to_frame(top, height);
  draw_list_.fill({x, y, clamp_to_frame(right, width) - x, clamp_to_frame(bottom, height) - y},
                  color_);
}

// Rasterizes the part of the line inside the frame, with one rectangle for each run of pixels.
void ShapeRasterizer::draw_line(Point2d from, Point2d to) {
  const bool is_steep = std::abs(to.y - from.y) > std::abs(to.x - from.x);
  if (is_steep) {
    from = {from.y, from.x};
    to = {to.y, to.x};
  }
  if (from.x > to.x) std::swap(from, to);
  const double slope = to.x > from.x ? (to.y - from.y) / (to.x - from.x) : 0;
  const double run_length = 1 / max(std::abs(slope), 1.0 / kMaxFrameSide);
  const double start = max(from.x, 0.0);
  const double end =
      min<double>(to.x + 1, is_steep ? draw_list_.size().height : draw_list_.size().width);
  for (int step = 0; start + step * run_length < end; ++step) {
    const double first = start + step * run_length;
    const double last = min(first + run_length, end);
    const double low = from.y + slope * ((first + last) / 2 - from.x) + 0.5 - line_width_ / 2.0;
    is_steep ? fill(low, first, low + line_width_, last)
             : fill(first, low, last, low + line_width_);
  }
}

void ShapeRasterizer::draw_rect(Rect area) {
  const double left = area.x;
  const double top = area.y;
  const double right = left + area.width;
  const double bottom = top + area.height;
  fill(left, top, right, top + line_width_);
  fill(left, bottom - line_width_, right, bottom);
  fill(left, top, left + line_width_, bottom);
  fill(right - line_width_, top, right, bottom);
}

void ShapeRasterizer::draw_number(uint64_t value, Point2d corner, int scale) {
  // A 3x5 bitmap font, with one octal digit for each row.
  constexpr std::array kDigits{075557, 026227, 071747, 071717, 055711,
                               074717, 074757, 071111, 075757, 075717};
  const std::string digits = std::to_string(value);
  const double dot_size = line_width_ * scale;
  const double length = 4 * dot_size * static_cast<double>(digits.size());
  double left = std::round(max(min(corner.x, draw_list_.size().width - length), 0.0));
  const double top = std::round(max(min(corner.y, draw_list_.size().height - 5 * dot_size), 0.0));
  for (const char digit : digits) {
    for (int row = 0; row < 5; ++row) {
      for (int column = 0; column < 3; ++column) {
        if ((kDigits[digit - '0'] >> (14 - 3 * row - column) & 1) != 0)
          fill(left + column * dot_size, top + row * dot_size, left + (column + 1) * dot_size,
               top + (row + 1) * dot_size);
      }
    }
    left += 4 * dot_size;
  }
}

}  // namespace cudavision
