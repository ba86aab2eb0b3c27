#pragma once

#include <vector>

#include "common/motion/pixel.hpp"

namespace cudavision::cpu {

// Box-filters a frame down to the motion model's colors, a row at a time. It is not thread-safe.
class Downscaler {
 public:
  Downscaler(const Frame& frame, const motion::ModelSize& model_size);

  void write_row(int y, uint32_t* colors);

 private:
  const Frame& frame_;
  motion::ModelSize model_size_;
  std::array<std::vector<int>, 3> columns_;  // column sums for each plane
  std::array<std::vector<int>, 3> means_;    // for each component
};

}  // namespace cudavision::cpu
