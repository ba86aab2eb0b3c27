#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/algorithm.hpp"
#include "common/frame.hpp"

namespace cudavision {

// A color in the frame's components (Y, U, V or R, G, B), with an opacity from 0 to 255.
struct BlendColor {
  std::array<uint8_t, 3> values;
  uint8_t opacity;

  constexpr uint8_t blend(int background, int value) const {
    return static_cast<uint8_t>((background * (255U - opacity) + value * opacity + 127U) / 255U);
  }

  // Blends an 8-bit value into a high-bit-depth sample, at that sample's depth.
  constexpr unsigned blend(unsigned background, unsigned value_8bit, const Format& format) const {
    const unsigned value = value_8bit * format.scale_from_8bit() >> format.shift;
    return ((background >> format.shift) * (255U - opacity) + value * opacity + 127U) / 255U
           << format.shift;
  }
};

// A filled rectangle.
struct FillRect : BlendColor {
  int16_t left, top, right, bottom;  // right and bottom are exclusive

  // Returns the samples whose first pixel is in the rectangle, so adjacent rectangles share none.
  constexpr Rect get_sample_area(const Component& component) const {
    const int x = divide_up(left, 1 << component.shift_x);
    const int y = divide_up(top, 1 << component.shift_y);
    return {x, y, divide_up(right, 1 << component.shift_x) - x,
            divide_up(bottom, 1 << component.shift_y) - y};
  }
};

// The rectangles to draw on one frame. They are drawn in unspecified order, so they may overlap
// only if they are opaque and of one color.
class DrawList {
 public:
  // In pixels. Larger rectangles are split, to balance the work between threads and blocks.
  static constexpr int kMaxRectArea = 2048;

  explicit DrawList(const Frame& frame) : frame_(frame) { rects_.reserve(kInitialCapacity); }

  // make_color() and fill() are inline: they run for every tile or bin while the GPU is idle.
  BlendColor make_color(Rgb color, int opacity = 255) const {
    const auto [first, second, third] = frame_.to_component_values(color);
    return {
        {static_cast<uint8_t>(first), static_cast<uint8_t>(second), static_cast<uint8_t>(third)},
        static_cast<uint8_t>(opacity)};
  }

  void fill(Rect area, BlendColor color) {
    if (area.width <= 0 || area.height <= 0) return;
    if (area.width * area.height > kMaxRectArea) return split_and_fill(area, color);
    rects_.emplace_back() = {color, static_cast<int16_t>(area.x), static_cast<int16_t>(area.y),
                             static_cast<int16_t>(area.x + area.width),
                             static_cast<int16_t>(area.y + area.height)};
  }

  // Draws a border inside `area` and returns the interior.
  Rect draw_outline(Rect area, BlendColor color);

  Size size() const { return frame_.size; }
  std::span<const FillRect> rects() const { return rects_; }

 private:
  static constexpr int kInitialCapacity = 2048;

  void split_and_fill(Rect area, BlendColor color);

  Frame frame_;
  std::vector<FillRect> rects_;
};

class OverlayRenderer : public Algorithm {
 public:
  // Copies `in` to `out`, which may be the same frame, and draws on it. Alpha is blended too, so
  // that shapes show over transparent pixels.
  //
  // Formats: all of kFormats; `in` and `out` have one format and size.
  // Synchronization: on the GPU, synchronize the stream before the next run(), which reuses the
  // staging buffer.
  // Errors: only those of Algorithm.
  virtual void run(const Frame& in, const Frame& out, const DrawList& draw_list) = 0;
};

}  // namespace cudavision
