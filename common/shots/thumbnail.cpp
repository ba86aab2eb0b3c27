#include "common/shots/thumbnail.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace cudavision::shots {
namespace {

constexpr int kBlockSide = 8;    // in cells
constexpr int kSearchRange = 5;  // in cells; the largest motion between frames
constexpr int kBlockArea = kBlockSide * kBlockSide;

// A strip one block wide, in which any eight consecutive rows form a contiguous block.
template <int kHeight>
struct Strip {
  std::array<int16_t, size_t{kBlockSide} * kHeight> values;

  Strip(const Thumbnail& thumbnail, int x, int y, int height) {
    for (int row = 0; row < height; ++row)
      std::memcpy(&values[row * kBlockSide], &thumbnail.values()[(y + row) * kColumns + x],
                  kBlockSide * sizeof(int16_t));
  }
};

struct Moments {
  float variance, covariance;
};

// Returns the variance of `other` and its covariance with `block`.
Moments compute_moments(const int16_t* block, int block_sum, const int16_t* other) {
  int16_t sum = 0;
  int squares = 0;
  int products = 0;
  for (int i = 0; i < kBlockArea; ++i) {
    sum = static_cast<int16_t>(sum + other[i]);
    squares += other[i] * other[i];
    products += block[i] * other[i];
  }
  constexpr float kScale = 1.0F / (kBlockArea * kBlockArea);
  return {static_cast<float>(kBlockArea * squares - sum * sum) * kScale,
          static_cast<float>(kBlockArea * products - sum * block_sum) * kScale};
}

struct Match {
  float correlation, weight;
};

// Returns the best correlation of the block at (x, y) with a block of `previous`: at the same
// position or, if `is_searching`, within kSearchRange.
Match match_block(const Thumbnail& current, const Thumbnail& previous, Rect area, int x, int y,
                  bool is_searching) {
  constexpr float kNoise = 4.5F;      // added to every moment, so that flat blocks match
  constexpr float kFullContrast = 6;  // luma deviation at which a block has full weight
  constexpr float kEarlyExitCorrelation = 0.93F;  // a better match would change no decision

  const Strip<kBlockSide> block(current, x, y, kBlockSide);
  int block_sum = 0;
  for (const int16_t value : block.values) block_sum += value;
  const auto compute_moments_with = [&](const int16_t* other) {
    return compute_moments(block.values.data(), block_sum, other);
  };
  const float variance = compute_moments_with(block.values.data()).variance;
  const auto correlation = [&](Moments other) {
    return (other.covariance + kNoise) / std::sqrt((variance + kNoise) * (other.variance + kNoise));
  };
  const Moments zero_shift =
      compute_moments_with(Strip<kBlockSide>(previous, x, y, kBlockSide).values.data());
  float best = correlation(zero_shift);
  const int top = max(y - kSearchRange, area.y);
  const int shift_count = min(y + kSearchRange, area.y + area.height - kBlockSide) - top + 1;
  for (int step = 0; is_searching && step <= 2 * kSearchRange && best < kEarlyExitCorrelation;
       ++step) {
    const int left = x + (step % 2 == 0 ? step / 2 : -(step + 1) / 2);
    if (left < area.x || left + kBlockSide > area.x + area.width) continue;
    const Strip<kBlockSide + 2 * kSearchRange> strip(previous, left, top,
                                                     shift_count + kBlockSide - 1);
    for (int shift = 0; shift < shift_count; ++shift)
      best = max(best, correlation(compute_moments_with(&strip.values[shift * kBlockSide])));
  }
  return {best, min(std::sqrt(max(variance, zero_shift.variance)), kFullContrast)};
}

double compute_mismatch(const Thumbnail& current, const Thumbnail& previous, bool is_searching) {
  // Exclude black bars common to both frames, which would match in any two shots.
  const int left = min(current.content().x, previous.content().x);
  const int top = min(current.content().y, previous.content().y);
  const Rect area{left, top, kColumns - 2 * left, kRows - 2 * top};
  const int column_count = divide_up(area.width, kBlockSide);
  const int row_count = divide_up(area.height, kBlockSide);
  double matched = 0;
  double weights = 0;
  for (int row = 0; row < row_count; ++row) {
    for (int column = 0; column < column_count; ++column) {
      const auto [correlation, weight] = match_block(
          current, previous, area, left + column * (area.width - kBlockSide) / (column_count - 1),
          top + row * (area.height - kBlockSide) / (row_count - 1), is_searching);
      matched += correlation * weight;
      weights += weight;
    }
  }
  return weights > 0 ? clamp(1 - matched / weights, 0.0, 1.0) : 0;
}

int dot_differences(const Thumbnail& origin, const Thumbnail& a, const Thumbnail& b) {
  int sum = 0;
  for (int i = 0; i < kCells; ++i) {
    sum += static_cast<int16_t>(a.values()[i] - origin.values()[i]) *
           static_cast<int16_t>(b.values()[i] - origin.values()[i]);
  }
  return sum;
}

}  // namespace

Thumbnail::Thumbnail(std::span<const uint32_t> sums, const Frame& frame) {
  const bool yuv = is_yuv(frame.format.layout);
  const auto black = static_cast<float>(yuv ? frame.colorimetry.matrix.black() : 0);
  const float gain =
      255 / (static_cast<float>(yuv ? frame.colorimetry.matrix.white() : 255) - black);
  const auto count_pixels = [](int cell, int cells, int length) {
    return get_cell_edge(cell + 1, cells, length) - get_cell_edge(cell, cells, length);
  };
  std::array<float, kColumns> column_weights{};
  for (int x = 0; x < kColumns; ++x)
    column_weights[x] =
        gain / static_cast<float>(max(count_pixels(x, kColumns, frame.size.width), 1));
  for (int y = 0; y < kRows; ++y) {
    int16_t* row = &values_[y * kColumns];
    const int height = count_pixels(y, kRows, frame.size.height);
    if (height == 0) {
      std::copy_n(row - kColumns, kColumns, row);
      continue;
    }
    const float row_weight = 1 / static_cast<float>(height);
    for (int x = 0; x < kColumns; ++x) {
      const auto sum = static_cast<float>(static_cast<int>(sums[y * kColumns + x]));
      row[x] = clamp<int16_t>(
          static_cast<int16_t>(sum * column_weights[x] * row_weight + (0.5F - black * gain)), 0,
          255);
    }
    for (int x = 1; frame.size.width < kColumns && x < kColumns; ++x) {
      if (count_pixels(x, kColumns, frame.size.width) == 0) row[x] = row[x - 1];
    }
  }
  find_content();
}

void Thumbnail::find_content() {
  std::array<int16_t, kColumns> column_peaks{};
  std::array<int16_t, kRows> row_peaks{};
  for (int y = 0; y < kRows; ++y) {
    int16_t peak = 0;
    for (int x = 0; x < kColumns; ++x) {
      column_peaks[x] = max(column_peaks[x], values_[y * kColumns + x]);
      peak = max(peak, values_[y * kColumns + x]);
    }
    row_peaks[y] = peak;
  }
  // Bars are symmetric. The partly covered cell at a bar's edge counts as part of it.
  const auto measure_bar = [](const auto& peaks) {
    constexpr int kBlack = 4;  // 8-bit luma; allows for codec noise in a bar

    const int length = static_cast<int>(peaks.size());
    int cells = 0;
    while (cells < length * 3 / 8 && max(peaks[cells], peaks[length - 1 - cells]) <= kBlack)
      ++cells;
    return cells > 0 ? cells + 1 : 0;
  };
  const int left = measure_bar(column_peaks);
  const int top = measure_bar(row_peaks);
  content_ = {left, top, kColumns - 2 * left, kRows - 2 * top};

  int sum = 0;
  int squares = 0;
  for (int y = top; y < kRows - top; ++y) {
    for (int i = y * kColumns + left; i < (y + 1) * kColumns - left; ++i) {
      sum += values_[i];
      squares += values_[i] * values_[i];
    }
  }
  const double count = content_.width * content_.height;
  mean_ = sum / count;
  deviation_ = std::sqrt(max(squares / count - mean_ * mean_, 0.0));
}

double estimate_changed_fraction(const Thumbnail& a, const Thumbnail& b) {
  constexpr int kSampledRows = 4;
  const Rect area = a.content();
  int changed = 0;
  for (int row = 0; row < kSampledRows; ++row) {
    const int first = (area.y + (2 * row + 1) * area.height / (2 * kSampledRows)) * kColumns;
    for (int i = first; i < first + kColumns; ++i)
      changed += int{std::abs(a.values()[i] - b.values()[i]) > 2};
  }
  return static_cast<double>(changed) / (kSampledRows * area.width);
}

double compute_squared_distance(const Thumbnail& a, const Thumbnail& b) {
  return static_cast<double>(dot_differences(a, b, b)) / kCells;
}

double compute_blend_factor(const Thumbnail& from, const Thumbnail& intermediate,
                            const Thumbnail& to) {
  return static_cast<double>(dot_differences(from, intermediate, to)) /
         static_cast<double>(max(dot_differences(from, to, to), 1));
}

double compute_dissimilarity(const Thumbnail& current, const Thumbnail& previous) {
  // Below this the search would change no decision, which holds for most frames.
  constexpr double kMinSearchMismatch = 0.1;
  const double zero_shift = compute_mismatch(current, previous, false);
  return zero_shift < kMinSearchMismatch ? zero_shift : compute_mismatch(current, previous, true);
}

}  // namespace cudavision::shots
