#pragma once

#include "common/motion/pixel.hpp"

// Estimates camera jitter as a global shift. Each candidate is scored, on the first row of each
// cell, by how well the frame's gradients match the background's.
namespace cudavision::motion {

constexpr int kShiftsPerAxis = 2 * kMaxShift + 1;
constexpr int kShiftCount = kShiftsPerAxis * kShiftsPerAxis;
constexpr int kZeroShift = kShiftCount / 2;

// Returns the planes with the background offset by candidate `shift_index`.
constexpr ModelPlanes with_shift(ModelPlanes planes, int shift_index) {
  planes.shift = (shift_index / kShiftsPerAxis - kMaxShift) * planes.pitch +
                 shift_index % kShiftsPerAxis - kMaxShift;
  return planes;
}

// Returns the score of a pixel that has neighbors to its right and below. Illumination changes keep
// the sign of a gradient, and moving objects contribute zero on average.
constexpr int score_gradient_match(const ModelPlanes& planes, ptrdiff_t index) {
  const auto evaluate_axis = [&](ptrdiff_t stride) {
    constexpr int kMaxGradient = 24;  // 8-bit luma; limits the influence of one object
    const int frame =
        clamp(get_byte(planes.colors()[index + stride], 0) - get_byte(planes.colors()[index], 0),
              -kMaxGradient, kMaxGradient);
    const int background =
        round_mean(planes.means()[index + stride]) - round_mean(planes.means()[index]);
    return abs(frame + background) - abs(frame - background);
  };
  return evaluate_axis(1) + evaluate_axis(planes.pitch);
}

// A nonzero shift must beat the zero shift by an eighth plus a noise margin.
constexpr int find_best_shift(const int* scores, Size cells) {
  int best = kZeroShift;
  int best_score = scores[kZeroShift] + abs(scores[kZeroShift]) / 8 + cells.area();
  for (int shift_index = 0; shift_index < kShiftCount; ++shift_index) {
    best = scores[shift_index] > best_score ? shift_index : best;
    best_score = max(best_score, scores[shift_index]);
  }
  return best;
}

// Interpolates the peak position from the scores on either side of `shift_index`.
constexpr SubpixelOffsets estimate_subpixel_offsets(const int* scores, int shift_index, int pitch) {
  const auto evaluate_axis = [&](int position, int score_stride, int stride) -> SubpixelOffset {
    if (position == 0 || position == kShiftsPerAxis - 1)
      return {position == 0 ? stride : -stride, SubpixelOffset::kHalfPixel};
    const int before = scores[shift_index - score_stride];
    const int after = scores[shift_index + score_stride];
    const int peak_height = max(scores[shift_index] - min(before, after), 1);
    const int asymmetry = max(before, after) - min(before, after);
    return {after > before ? stride : -stride,
            SubpixelOffset::kHalfPixel * min(asymmetry, peak_height) / peak_height};
  };
  return {evaluate_axis(shift_index % kShiftsPerAxis, 1, 1),
          evaluate_axis(shift_index / kShiftsPerAxis, kShiftsPerAxis, pitch)};
}

}  // namespace cudavision::motion
