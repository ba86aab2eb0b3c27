#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "common/warp/plane_job.hpp"

// The reference definition of sampling the input. Each back end has fast paths with the same
// result.
namespace cudavision::warp {

// Integer weights along one axis sum to 2^11, so that two weights and a byte fit in 31 bits.
constexpr int kWeightShift = 11;
constexpr int kWeightOne = 1 << kWeightShift;

// Rounds a sum weighted along both axes. A cubic result can be outside 0-255.
constexpr int round_weighted_sum(int weighted_sum) {
  return (weighted_sum + (1 << (2 * kWeightShift - 1))) >> (2 * kWeightShift);
}

// The pixels to interpolate between along one axis, with integer or float weights.
template <int kTaps, class Weight = int>
struct Taps {
  int first;
  std::array<Weight, kTaps> weights;

  // Far outside the frame every tap is the edge pixel; the clamp only prevents integer overflow.
  HOST_DEVICE Taps(float position, int length)
      : Taps(clamp(position, -4.0F, static_cast<float>(length) + 3.0F)) {}

  // The cubic is Keys' kernel with a = -0.75, whose polynomials all contain t (1 - t).
  HOST_DEVICE explicit Taps(float position) {
    if constexpr (std::is_same_v<Weight, float>) {
      const float integer_part = floorf(position + (kTaps == 1 ? 0.5F : 0.0F));
      first = static_cast<int>(integer_part) - (kTaps - 1) / 2;
      const float t = position - integer_part;
      const float parabola = t * (1 - t) / 4;
      set_weights(1, t, 3 * parabola * (t - 1), parabola * (5 * t - 1), -3 * parabola * t);
    } else {
      const int fixed =
          static_cast<int>(rintf(position * kWeightOne)) + (kTaps == 1 ? kWeightOne / 2 : 0);
      first = (fixed >> kWeightShift) - (kTaps - 1) / 2;
      const int t = fixed & (kWeightOne - 1);
      const int parabola = t * (kWeightOne - t) >> 4;
      const auto scale_parabola = [parabola](int factor) {
        return (parabola * factor + (1 << 19)) >> 20;
      };
      set_weights(kWeightOne, t, scale_parabola(3 * (t - kWeightOne)),
                  scale_parabola(5 * t - kWeightOne), scale_parabola(-3 * t));
    }
  }

  constexpr bool is_inside(int length) const { return min(first, length - kTaps - first) >= 0; }

 private:
  constexpr void set_weights([[maybe_unused]] Weight one, [[maybe_unused]] Weight t,
                             [[maybe_unused]] Weight before, [[maybe_unused]] Weight correction,
                             [[maybe_unused]] Weight after) {
    if constexpr (kTaps == 1) weights = {one};
    if constexpr (kTaps == 2) weights = {one - t, t};
    if constexpr (kTaps == 4)
      weights = {before, one - before - (t + correction) - after, t + correction, after};
  }
};

// Rounds to the nearest sample that the job's depth allows.
template <class S>
HOST_DEVICE uint32_t round_sample(const PlaneJob& job, float value) {
  if constexpr (S::kBytes == 1) return static_cast<int>(clamp(value + 0.5F, 0.0F, 255.0F));
  const auto max_value = static_cast<float>(((1 << job.depth) - 1) << job.shift);
  const auto half_step = static_cast<float>(1 << job.shift) / 2;
  return static_cast<int>(clamp(value, 0.0F, max_value) + half_step) >> job.shift << job.shift;
}

// A mean of pixels whose weights total 1. Color is also weighted by straight alpha, so that the
// color of a transparent pixel does not bleed.
template <class S>
struct WeightedMean {
  // Added to alpha, so that a fully transparent area keeps its colors.
  static constexpr float kMinAlpha = 1.0F / 4096;

  std::array<float, S::kChannels> sums{};

  HOST_DEVICE void add(const PlaneJob& job, uint32_t pixel, float weight) {
    if constexpr (S::kChannels == 4) {
      const float alpha = weight * (static_cast<float>(S::get_channel(pixel, 3)) + kMinAlpha);
      sums[3] += alpha;
      weight = job.is_alpha_weighted ? alpha : weight;
    }
    for (int c = 0; c < min(S::kChannels, 3); ++c)
      sums[c] += weight * static_cast<float>(S::get_channel(pixel, c));
  }

  HOST_DEVICE uint32_t to_pixel(const PlaneJob& job) const {
    const bool is_weighted = S::kChannels == 4 && job.is_alpha_weighted;
    const float scale = fast_reciprocal(is_weighted ? max(sums.back(), kMinAlpha / 2) : 1.0F);
    uint32_t result = 0;
    for (int c = 0; c < S::kChannels; ++c) {
      result |= round_sample<S>(job, S::kChannels == 4 && c < 3 ? sums[c] * scale : sums[c])
                << 8 * S::kBytes * c;
    }
    return result;
  }
};

// Whether a pixel can be loaded and stored as a single integer.
template <class S>
constexpr bool kIsOneWord = S::kChannels * S::kBytes == S::kStep && S::kStep != 3;

template <class S>
HOST_DEVICE uint32_t load_pixel(const uint8_t* address) {
  if constexpr (kIsOneWord<S>) {
    return load_sample<S::kStep>(address);
  } else {
    uint32_t pixel = 0;
    for (int c = 0; c < S::kChannels; ++c) pixel |= uint32_t{address[c * S::kChannelStep]} << 8 * c;
    return pixel;
  }
}

template <class S>
HOST_DEVICE void store_pixel(uint8_t* address, uint32_t pixel) {
  if constexpr (kIsOneWord<S>) {
    store_sample<S::kStep>(address, pixel);
  } else {
    for (int c = 0; c < S::kChannels; ++c) address[c * S::kChannelStep] = get_byte(pixel, c);
  }
}

// Interpolates the input, replicating its edges. `kInterior` requires every tap to be inside.
template <class S, int kTaps, bool kInterior = false>
HOST_DEVICE uint32_t interpolate(const PlaneJob& job, float x, float y) {
  using Axis = Taps<kTaps, float>;
  const Axis horizontal = kInterior ? Axis(x) : Axis(x, job.in_size.width);
  const Axis vertical = kInterior ? Axis(y) : Axis(y, job.in_size.height);
  const auto clamp_index = [](int index, int length) {
    return kInterior ? index : clamp(index, 0, length - 1);
  };
  WeightedMean<S> mean;
  uint32_t pixel = 0;
  for (int j = 0; j < kTaps; ++j) {
    const uint8_t* row = job.in.row(clamp_index(vertical.first + j, job.in_size.height));
    for (int i = 0; i < kTaps; ++i) {
      pixel = load_pixel<S>(
          row +
          static_cast<ptrdiff_t>(clamp_index(horizontal.first + i, job.in_size.width)) * S::kStep);
      mean.add(job, pixel, horizontal.weights[i] * vertical.weights[j]);
    }
  }
  return kTaps == 1 ? pixel : mean.to_pixel(job);
}

// Returns the input's weight in an output pixel; the border color has the rest. `extent` is the
// size of a minified pixel's footprint along the input's axes.
template <int kTaps>
HOST_DEVICE float compute_coverage(const PlaneJob& job, const SourceCoordinate& source,
                                   Point<float> extent = {0, 0}) {
  float coverage =
      job.horizontal.coverage(source.x, extent.x) * job.vertical.coverage(source.y, extent.y);
  if constexpr (kTaps == 1) coverage = coverage > 0.99F ? 1.0F : 0.0F;
  return source.is_valid() ? max(coverage, job.replicate ? 1.0F : 0.0F) : 0.0F;
}

template <class S>
HOST_DEVICE uint32_t blend_with_border(const PlaneJob& job, uint32_t pixel, float coverage) {
  WeightedMean<S> mean;
  mean.add(job, pixel, coverage);
  mean.add(job, job.border, 1 - coverage);
  return mean.to_pixel(job);
}

// The sample positions and weights of a box filter along one side of an output pixel. The side is
// divided into equal boxes, about one for each input pixel, with a tap in each.
//
// An integer scale factor reads exactly the covered pixels. In other maps taps fall between pixels
// and must be denser, so boxes are added earlier. Each new box grows from the middle, which keeps
// the result continuous in the scale.
struct BoxFilterTaps {
  // Bounds the time for one pixel. Larger footprints get wider boxes.
  static constexpr int kMaxTapCount = 64;
  // A new box reaches full width over a quarter of a pixel of scale.
  static constexpr float kOpeningRate = 4;

  float length, inverse_length;  // in boxes
  int count;

  HOST_DEVICE static BoxFilterTaps from_step(const PlaneJob& job, Point<float> step,
                                             int max_tap_count) {
    const float pixels = fast_sqrt(step.x * step.x + step.y * step.y) - kStepTolerance;
    const float extra_boxes =
        job.has_integer_steps ? 0 : clamp(min(pixels - 1, 4 - pixels), 0.0F, 1.0F) / 2;
    const float bounded = clamp(pixels + extra_boxes, 1.0F, static_cast<float>(max_tap_count));
    const int integer_part = static_cast<int>(bounded);
    const float partial_box =
        min(kOpeningRate * (bounded - static_cast<float>(integer_part)), 1.0F);
    const float box_count = static_cast<float>(integer_part) + partial_box;
    return {box_count, fast_reciprocal(box_count), integer_part + int{partial_box > 0}};
  }

  // Returns tap i's offset from the pixel's center, as a fraction of the step.
  HOST_DEVICE float offset(int i) const {
    const float distance =
        max((length - 1) / 2 - static_cast<float>(get_outer_tap_count(i)), 0.0F) * inverse_length;
    return 2 * i < count ? -distance : distance;
  }

  // Returns 0 for i >= count.
  HOST_DEVICE float weight(int i) const {
    const int inner_tap_count = count - 2 * get_outer_tap_count(i);
    const float remaining_length = (length - static_cast<float>(2 * get_outer_tap_count(i))) *
                                   (inner_tap_count == 2 ? 0.5F : 1.0F);
    return (inner_tap_count > 2 ? 1.0F : remaining_length) * (i < count ? inverse_length : 0.0F);
  }

  // Returns the number of taps between tap i and the nearer end.
  HOST_DEVICE int get_outer_tap_count(int i) const { return max(min(i, count - 1 - i), 0); }
};

// The part of the input that an output pixel covers.
struct Footprint {
  Jacobian jacobian;
  Point<float> extent;
  int max_tap_count;

  HOST_DEVICE Footprint(const PlaneJob& job, const SourceCoordinate& source,
                        const Jacobian& unbounded) {
    // The Jacobian diverges toward the horizon.
    const auto bounded = [](float step) { return step > -1e6F ? min(step, 1e6F) : -1e6F; };
    jacobian = {{bounded(unbounded.horizontal.x), bounded(unbounded.horizontal.y)},
                {bounded(unbounded.vertical.x), bounded(unbounded.vertical.y)}};
    extent = {max(std::abs(jacobian.horizontal.x), std::abs(jacobian.vertical.x)),
              max(std::abs(jacobian.horizontal.y), std::abs(jacobian.vertical.y))};
    // Outside the frame there is only the replicated edge, for which two taps are enough.
    const float distance_outside =
        max(job.horizontal.compute_distance_outside(source.x) - extent.x / 2,
            job.vertical.compute_distance_outside(source.y) - extent.y / 2);
    max_tap_count = distance_outside > 0 ? 2 : BoxFilterTaps::kMaxTapCount;
  }
};

}  // namespace cudavision::warp
