#pragma once

#include "common/meanshift/arithmetic.hpp"
#include "cpu/disjoint_sets.hpp"

namespace cudavision::cpu {

// Fills each region of `graph.colors` with its mean in `source`. Returns the region count. Each
// pixel's parent in `sets` becomes its region.
int segment_image(const meanshift::PixelGraph& graph, const ColorImage& source, int min_region_area,
                  DisjointSets& sets);

}  // namespace cudavision::cpu
