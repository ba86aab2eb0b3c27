#pragma once

#include "common/meanshift/arithmetic.hpp"
#include "cuda/memory.hpp"

namespace cudavision::gpu {

struct FilterJob {
  meanshift::PyramidLevel level;
  ColorImage source;
  ColorImage result;
  bool only_marked;                // by pyr_up(), in `result`
  meanshift::Position* positions;  // optional

  // Writes a pixel's final mode.
  constexpr void write_result(int x, int y, const meanshift::Mode& mode) const {
    result.at(x, y) = mode.color | (source.at(x, y) & kAlphaMask);
    if (positions == nullptr) return;
    positions[y * level.size.width + x] = {static_cast<uint16_t>(mode.x),
                                           static_cast<uint16_t>(mode.y)};
  }
};

constexpr int kTileSide = 32;

// The minimum and maximum of each channel over a set of colors.
struct alignas(8) ColorBox {
  uint32_t low, high;
};

// A box for every 4x4 pixels. The window of pixel (0, 0) starts at the corner of box `first`.
struct ColorBoxes {
  static constexpr int kSide = 4;

  Image<ColorBox> cells;
  int first;
};

// The tiles with pixels left to filter, by descending cost class, so that no SM is left with a slow
// tile at the end.
struct TileList {
  static constexpr int kClassCount = 32;

  uint32_t* class_sizes;
  uint32_t* tiles;   // `capacity` for each class, as row << 16 | column
  uint32_t* points;  // a bit for each pixel to filter: a word for each row of each tile
  int tiles_per_row, capacity;
};

// Writes the pixels that need no iteration, and lists the rest.
class FlatRegionPrepass {
 public:
  // With `boxes`, that includes pixels within the color radius of their whole window.
  TileList run(Stream& stream, const FilterJob& job, const ColorBoxes& boxes);

 private:
  DeviceScratch<uint32_t> class_sizes_, tiles_, points_;
  int counter_offset_ = 0;
};

}  // namespace cudavision::gpu
