#include "common/track/box_index.hpp"

#include <numeric>

namespace cudavision::track {

BoxIndex::BoxIndex(std::span<const Detection> detections, Size frame)
    : last_query_(detections.size()) {
  // About one cell for each detection, but no smaller than the mean detection.
  double area = 0;
  for (const Detection& detection : detections)
    area += min<double>(detection.box.area(), frame.area());
  cells_per_pixel_ =
      std::sqrt(static_cast<double>(detections.size()) / max<double>(area, frame.area()));
  cells_ = {static_cast<int>(frame.width * cells_per_pixel_) + 1,
            static_cast<int>(frame.height * cells_per_pixel_) + 1};

  starts_.resize(cells_.area() + 1);
  for (const Detection& detection : detections)
    for_each_cell(detection.box, [&](int cell) { ++starts_[cell]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.resize(starts_.back());
  for (int i = 0; i < std::ssize(detections); ++i)
    for_each_cell(detections[i].box, [&](int cell) { entries_[--starts_[cell]] = i; });
}

}  // namespace cudavision::track
