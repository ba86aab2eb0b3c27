#pragma once

#include <functional>

#include "common/algorithm.hpp"
#include "common/frame.hpp"
#include "common/labels.hpp"

namespace cudavision {

enum class MeanShiftMode { kFilter, kSegment };

constexpr int kMaxSpatialRadius = 64;
constexpr int kMaxColorRadius = 442;  // the diagonal of the color cube
constexpr int kMaxPyramidLevels = 8;

struct MeanShiftParams {
  int spatial_radius = 10;
  int color_radius = 20;
  int pyramid_levels = 0;
  int max_iterations = 5;
  double epsilon = 1.0;
  MeanShiftMode mode = MeanShiftMode::kFilter;
  int min_region_area = 50;
};

// Mean shift filtering, byte-equal to cv::pyrMeanShiftFiltering, with optional segmentation.
//
// Formats: all of kFormats, filtered as 8-bit RGB; alpha is copied. `in` and `out` are distinct
// frames of one format and size.
// Synchronization: get_region_count() and get_region_ids() synchronize.
// Errors: run() throws CancelledError on the CPU if cancelled; otherwise those of Algorithm.
class MeanShift : public Algorithm {
 public:
  virtual void run(const Frame& in, const Frame& out, const MeanShiftParams& params) = 0;

  // A CPU run can take minutes, so it polls this callback, from any thread, and stops on true.
  virtual void set_cancellation_check(const std::function<bool()>&) {}

  // Returns the number of regions in the last run(), which must have used kSegment.
  virtual int get_region_count() = 0;
  // Returns those regions. They are valid until the next call or run().
  virtual ComponentIds get_region_ids() = 0;
};

}  // namespace cudavision
