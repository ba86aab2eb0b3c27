#include "common/draw/draw.hpp"

namespace cudavision {

void DrawList::split_and_fill(Rect area, BlendColor color) {
  const int width = min(area.width, kMaxRectArea);
  const int height = kMaxRectArea / width;
  for (int y = 0; y < area.height; y += height) {
    for (int x = 0; x < area.width; x += width) {
      fill({area.x + x, area.y + y, min(width, area.width - x), min(height, area.height - y)},
           color);
    }
  }
}

Rect DrawList::draw_outline(Rect area, BlendColor color) {
  // Even, so that a line always covers subsampled chroma.
  const int line_width = 2 * max(frame_.size.height / 1000, 1);
  if (min(area.width, area.height) <= 2 * line_width) {
    fill(area, color);
    return {};
  }
  const Rect inside{area.x + line_width, area.y + line_width, area.width - 2 * line_width,
                    area.height - 2 * line_width};
  fill({area.x, area.y, area.width, line_width}, color);
  fill({area.x, inside.y + inside.height, area.width, line_width}, color);
  fill({area.x, inside.y, line_width, inside.height}, color);
  fill({inside.x + inside.width, inside.y, line_width, inside.height}, color);
  return inside;
}

}  // namespace cudavision
