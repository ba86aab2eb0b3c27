#include "common/hsvhist/hsvhist.hpp"

#include <cmath>
#include <numeric>

namespace cudavision {
namespace {

double sum_counts(std::span<const uint32_t> counts) {
  return static_cast<double>(std::reduce(counts.begin(), counts.end(), uint64_t{0}));
}

}  // namespace

double Histogram::compute_colorful_fraction() const {
  return sum_counts(colorful) / max(sum_counts(counts), 1.0);
}

double Histogram::find_dominant_hue() const {
  const size_t bins = colorful.size();
  double hue = -1;
  uint32_t max_count = 0;
  for (size_t bin = 0; bin < bins; ++bin) {
    const uint32_t smoothed =
        colorful[(bin + bins - 1) % bins] + 2 * colorful[bin] + colorful[(bin + 1) % bins];
    if (smoothed > max_count) {
      max_count = smoothed;
      hue = (static_cast<double>(bin) + 0.5) * 360 / static_cast<double>(bins);
    }
  }
  return hue;
}

// cv::compareHist takes floats, which lose counts above 2^24.
double Histogram::compute_distance(std::span<const uint32_t> previous) const {
  double coefficient = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] != 0) coefficient += std::sqrt(static_cast<double>(counts[i]) * previous[i]);
  }
  const double current_total = sum_counts(counts);
  const double previous_total = sum_counts(previous);
  if (current_total == 0 || previous_total == 0) return current_total == previous_total ? 0 : 1;
  return std::sqrt(max(1 - coefficient / std::sqrt(current_total * previous_total), 0.0));
}

}  // namespace cudavision
