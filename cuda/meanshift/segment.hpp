#pragma once

#include "common/meanshift/arithmetic.hpp"
#include "cuda/memory.hpp"

namespace cudavision::gpu {

class Segmenter {
 public:
  struct Counters;

  // Fills each region of `graph.colors` with its mean in `source`.
  void run(Stream& stream, const meanshift::PixelGraph& graph, const ColorImage& source,
           int min_region_area);

  int get_region_count(Stream& stream);
  ComponentIds get_region_ids(Stream& stream);

 private:
  DeviceScratch<Counters> counters_;
  DeviceScratch<uint32_t> pixel_components_, parents_, areas_;
  DeviceScratch<unsigned long long> sums_;
  Size size_;
  ReadbackBuffer count_readback_, id_readback_;
};

}  // namespace cudavision::gpu
