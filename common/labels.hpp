#pragma once

#include <cstdint>
#include <span>

namespace cudavision {

// Each pixel's connected component, in raster order. Ids are arbitrary and below `id_count`.
struct ComponentIds {
  static constexpr uint32_t kBackground = UINT32_MAX;

  std::span<const uint32_t> ids;
  size_t id_count = 0;
};

// Writes a label for each pixel: 0 for background, else from 1 in raster order of first pixels.
void number_components(const ComponentIds& components, uint32_t* labels);

}  // namespace cudavision
