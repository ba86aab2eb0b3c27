#pragma once

#include "common/meanshift/arithmetic.hpp"
#include "cuda/stream.hpp"

namespace cudavision::gpu {

// A tile component is a set of pixels linked within one tile, and a region is a set of components,
// so merging regions needs no pass over the pixels. The arrays have one entry for each pixel.
struct TileComponents {
  struct Counts {
    uint32_t components, small_pixels;
  };

  meanshift::PixelGraph graph;
  uint32_t min_area;
  Counts* counts;
  uint32_t* pixel_components;
  uint32_t* parents;
  uint32_t* areas;
  meanshift::Position* small_pixels;  // the pixels of components below min_area

  constexpr uint32_t* parent(uint32_t component) const { return &parents[component]; }
};

// Numbers the components, unordered, and unites those that are linked. The counts must start at 0.
void label_tile_components(Stream& stream, const TileComponents& components);

}  // namespace cudavision::gpu
