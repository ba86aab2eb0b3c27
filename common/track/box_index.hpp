#pragma once

#include <span>
#include <utility>
#include <vector>

#include "common/track/box.hpp"

namespace cudavision::track {

// A uniform grid for finding the detections near an area.
class BoxIndex {
 public:
  BoxIndex(std::span<const Detection> detections, Size frame);

  // Calls `visit(index)` once for each detection that may touch the area.
  template <class Visit>
  void for_each_near(const Box& area, Visit visit) {
    ++query_;
    for_each_cell(area, [&](int cell) {
      for (int i = starts_[cell]; i < starts_[cell + 1]; ++i) {
        if (std::exchange(last_query_[entries_[i]], query_) != query_) visit(entries_[i]);
      }
    });
  }

 private:
  template <class Visit>
  void for_each_cell(const Box& area, Visit visit) const {
    const auto cell = [this](double position, int count) {
      return static_cast<int>(clamp(position * cells_per_pixel_, 0.0, count - 1.0));
    };
    for (int y = cell(area.top, cells_.height), bottom = cell(area.bottom, cells_.height);
         y <= bottom; ++y) {
      for (int x = cell(area.left, cells_.width), right = cell(area.right, cells_.width);
           x <= right; ++x)
        visit(y * cells_.width + x);
    }
  }

  double cells_per_pixel_;
  Size cells_;
  std::vector<int> starts_, entries_;  // each cell's detections, in CSR form
  std::vector<int> last_query_;
  int query_ = 0;
};

}  // namespace cudavision::track
