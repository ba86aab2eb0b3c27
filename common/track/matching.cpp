#include "common/track/matching.hpp"

#include <algorithm>

#include "common/track/box_index.hpp"

namespace cudavision::track {
namespace {

constexpr int kNone = -1;
// A box is contained in another if this fraction of its area is. Over half, so it is in only one.
constexpr double kMinContainment = 0.55;
// Fragments must cover this fraction of their bounding union, which separating objects do not.
constexpr double kMinFragmentCoverage = 0.7;

// Between the centers, in units of the first box's scale.
double compute_squared_distance(const Box& box, const Box& other) {
  return (square(other.center().x - box.center().x) + square(other.center().y - box.center().y)) /
         box.area();
}

// The summed relative differences of the widths and the heights.
double compute_shape_change(const Box& a, const Box& b) {
  return std::abs(a.width() - b.width()) / (a.width() + b.width()) +
         std::abs(a.height() - b.height()) / (a.height() + b.height());
}

class Matcher {
 public:
  Matcher(std::span<const PredictedTrack> tracks, std::span<const Detection> detections, Size frame)
      : tracks_(tracks),
        detections_(detections),
        index_(detections, frame),
        owners_(detections.size(), kNone),
        measurements_(tracks.size()) {
    boxes_.reserve(tracks.size());
    for (const PredictedTrack& track : tracks) boxes_.push_back(track.filter->box());
  }

  Matching run() && {
    assign_greedy();
    split_merged_detections();
    merge_fragments();
    std::vector<bool> is_matched(owners_.size());
    for (size_t i = 0; i < owners_.size(); ++i) is_matched[i] = owners_[i] != kNone;
    return {std::move(measurements_), std::move(is_matched)};
  }

 private:
  int track_count() const { return static_cast<int>(tracks_.size()); }

  template <class Visit>
  void for_each_near(int track, double gate_radius, Visit visit) {
    index_.for_each_near(boxes_[track].inflate(gate_radius), [&](int detection) {
      const Detection& near = detections_[detection];
      const bool is_same_kind = near.is_blob == tracks_[track].is_blob &&
                                (!near.is_blob || near.label == tracks_[track].label);
      if (is_same_kind) visit(detection, near.box);
    });
  }

  // Costs are -2 log likelihood.
  double compute_box_cost(int track, const Box& measured) const {
    constexpr double kShapeVariance = 0.05;  // in box scales squared; objects change shape
    constexpr double kUnconfirmedCost = 2;   // prefers confirmed tracks
    constexpr double kShapeChangeCost = 10;  // for each unit
    const double variance = min(tracks_[track].filter->get_variance(), 1.0) + kShapeVariance;
    return 2 * std::log(variance) + compute_squared_distance(boxes_[track], measured) / variance +
           kShapeChangeCost * compute_shape_change(boxes_[track], measured) +
           (tracks_[track].is_confirmed ? 0 : kUnconfirmedCost);
  }

  // Returns nothing outside the gate. A merged blob or a fragment may have any shape.
  std::optional<double> compute_blob_cost(int track, const Box& measured,
                                          double gate_radius) const {
    constexpr double kMaxShapeChange = 0.6;
    const Box& box = boxes_[track];
    const bool is_similar = compute_squared_distance(box, measured) < square(gate_radius) &&
                            compute_shape_change(box, measured) < kMaxShapeChange;
    const bool is_contained =
        box.intersection_area(measured) > kMinContainment * min(box.area(), measured.area());
    return is_similar || is_contained ? std::optional(compute_box_cost(track, measured))
                                      : std::nullopt;
  }

  // A detector's class may flicker, so another one is a cost and not a bar.
  std::optional<double> compute_detector_cost(int track, const Detection& detection) const {
    constexpr double kOtherLabelCost = 1;
    constexpr double kZeroConfidenceCost = 10;  // so that confident detections are matched first
    constexpr double kMaxCost = 3;

    const double cost = compute_box_cost(track, detection.box) +
                        kZeroConfidenceCost * (1 - detection.confidence) +
                        (detection.label == tracks_[track].label ? 0 : kOtherLabelCost);
    return cost < kMaxCost ? std::optional(cost) : std::nullopt;
  }

  // Assigns pairs in order of cost.
  void assign_greedy() {
    constexpr double kGateDeviations = 3.5;  // standard deviations; gates out almost no true match
    constexpr double kMinGateRadius = 0.7;   // in box scales
    constexpr double kMaxGateRadius = 3;
    constexpr size_t kMaxCandidates = 4;  // for each track; bounds the time in dense clusters
    struct Pair {
      double cost;
      int track, detection;
    };
    std::vector<Pair> pairs;
    for (int track = 0; track < track_count(); ++track) {
      const Box& box = boxes_[track];
      const double gate_radius =
          clamp(kGateDeviations * std::sqrt(tracks_[track].filter->get_variance()), kMinGateRadius,
                kMaxGateRadius);
      const auto first = std::ssize(pairs);
      for_each_near(track, max(gate_radius * box.scale() - min(box.width(), box.height()) / 2, 0.0),
                    [&](int detection, const Box& measured) {
                      const std::optional cost =
                          tracks_[track].is_blob
                              ? compute_blob_cost(track, measured, gate_radius)
                              : compute_detector_cost(track, detections_[detection]);
                      if (cost) pairs.push_back({*cost, track, detection});
                    });
      if (pairs.size() <= first + kMaxCandidates) continue;
      std::ranges::nth_element(pairs.begin() + first, pairs.begin() + first + kMaxCandidates,
                               pairs.end(), {}, &Pair::cost);
      pairs.resize(first + kMaxCandidates);
    }
    std::ranges::stable_sort(pairs, {}, &Pair::cost);
    for (const auto& [cost, track, detection] : pairs) {
      if (measurements_[track] || owners_[detection] != kNone) continue;
      measurements_[track] = {detections_[detection].box, detection};
      owners_[detection] = track;
    }
  }

  // Returns the detection into which an unmatched track has merged, or kNone.
  int find_merged_detection(int track) {
    int merged_detection = kNone;
    double max_intersection = kMinContainment * boxes_[track].area();
    for_each_near(track, 0, [&](int detection, const Box& measured) {
      const int owner = owners_[detection];
      if (owner == kNone || !tracks_[owner].is_confirmed ||
          boxes_[track].intersection_area(measured) <= max_intersection)
        return;
      max_intersection = boxes_[track].intersection_area(measured);
      merged_detection = detection;
    });
    return merged_detection;
  }

  // Tracks in one detection keep their sizes. Each of its sides positions the outermost track.
  void split_merged_detections() {
    std::vector<std::pair<int, int>> members;  // (detection, track)
    std::vector<std::optional<Box>> hulls(detections_.size());
    for (int track = 0; track < track_count(); ++track) {
      const int merged_detection =
          measurements_[track] || !tracks_[track].is_confirmed || !tracks_[track].is_blob
              ? kNone
              : find_merged_detection(track);
      if (merged_detection == kNone) continue;
      if (!hulls[merged_detection])
        members.emplace_back(merged_detection, owners_[merged_detection]);
      members.emplace_back(merged_detection, track);
      hulls[merged_detection] = hulls[merged_detection]
                                    .value_or(boxes_[owners_[merged_detection]])
                                    .bounding_union(boxes_[track]);
    }
    for (const auto& [detection, track] : members) {
      const Box& measured = detections_[detection].box;
      const Box& hull = *hulls[detection];
      // If the owner alone fits better, the other tracks are occluded by it.
      if (measured.compute_iou(boxes_[owners_[detection]]) > measured.compute_iou(hull)) continue;
      const Box& box = boxes_[track];
      const auto compute_shift = [](bool is_first, double first, bool is_last, double last) {
        return is_first && is_last ? (first + last) / 2 : is_first ? first : is_last ? last : 0;
      };
      const bool left = box.left == hull.left;
      const bool top = box.top == hull.top;
      const bool right = box.right == hull.right;
      const bool bottom = box.bottom == hull.bottom;
      const Point2d center{box.center().x + compute_shift(left, measured.left - hull.left, right,
                                                          measured.right - hull.right),
                           box.center().y + compute_shift(top, measured.top - hull.top, bottom,
                                                          measured.bottom - hull.bottom)};
      measurements_[track].reset();
      if (left || top || right || bottom)
        measurements_[track] = {Box::from_center(center, box.width(), box.height()), detection};
    }
  }

  // An unmatched detection inside a track is its fragment if merging it improves the IoU.
  void merge_fragments() {
    for (int track = 0; track < track_count(); ++track) {
      std::optional<Measurement>& measurement = measurements_[track];
      if (!measurement || !tracks_[track].is_confirmed || !tracks_[track].is_blob) continue;
      const Box& box = boxes_[track];
      for_each_near(track, 0, [&](int detection, const Box& fragment) {
        if (owners_[detection] != kNone ||
            box.intersection_area(fragment) < kMinContainment * fragment.area())
          return;
        const Box merged = measurement->box.bounding_union(fragment);
        const bool is_compact =
            measurement->box.area() + fragment.area() > kMinFragmentCoverage * merged.area();
        if (!is_compact || box.compute_iou(merged) < box.compute_iou(measurement->box)) return;
        measurement->box = merged;
        owners_[detection] = track;
      });
    }
  }

  std::span<const PredictedTrack> tracks_;
  std::span<const Detection> detections_;
  std::vector<Box> boxes_;  // predicted
  BoxIndex index_;
  std::vector<int> owners_;  // for each detection
  std::vector<std::optional<Measurement>> measurements_;
};

}  // namespace

Matching match_detections(std::span<const PredictedTrack> tracks,
                          std::span<const Detection> detections, Size frame) {
  return Matcher(tracks, detections, frame).run();
}

}  // namespace cudavision::track
