#pragma once

#include "cuda/meanshift/flat_regions.hpp"

namespace cudavision::gpu {

// Filters one level of the pyramid.
class LevelFilter {
 public:
  void run(Stream& stream, const FilterJob& job);

 private:
  DeviceScratch<uint4> terms_;
  DeviceScratch<ColorBox> boxes_;
  FlatRegionPrepass prepass_;
};

}  // namespace cudavision::gpu
