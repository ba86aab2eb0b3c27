#pragma once

#include <bit>

#include "common/motion/illumination.hpp"

// Per-pixel arithmetic of the background model. It is branch-free, so that loops over it vectorize.
namespace cudavision::motion {

constexpr int abs(int value) { return value < 0 ? -value : value; }

// The range of frame pixels, or chroma samples, that one model pixel averages along an axis.
struct SourceRange {
  int begin, end;

  constexpr SourceRange(int pixel, int factor, int plane_length, int shift)
      : begin(pixel * factor >> shift),
        end(((min((pixel + 1) * factor, plane_length) - 1) >> shift) + 1) {}
  constexpr int count() const { return end - begin; }
};

// Float division is identical on both back ends, and faster than integer division.
constexpr int compute_rounded_mean(int sum, int count) {
  return (static_cast<int>(static_cast<float>(2 * sum) / static_cast<float>(count)) + 1) >> 1;
}

// Converts the 8-bit means of a frame's components to a model color.
class ColorConverter {
 public:
  constexpr explicit ColorConverter(const Frame& frame) {
    if (is_yuv(frame.format.layout)) {
      const YuvMatrix& matrix = frame.colorimetry.matrix;
      const int gain = 255 * kFixedOne / (matrix.white() - matrix.black());
      rows_ = {{{gain, 0, 0, -gain * matrix.black()}, {0, kFixedOne, 0, 0}, {0, 0, kFixedOne, 0}}};
    } else if (!is_rgb(frame.format.layout)) {
      rows_ = {{{kFixedOne, 0, 0, 0}, {0, 0, 0, 128 * kFixedOne}, {0, 0, 0, 128 * kFixedOne}}};
    }
  }

  constexpr uint32_t convert(int first, int second, int third) const {
    const auto apply_row = [=](const std::array<int, 4>& row) {
      return saturate_byte(
          (row[0] * first + row[1] * second + row[2] * third + row[3] + kFixedOne / 2) >> 10);
    };
    return pack_color({apply_row(rows_[0]), apply_row(rows_[1]), apply_row(rows_[2])});
  }

 private:
  // From RGB, by BT.601, with chroma in limited range.
  std::array<std::array<int, 4>, 3> rows_{
      {{306, 601, 117, 0}, {-152, -298, 450, 128 * kFixedOne}, {450, -377, -73, 128 * kFixedOne}}};
};

// Returns |dY| + 1.5 (|dU| + |dV|).
HOST_DEVICE int compute_distance(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  return static_cast<int>(__dp4a(__vabsdiffu4(a, b), 0x030302U, 0U) >> 1);
#else
  const auto difference = [=](int i) { return abs(get_byte(a, i) - get_byte(b, i)); };
  return difference(0) + (3 * (difference(1) + difference(2)) >> 1);
#endif
}

// Returns a pixel's foreground vote: 1 above 0.75 of its threshold, 2 above 1.25, else 0.
constexpr int compute_vote(int distance, int mean, int mean_distance, int gain,
                           int threshold_scale) {
  constexpr int kMinThreshold = 18;     // in distance units; above sensor and codec noise
  constexpr int kThresholdMargin = 14;  // added to 2.5 times the mean distance
  // In 256ths. A gain amplifies noise, and its error grows with its distance from 1.
  const int min_threshold = kMinThreshold * max(gain, kFixedOne) >> 2;
  const int gain_error_margin = mean * abs(gain - kFixedOne) >> 5;
  const int threshold =
      (max(min_threshold, (kThresholdMargin << 8) + 5 * mean_distance / 2) * threshold_scale >>
       10) +
      gain_error_margin;
  const int scaled_distance = 4 * distance << 8;
  return int{scaled_distance > 3 * threshold} + int{scaled_distance > 5 * threshold};
}

// A pixel is foreground if the weighted votes within this radius total at least kMinVotes.
constexpr int kVoteRadius = 2;
constexpr int kMinVotes = 71;  // of 162; more removes noise, but also thin objects
constexpr int sum_weighted_votes(int far_left, int left, int center, int right, int far_right) {
  return far_left + 2 * left + 3 * center + 2 * right + far_right;
}

// In model pixels. The background is not updated this close to a blob along a row or column.
constexpr int kDilationRadius = 2;

// In distance units. A larger change of color restarts a pixel's static time.
constexpr int kMinColorChange = 16;

// A pixel's state other than its samples.
struct PixelState {
  uint32_t mean, mean_distance;  // running means of luma and sample distance, in 256ths
  uint32_t last_background_time;
  uint32_t last_change_time, last_change_color;

  // `color` is the previous frame's, after gain. Returns whether it may replace a sample.
  HOST_DEVICE bool update_background(uint32_t color, bool is_in_dilated_mask,
                                     const UpdateParams& update) {
    constexpr int kMaxSpread = 40;  // bounds the effect of an undetected object
    const bool has_changed = compute_distance(color, last_change_color) > kMinColorChange;
    last_change_time = has_changed ? update.now : last_change_time;
    last_change_color = has_changed ? color : last_change_color;
    last_background_time = is_in_dilated_mask ? last_background_time : update.now;
    const bool is_absorbed = update.now - last_background_time > update.absorb_time;
    const auto move_toward = [](uint32_t from, int value_8bit, int rate) {
      return from + (((value_8bit << 8) - static_cast<int>(from)) * rate >> 12);
    };
    mean = move_toward(mean, get_byte(color, 0),
                       is_absorbed          ? kFixedOne
                       : is_in_dilated_mask ? 0
                                            : update.mean_rate);
    mean_distance = move_toward(mean_distance, min(get_byte(color, 3), kMaxSpread),
                                is_in_dilated_mask ? 0 : update.distance_rate);
    return is_absorbed || !is_in_dilated_mask;
  }
};

constexpr int round_mean(uint32_t mean) { return static_cast<int>((mean + 128) >> 8); }

constexpr uint32_t apply_gain_to_mean(uint32_t mean, int factor) {
  constexpr int kZero = kLumaOffset << 8;
  return clamp(((static_cast<int>(mean) + kZero) * factor >> 10) - kZero, 0, 255 << 8);
}

// In model pixels: the largest camera jitter that is compensated, and the background's margin.
constexpr int kMaxShift = 4;

// The model's planes in a back end's memory. All have one pitch, and are indexed by frame position.
struct ModelPlanes {
  static constexpr int kWordsPerPixel = kSampleCount + 7;
  static constexpr int kBytesPerPixel = 4;

  Size size;
  int pitch;
  int shift;  // index offset from a frame pixel to its background
  uint32_t* words;
  uint8_t* bytes;

  constexpr ModelPlanes(Size size, uint32_t* words = nullptr, uint8_t* bytes = nullptr,
                        int shift = 0)
      : size(size),
        pitch(round_up(size.width + 2 * kMaxShift, 32)),
        shift(shift),
        words(words),
        bytes(bytes) {}
  constexpr ptrdiff_t plane_length() const {
    return static_cast<ptrdiff_t>(pitch) * (size.height + 2 * kMaxShift + 1);
  }

  // The frame's colors. compare_pixel() applies the gain and stores the distance in the high byte.
  constexpr uint32_t* colors() const { return words; }
  constexpr uint32_t* gains() const { return words + plane_length(); }

  constexpr uint32_t* get_background_plane(int plane_index) const {
    return words + (2 + plane_index) * plane_length() + ((kMaxShift + 1) * pitch + shift);
  }
  constexpr uint32_t* means() const { return get_background_plane(0); }
  constexpr uint32_t* mean_distances() const { return get_background_plane(1); }
  constexpr uint32_t* last_background_time() const { return get_background_plane(2); }
  constexpr uint32_t* last_change_time() const { return get_background_plane(3); }
  constexpr uint32_t* last_change_color() const { return get_background_plane(4); }
  constexpr uint32_t* samples(int sample_index) const {
    return get_background_plane(5 + sample_index);
  }

  constexpr PixelState load(ptrdiff_t index) const {
    return {means()[index], mean_distances()[index], last_background_time()[index],
            last_change_time()[index], last_change_color()[index]};
  }
  constexpr void store(ptrdiff_t index, const PixelState& pixel_state) const {
    means()[index] = pixel_state.mean;
    mean_distances()[index] = pixel_state.mean_distance;
    last_background_time()[index] = pixel_state.last_background_time;
    last_change_time()[index] = pixel_state.last_change_time;
    last_change_color()[index] = pixel_state.last_change_color;
  }

  constexpr Image<uint8_t> roi_mask() const { return {bytes, pitch, size}; }
  constexpr Image<uint8_t> votes() const { return {bytes + plane_length(), pitch, size}; }
  constexpr Image<uint8_t> raw_mask() const { return {bytes + 2 * plane_length(), pitch, size}; }
  constexpr Image<uint8_t> mask() const { return {bytes + 3 * plane_length(), pitch, size}; }
};

// Initializes a pixel's state and samples from its color. An edge pixel also initializes the
// margin, with a mean distance that suppresses detection until it is learned. `planes.shift` must
// be 0.
HOST_DEVICE void initialize_pixel(const ModelPlanes& planes, int x, int y,
                                  const UpdateParams& update) {
  const uint32_t color = planes.colors()[y * planes.pitch + x];
  const auto get_margin = [](int index, int edge) { return index == edge ? kMaxShift : 0; };
  for (int dy = -get_margin(y, 0); dy <= get_margin(y, planes.size.height - 1); ++dy) {
    for (int dx = -get_margin(x, 0); dx <= get_margin(x, planes.size.width - 1); ++dx) {
      const int index = (y + dy) * planes.pitch + x + dx;
      const uint32_t mean_distance = dx == 0 && dy == 0 ? 2 : 255;
      planes.store(index, {(color & 0xff) << 8, mean_distance << 8, update.now, update.now, color});
      for (int sample_index = 0; sample_index < kSampleCount; ++sample_index)
        planes.samples(sample_index)[index] = color;
    }
  }
}

// The residual offset between frame and background along one axis, in 16ths of a pixel.
struct SubpixelOffset {
  static constexpr int kHalfPixel = 8;

  int neighbor_offset;  // index offset of the neighbor in that direction
  int weight;
};
using SubpixelOffsets = std::array<SubpixelOffset, 2>;

// Computes a pixel's vote. A large new object biases `local_gain` around it, so `median_gain` is
// used where it fits better.
HOST_DEVICE void compare_pixel(const ModelPlanes& planes, ptrdiff_t index, int local_gain,
                               int median_gain, const SubpixelOffsets& subpixel_offsets,
                               int threshold_scale) {
  const PixelState pixel_state = planes.load(index);
  const auto compute_residual = [&](int gain) {
    return abs((get_byte(planes.colors()[index], 0) + kLumaOffset) * gain -
               (round_mean(pixel_state.mean) + kLumaOffset) * kFixedOne);
  };
  const int gain = compute_residual(median_gain) + 2 * kFixedOne < compute_residual(local_gain)
                       ? median_gain
                       : local_gain;
  const uint32_t color = apply_gain(planes.colors()[index], gain);
  // Use the second nearest sample, so that a single outlier does not match.
  int nearest = 255;
  int second = 255;
  UNROLL
  for (int sample_index = 0; sample_index < kSampleCount; ++sample_index) {
    const int difference = compute_distance(color, planes.samples(sample_index)[index]);
    second = min(second, max(nearest, difference));
    nearest = min(nearest, difference);
  }
  planes.gains()[index] = gain;
  planes.colors()[index] = color | static_cast<uint32_t>(second) << 24;
  // A subpixel offset blends part of a neighbor into the pixel.
  const auto compute_tolerance = [&](const SubpixelOffset& subpixel_offset) {
    return compute_distance(planes.samples(0)[index + subpixel_offset.neighbor_offset],
                            planes.samples(0)[index]) *
           subpixel_offset.weight;
  };
  const int subpixel_tolerance =
      (compute_tolerance(subpixel_offsets[0]) + compute_tolerance(subpixel_offsets[1])) /
      (2 * SubpixelOffset::kHalfPixel);
  planes.votes().data[index] =
      compute_vote(second - subpixel_tolerance, round_mean(pixel_state.mean),
                   static_cast<int>(pixel_state.mean_distance), gain, threshold_scale);
}

// Returns 256 log2(value) plus a constant, with an error of at most 3.
constexpr int approximate_log2(int value) {
  const int estimate = static_cast<int>(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 15);
  return estimate + ((estimate & 255) * (256 - (estimate & 255)) * 89 >> 16);
}

// Accumulates foreground pixels' contributions to a cell's CellStatistics.
struct CellStatisticsAccumulator {
  // In 8-bit luma. A cell with less contrast does not change when the camera moves.
  static constexpr int kMinTextureContrast = 40;

  int static_pixel_count = 0, texture_residual = 0, frame_edge = 0, background_edge = 0;

  CellStatisticsAccumulator() = default;
  HOST_DEVICE CellStatisticsAccumulator(const ModelPlanes& planes, int x, int y, uint32_t now) {
    constexpr int kNeighborDistance = 2;
    constexpr int kMinEdge = 5;  // the typical contrast of noise
    struct PixelSample {
      uint32_t color, background;
      int log_frame, log_background;
    };
    const auto load_pixel_sample = [&](int index) {
      const uint32_t color = planes.colors()[index];
      const int mean = round_mean(planes.means()[index]);
      return PixelSample{color, (planes.samples(0)[index] & ~0xffU) | mean,
                         approximate_log2(get_byte(color, 0) + kLumaOffset),
                         approximate_log2(mean + kLumaOffset)};
    };
    const PixelSample center = load_pixel_sample(y * planes.pitch + x);
    const PixelState pixel_state = planes.load(y * planes.pitch + x);
    static_pixel_count =
        int{now - pixel_state.last_change_time >= kStaticTimeMs &&
            compute_distance(center.color, pixel_state.last_change_color) <= kMinColorChange};
    UNROLL
    for (int side = 0; side < 4; ++side) {
      const int offset = side % 2 == 0 ? -kNeighborDistance : kNeighborDistance;
      const int index =
          clamp(y + (side < 2 ? offset : 0), 0, planes.size.height - 1) * planes.pitch +
          clamp(x + (side < 2 ? 0 : offset), 0, planes.size.width - 1);
      const PixelSample other = load_pixel_sample(index);
      // Illumination and tone curves scale a log gradient by 3/8 to 7/2; count only the excess.
      const int background_gradient = other.log_background - center.log_background;
      const int frame_gradient = other.log_frame - center.log_frame;
      const int weak = background_gradient * 3 / 8;
      const int strong = background_gradient * 7 / 2;
      texture_residual += min(
          abs(frame_gradient - clamp(frame_gradient, min(weak, strong), max(weak, strong))), 255);
      if (planes.mask().data[index] != 0 || planes.roi_mask().data[index] == 0) continue;
      frame_edge += clamp(compute_distance(center.color, other.color), kMinEdge, 255);
      background_edge +=
          clamp(compute_distance(center.background, other.background), kMinEdge, 255);
    }
  }

  constexpr void add(const CellStatisticsAccumulator& other) {
    static_pixel_count += other.static_pixel_count;
    texture_residual += other.texture_residual;
    frame_edge += other.frame_edge;
    background_edge += other.background_edge;
  }

  // `contrast` is the range of the cell's background luma, in 256ths.
  constexpr CellStatistics to_statistics(int area, int contrast) const {
    return {static_cast<uint8_t>(area),          static_cast<uint8_t>(static_pixel_count),
            contrast > kMinTextureContrast << 8, static_cast<uint16_t>(texture_residual),
            static_cast<uint16_t>(frame_edge),   static_cast<uint16_t>(background_edge)};
  }
};

}  // namespace cudavision::motion
