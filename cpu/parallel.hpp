#pragma once

#include <functional>

#include "common/frame.hpp"

namespace cudavision::cpu {

// Calls `body(begin, end)` on ranges that cover [0, count), on all cores. `item_cost` is roughly
// the pixels touched for one item; small jobs stay on the calling thread.
void parallel_for_ranges(int count, int item_cost, const std::function<void(int, int)>& body);

// Calls `visit(x, y)` for each pixel, on all cores.
template <class Visit>
void for_each_pixel(Size size, int pixel_cost, Visit visit) {
  parallel_for_ranges(size.height, size.width * pixel_cost, [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      for (int x = 0; x < size.width; ++x) visit(x, y);
    }
  });
}

}  // namespace cudavision::cpu
