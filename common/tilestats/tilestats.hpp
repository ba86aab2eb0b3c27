#pragma once

#include <cstdint>
#include <span>

#include "common/algorithm.hpp"
#include "common/frame.hpp"

namespace cudavision {

constexpr int kMaxTiles = 262144;

enum class TileSource { kLuma, kDifference, kDetail };

struct TileParams {
  int tile_width = 40;
  int tile_height = 40;
  int columns = 0;  // if set, replaces tile_width
  int rows = 0;     // if set, replaces tile_height
  TileSource source = TileSource::kLuma;
};

// The tile boundaries along one axis.
class TileAxis {
 public:
  constexpr TileAxis(int length, int tile_size, int count)
      : length_(length),
        count_(count > 0 ? count : divide_up(length, tile_size)),
        span_(count > 0 || count_ == 1 ? length : count_ * tile_size) {}

  constexpr int count() const { return count_; }
  constexpr int max_tile_size() const { return divide_up(span_, count_); }

  // The length that the tiles divide evenly, which exceeds the frame's if the last one is partial.
  constexpr int span() const { return span_; }

  // `index` is from 0 to count() inclusive.
  constexpr int get_edge(int index) const { return min(index * span_ / count_, length_); }

  bool operator==(const TileAxis&) const = default;

 private:
  int length_, count_, span_;
};

struct TileGrid {
  TileAxis x, y;

  // Throws Error with kSettings if the grid is finer than the frame or exceeds kMaxTiles.
  TileGrid(const TileParams& params, Size frame);

  constexpr int count() const { return x.count() * y.count(); }

  constexpr Rect get_tile(int column, int row) const {
    return {x.get_edge(column), y.get_edge(row), x.get_edge(column + 1) - x.get_edge(column),
            y.get_edge(row + 1) - y.get_edge(row)};
  }

  bool operator==(const TileGrid&) const = default;
};

// Packed into one word, so that a tile takes one store and the download is small.
class TileTotals {
 public:
  constexpr TileTotals() : TileTotals(0, 255, 0) {}
  constexpr TileTotals(uint64_t sum, unsigned min, unsigned max)
      : bits_(sum << 16 | min << 8 | max) {}

  constexpr uint64_t sum() const { return bits_ >> 16; }
  constexpr unsigned min() const { return bits_ >> 8 & 0xffU; }
  constexpr unsigned max() const { return bits_ & 0xffU; }

  constexpr TileTotals merge(TileTotals other) const {
    return {sum() + other.sum(), cudavision::min(min(), other.min()),
            cudavision::max(max(), other.max())};
  }

  bool operator==(const TileTotals&) const = default;

 private:
  uint64_t bits_;
};

// The sum, minimum and maximum of luma, frame difference or detail in each tile.
//
// Formats: all of kFormats; RGB is converted to gray, and high-bit-depth samples to 8 bits.
// Synchronization: get_result() synchronizes.
// Errors: run() throws as TileGrid does; otherwise those of Algorithm.
class TileStats : public Algorithm {
 public:
  // Reads only the first plane. Successive kDifference runs must have one frame size.
  virtual void run(const Frame& frame, const TileParams& params) = 0;

  // Row-major, and valid until the next run(). Differences are from the previous kDifference frame,
  // or from zero for the first.
  virtual std::span<const TileTotals> get_result() = 0;
};

}  // namespace cudavision
