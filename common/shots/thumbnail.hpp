#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "common/frame.hpp"

namespace cudavision::shots {

// The thumbnail's size in cells, for any frame size.
constexpr int kColumns = 64;
constexpr int kRows = 48;
constexpr int kCells = kColumns * kRows;

// Returns a cell's first pixel along an axis. In a very small frame, some cells are empty.
constexpr int get_cell_edge(int cell, int cells, int length) {
  return divide_up(cell * length, cells);
}

constexpr int get_cell_index(int pixel, int cells, int length) { return pixel * cells / length; }

// A frame's mean luma in each cell, with black 0 and white 255.
class Thumbnail {
 public:
  // `sums` holds the sum of the frame's 8-bit luma in each cell, row-major.
  Thumbnail(std::span<const uint32_t> sums, const Frame& frame);

  const std::array<int16_t, kCells>& values() const { return values_; }
  // The area inside any black bars, and its statistics.
  Rect content() const { return content_; }
  double mean() const { return mean_; }
  double deviation() const { return deviation_; }

 private:
  void find_content();

  std::array<int16_t, kCells> values_{};
  Rect content_;
  double mean_ = 0, deviation_ = 0;
};

// Estimates, from a few rows, the fraction of the content that differs visibly.
double estimate_changed_fraction(const Thumbnail& a, const Thumbnail& b);

// Returns the mean squared difference.
double compute_squared_distance(const Thumbnail& a, const Thumbnail& b);

// Projects `intermediate` onto the line from `from` (0) to `to` (1).
double compute_blend_factor(const Thumbnail& from, const Thumbnail& intermediate,
                            const Thumbnail& to);

// Returns 1 minus the weighted mean of the blocks' best normalized cross-correlation with nearby
// blocks of `previous`, from 0 to 1.
double compute_dissimilarity(const Thumbnail& current, const Thumbnail& previous);

}  // namespace cudavision::shots
