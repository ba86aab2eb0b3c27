#include "common/motion/detector.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/shapes.hpp"

namespace cudavision::motion {
namespace {

// The time that the samples span, and the running means' time constants. Longer values tolerate
// slower background motion, but adapt later.
constexpr uint64_t kSampleHistory = 6 * kSecond;
constexpr uint64_t kMeanTimeConstant = 3 * kSecond;
constexpr uint64_t kDistanceTimeConstant = 6 * kSecond;
// Nothing is detected until each pixel's noise has been estimated for this long.
constexpr uint64_t kWarmUpTime = 500 * kMillisecond;
constexpr int kWarmUpFrameCount = 2;
// The `sensitivity` range scales the thresholds over this many factors of two.
constexpr double kSensitivityOctaves = 2.5;

constexpr double kMaxHoleFraction = 0.002;  // of the frame area
// Measured in addition to max-blobs, because false positives are removed afterwards.
constexpr int kExtraBlobCount = 64;

void fill_polygon(const Image<uint8_t>& mask, int factor, const Polygon& polygon, uint8_t value) {
  const double center = (factor - 1) / 2.0;
  for (int y = 0; y < mask.size.height; ++y) {
    const auto get_pixel_address = [&](double x) {
      return mask.row(y) +
             static_cast<int>(clamp<double>(std::ceil((x - center) / factor), 0, mask.size.width));
    };
    const std::vector<double> crossings = polygon.find_crossings(y * factor + center);
    for (size_t i = 0; i < crossings.size(); i += 2)
      std::fill(get_pixel_address(crossings[i]), get_pixel_address(crossings[i + 1]), value);
  }
}

// Returns the weight of a new value in a running mean, where 4 * kFixedOne is 1.
int compute_learning_rate(uint64_t elapsed, uint64_t time_constant) {
  return static_cast<int>(std::lround(4.0 * kFixedOne * static_cast<double>(elapsed) /
                                      static_cast<double>(time_constant + elapsed)));
}

}  // namespace

void Detector::configure(Size frame, const Params& params) {
  const ModelSize model_size(frame, params.model_size);
  if (frame != frame_size_ || model_size != model_size_) reset();
  if (!timing_ || params.region != params_.region || params.ignore != params_.ignore) {
    const std::vector<Polygon> region = parse_polygons("region", params.region, frame);
    std::vector<uint8_t> roi_mask(model_size.size.area(), region.empty() ? 255 : 0);
    const Image<uint8_t> image{roi_mask.data(), model_size.size.width, model_size.size};
    for (const Polygon& polygon : region) fill_polygon(image, model_size.factor, polygon, 255);
    for (const Polygon& polygon : parse_polygons("ignore", params.ignore, frame))
      fill_polygon(image, model_size.factor, polygon, 0);
    model_.configure(model_size, roi_mask);
  }
  frame_size_ = frame;
  model_size_ = model_size;
  params_ = params;
}

UpdateParams Detector::compute_update_params(const Params& params, uint64_t now) {
  if (!timing_ || now < timing_->last_frame) timing_ = {now, now, now};
  const uint64_t age = now - timing_->start;
  const uint64_t elapsed = now - std::exchange(timing_->last_frame, now);
  const bool takes_sample = timing_->frame_count > 0 &&
                            now - timing_->last_sample >= min(age, kSampleHistory) / kSampleCount;
  if (takes_sample) {
    timing_->last_sample = now;
    timing_->sample_index = (timing_->sample_index + 1) % kSampleCount;
  }
  const int frame_count =
      std::exchange(timing_->frame_count, min(timing_->frame_count + 1, kWarmUpFrameCount));
  timing_->is_warming_up = frame_count < kWarmUpFrameCount || age < kWarmUpTime;
  return {.is_reset = frame_count == 0,
          .is_warming_up = timing_->is_warming_up,
          .sample_index = takes_sample ? timing_->sample_index : -1,
          .mean_rate = compute_learning_rate(elapsed, kMeanTimeConstant),
          .distance_rate =
              compute_learning_rate(elapsed, min(age + kWarmUpTime / 2, kDistanceTimeConstant)),
          .threshold_scale = static_cast<int>(
              kFixedOne * std::exp2(kSensitivityOctaves * (0.5 - params.sensitivity))),
          .now = static_cast<uint32_t>(now / kMillisecond),
          .absorb_time =
              static_cast<uint32_t>(min<uint64_t>(params.absorb_time / kMillisecond, UINT32_MAX))};
}

void Detector::run(const Frame& frame, const Params& params, uint64_t now) {
  configure(frame.size, params);
  const Frame raw_mask = model_.compare_frame(frame, compute_update_params(params, now));
  const double area = model_size_.size.area();
  hole_fill_.run(raw_mask, model_.mask(),
                 {.max_hole_area = static_cast<int>(kMaxHoleFraction * area),
                  .max_speck_area = max(static_cast<int>(std::ceil(params.min_area * area)) - 1, 0),
                  .edge_holes = false,
                  .max_blobs = params.max_blobs + kExtraBlobCount,
                  .output = MaskOutput::kMask},
                 true);
  model_.compute_cell_statistics();
}

Blob Detector::to_frame_coordinates(const Blob& blob) const {
  const int factor = model_size_.factor;
  Rect box{blob.box.x * factor, blob.box.y * factor};
  box.width = min(blob.box.width * factor, frame_size_.width - box.x);
  box.height = min(blob.box.height * factor, frame_size_.height - box.y);
  const auto scale_center = [factor](double position, int length) {
    return min((position + 0.5) * factor - 0.5, length - 1.0);
  };
  return {box, min(blob.area * factor * factor, box.width * box.height),
          scale_center(blob.centroid_x, frame_size_.width),
          scale_center(blob.centroid_y, frame_size_.height)};
}

Result Detector::get_result() {
  HoleFillResult mask_result = hole_fill_.get_result();
  const uint64_t now = timing_->last_frame;
  if (mask_result.blob_count == 0) {
    if (!timing_->is_warming_up) timing_->scene_changes.record_empty_frame(now);
    timing_->history.update({}, model_size_.size, params_.min_duration, now);
    return {};
  }
  const std::span<const CellStatistics> cell_statistics = model_.get_cell_statistics();
  const Image<const CellStatistics> cells{cell_statistics.data(), model_size_.cells.width,
                                          model_size_.cells};
  if (timing_->scene_changes.needs_model_reset(cells, now)) {
    reset();
    model_.erase_cells(std::vector<uint8_t>(cell_statistics.size(), 1));
    return {.is_reset = true};
  }

  const int unlisted = mask_result.blob_count - static_cast<int>(mask_result.blobs.size());
  int area = 0;
  for (const CellStatistics& cell : cell_statistics) area += cell.area;
  for (const Blob& blob : mask_result.blobs) area -= blob.area;
  const std::vector<uint8_t> erased = remove_false_positives(mask_result.blobs, cells);
  if (!erased.empty()) model_.erase_cells(erased);
  for (const Blob& blob : mask_result.blobs) area += blob.area;

  Result result{static_cast<double>(area) / model_size_.size.area(),
                unlisted + static_cast<int>(mask_result.blobs.size())};
  std::vector<BlobHistory::Observation> observations;
  observations.reserve(mask_result.blobs.size());
  for (const Blob& blob : mask_result.blobs)
    observations.push_back({blob.box, compute_static_fraction(blob, cells)});
  result.states =
      timing_->history.update(observations, model_size_.size, params_.min_duration, now);
  result.has_moving_object = std::ranges::any_of(
      result.states, [](BlobState state) { return state.is_persistent && !state.is_stationary; });
  mask_result.blobs.resize(min<size_t>(mask_result.blobs.size(), params_.max_blobs));
  result.states.resize(mask_result.blobs.size());
  for (const Blob& blob : mask_result.blobs) result.blobs.push_back(to_frame_coordinates(blob));
  return result;
}

}  // namespace cudavision::motion
