#pragma once

#include <cstdint>
#include <span>

#include "common/algorithm.hpp"
#include "common/frame.hpp"
#include "common/shots/thumbnail.hpp"

namespace cudavision {

constexpr int kHueRange = 180;
constexpr int kSaturationRange = 256;

struct HistogramParams {
  int hue_bins = 25;
  int saturation_bins = 25;

  constexpr int cell_count() const { return hue_bins * saturation_bins; }
  bool operator==(const HistogramParams&) const = default;
};

struct Histogram {
  std::span<const uint32_t> counts;     // hue-major
  std::span<const uint32_t> colorful;   // for each hue bin
  std::span<const uint32_t> luma_sums;  // for a shots::Thumbnail

  // Returns the fraction of the counted pixels that are colorful.
  double compute_colorful_fraction() const;

  // Returns degrees, or -1 if no pixel is colorful.
  double find_dominant_hue() const;

  // Returns the Bhattacharyya distance from `previous`, which has the same bins, or 0 if both are
  // empty.
  double compute_distance(std::span<const uint32_t> previous) const;
};

// A hue-saturation histogram, equal to cv::calcHist of cv::cvtColor's 8-bit HSV.
//
// Formats: all of kFormats; high-bit-depth samples use their 8-bit values.
// Synchronization: get_result() synchronizes.
// Errors: only those of Algorithm.
class HsvHistogram : public Algorithm {
 public:
  // Pixels with an alpha of 0 are not counted, and have a luma of 0.
  virtual void run(const Frame& frame, const HistogramParams& params) = 0;

  // The spans are valid until the next run().
  virtual Histogram get_result() = 0;
};

}  // namespace cudavision
