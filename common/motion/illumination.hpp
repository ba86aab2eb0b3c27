#pragma once

#include "common/motion/model.hpp"

// Illumination compensation. A gain, in fixed point, converts a frame color to the model's
// illumination.
namespace cudavision::motion {

// In 8-bit luma. Approximates a camera's black offset, and is added before taking a ratio.
constexpr int kLumaOffset = 8;
constexpr int kMinGain = kFixedOne / 8;
constexpr int kMaxGain = 8 * kFixedOne - 1;

// The median gain is computed from a histogram with this many bins.
constexpr int kGainBinCount = 1024;
constexpr int kGainBinWidth = (kMaxGain + 1) / kGainBinCount;

// The gain estimated from one cell's background pixels.
struct CellGain {
  uint16_t gain, pixel_count;

  // The sums are of those pixels' luma.
  static constexpr CellGain from_sums(int frame_sum, int background_sum, int pixel_count) {
    const int ratio = (background_sum + kLumaOffset * pixel_count) * kFixedOne /
                      max(frame_sum + kLumaOffset * pixel_count, 1);
    return {static_cast<uint16_t>(clamp(ratio, kMinGain, kMaxGain)),
            static_cast<uint16_t>(pixel_count)};
  }
  constexpr bool has_enough_background_pixels() const {
    return pixel_count > kCellSide * kCellSide / 4;
  }
  constexpr int bin() const { return gain / kGainBinWidth; }
};

// Returns a weighted mean of the gains around cell (x, y). Cells far from the frame's `median`
// probably contain an object, and get less weight.
constexpr int smooth_gain(const Image<CellGain>& cells, int x, int y, int median) {
  constexpr int kRadius = 2;
  constexpr int kFullWeight = 64;  // of a pixel whose gain equals the median
  int weights = 8 * kFullWeight;
  int sum = weights * median;
  UNROLL
  for (int i = 0; i < square(2 * kRadius + 1); ++i) {
    const int column = x + i % (2 * kRadius + 1) - kRadius;
    const int row = y + i / (2 * kRadius + 1) - kRadius;
    const CellGain cell =
        cells.at(clamp(column, 0, cells.size.width - 1), clamp(row, 0, cells.size.height - 1));
    // The weight reaches 0 where the two gains differ by a factor of 1.6.
    const int deviation = (cell.gain - median) * 21 / max<int>(cell.gain, median);
    const int weight =
        cell.pixel_count * square(max(kFullWeight - square(deviation), 0)) / kFullWeight;
    sum += weight * cell.gain;
    weights += weight;
  }
  return sum / weights;
}

// The two cells between whose centers a pixel lies along one axis, and the second's weight in 8ths.
struct LerpTaps {
  int first, second, weight;

  constexpr LerpTaps(int pixel, int cells)
      : first(max(pixel - kCellSide / 2, 0) / kCellSide),
        second(min((pixel + kCellSide / 2) / kCellSide, cells - 1)),
        weight((pixel + kCellSide / 2) % kCellSide) {}
  static constexpr int lerp(int first, int second, int weight) {
    return first + ((second - first) * weight >> 3);
  }
  static_assert(kCellSide == 1 << 3);
};

// A model color has full-range luma in its low byte, then U and V.
constexpr uint32_t apply_gain(uint32_t color, int gain) {
  const auto scale_component = [gain](int value_8bit, int zero) {
    return saturate_byte((((value_8bit - zero) * gain + kFixedOne / 2) >> 10) + zero);
  };
  static_assert(kFixedOne == 1 << 10);
  return pack_color({scale_component(get_byte(color, 0), -kLumaOffset),
                     scale_component(get_byte(color, 1), 128),
                     scale_component(get_byte(color, 2), 128)});
}

// Returns the gain that moves the model halfway to the frame's illumination. Changes below 1/32 are
// skipped, because rounding error would exceed them.
constexpr int compute_model_gain_step(int gain) {
  const int inverse = static_cast<int>(float{kFixedOne * kFixedOne} / static_cast<float>(gain));
  return inverse > kFixedOne + kFixedOne / 32 || inverse < kFixedOne - kFixedOne / 32
             ? (inverse + kFixedOne) / 2
             : kFixedOne;
}

}  // namespace cudavision::motion
