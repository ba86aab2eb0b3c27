#pragma once

#include "common/meanshift/arithmetic.hpp"

// The pyramid of cv::pyrMeanShiftFiltering, a pixel at a time and with OpenCV's rounding.
namespace cudavision::meanshift {

// A weighted sum of colors whose weights total at most 256, so that red and blue can share a word.
struct ColorSum {
  uint32_t red_blue = 0, green = 0;

  constexpr void add(uint32_t color, uint32_t weight) {
    red_blue += (color & 0x00ff00ffU) * weight;
    green += (color & 0x0000ff00U) * weight;
  }

  constexpr uint32_t round(int shift) const {
    return ((red_blue + (0x10001U << (shift - 1))) >> shift & 0x00ff00ffU) |
           ((green + (0x100U << (shift - 1))) >> shift & 0x0000ff00U);
  }
};

// Applies cv::BORDER_REFLECT_101 to an index at most two pixels outside.
HOST_DEVICE int reflect_index(int index, int length) {
  index = std::abs(index);
  return min(std::abs(min(index, 2 * (length - 1) - index)), length - 1);
}

// The weights are 1 4 6 4 1, and 0 beyond.
constexpr uint32_t get_binomial_weight(int offset) {
  if (square(offset) > 4) return 0;
  return offset == 0 ? 6 : 5 - square(offset);
}

// Writes pixel (x, y) of cv::pyrDown's result.
HOST_DEVICE void pyr_down_pixel(const ColorImage& fine, const ColorImage& coarse, int x, int y) {
  ColorSum sum;
  UNROLL
  for (int dy = -2; dy <= 2; ++dy) {
    const uint32_t* row = fine.row(reflect_index(2 * y + dy, fine.size.height));
    UNROLL
    for (int dx = -2; dx <= 2; ++dx) {
      sum.add(row[reflect_index(2 * x + dx, fine.size.width)],
              get_binomial_weight(dx) * get_binomial_weight(dy));
    }
  }
  coarse.at(x, y) = sum.round(8);
}

// Sets the high byte of a filtered pixel to whether it is on an edge. All pixels can be marked at
// once, because the test ignores high bytes.
HOST_DEVICE void mark_edge(const PyramidLevel& level, const ColorImage& filtered, int x, int y) {
  reinterpret_cast<uint8_t*>(&filtered.at(x, y))[3] = level.is_edge(filtered, x, y) ? 1 : 0;
}

// Writes the four pixels of cv::pyrUp's result for coarse pixel (x, y), after mark_edge(). A
// nonzero high byte means that the pixel must be filtered again.
HOST_DEVICE void pyr_up_pixel(const ColorImage& coarse, const ColorImage& fine, int x, int y) {
  std::array<ColorSum, 4> sums;
  std::array<uint32_t, 4> marks{};
  UNROLL
  for (int i = 0; i < 9; ++i) {
    const int dx = i % 3 - 1;
    const int dy = i / 3 - 1;
    const uint32_t color = coarse.at(min(std::abs(x + dx), coarse.size.width - 1),
                                     min(std::abs(y + dy), coarse.size.height - 1));
    UNROLL
    for (int corner = 0; corner < 4; ++corner) {
      const int from_x = corner % 2 - 2 * dx;
      const int from_y = corner / 2 - 2 * dy;
      sums[corner].add(color, get_binomial_weight(from_x) * get_binomial_weight(from_y));
      // As in OpenCV, an edge marks the 3x3 fine pixels centered one left of and below its own.
      if (square(from_x + 1) <= 1 && square(from_y - 1) <= 1 && y + dy >= 0) marks[corner] |= color;
    }
  }
  UNROLL
  for (int corner = 0; corner < 4; ++corner) {
    const int fine_x = 2 * x + corner % 2;
    const int fine_y = 2 * y + corner / 2;
    if (fine_x >= fine.size.width || fine_y >= fine.size.height) continue;
    fine.at(fine_x, fine_y) = sums[corner].round(6) | (marks[corner] & kAlphaMask);
  }
}

}  // namespace cudavision::meanshift
