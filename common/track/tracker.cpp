#include "common/track/tracker.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace cudavision::track {
namespace {

// An unmatched track is still reported for this long, so that a detector may skip frames.
constexpr uint64_t kMaxReportedGap = 250 * kMillisecond;
constexpr uint64_t kTrailInterval = 100 * kMillisecond;
constexpr size_t kTrailLength = 20;

// Converts to the pixel-center coordinates of lines and zones, so that a zone drawn to the frame's
// edge contains a box that ends there.
Point2d get_anchor(const Box& box, Anchor anchor) {
  return {box.center().x - 0.5, anchor == Anchor::kBottom ? box.bottom - 1 : box.center().y - 0.5};
}

void vote_for_label(Track& track, uint32_t label) {
  auto& counts = track.label_counts;
  const auto find = [&](uint32_t key) {
    return std::ranges::find(counts, key, &std::pair<uint32_t, uint64_t>::first);
  };
  if (find(label) == counts.end()) counts.emplace_back(label, 0);
  if (++find(label)->second > find(track.label)->second) track.label = label;
}

bool is_confirmed(const Track& track, const Detection& detection, const Params& params) {
  constexpr uint64_t kMinBlobAge = 300 * kMillisecond;
  constexpr double kMinEvidence = 0.8;  // one confident detection, or two others
  const uint64_t age = track.last_seen - track.first_seen;
  if (track.is_blob && detection.confidence < params.min_confidence) return false;
  if (params.min_age != kAutomaticAge) return age >= params.min_age;
  return track.is_blob ? age >= kMinBlobAge : track.evidence >= kMinEvidence;
}

// The filter lags, and one detection is noisy.
Box compute_mean_box(const Box& a, const Box& b) {
  return {(a.left + b.left) / 2, (a.top + b.top) / 2, (a.right + b.right) / 2,
          (a.bottom + b.bottom) / 2};
}

double compute_median(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

void Tracker::set_lines(std::vector<Line> lines, const std::vector<bool>& keeps_totals) {
  lines_ = std::move(lines);
  for (std::vector<uint64_t>* totals : {&counts_.forward, &counts_.backward}) {
    totals->resize(lines_.size());
    for (size_t line = 0; line < lines_.size(); ++line)
      (*totals)[line] *= uint64_t{keeps_totals[line]};
  }
  for (Track& track : tracks_) {
    track.lines.resize(lines_.size());
    for (size_t line = 0; line < lines_.size(); ++line) {
      if (!keeps_totals[line]) track.lines[line] = {};
    }
    std::erase_if(track.unreported, [&](const Crossing& crossing) {
      return crossing.line >= lines_.size() || !keeps_totals[crossing.line];
    });
  }
}

void Tracker::set_zones(std::vector<Polygon> zones) {
  zones_ = std::move(zones);
  counts_.occupancy.resize(zones_.size());
}

// The median error of the predictions is camera motion. It is removed, and the tracks are matched
// again. Blobs come from a fixed camera.
Matching Tracker::match_tracks(std::span<const Detection> detections, Size frame) {
  constexpr size_t kMinTrackCount = 3;
  // Part of the median is the objects' own motion, and part is in their velocities already.
  constexpr double kGain = 0.5;
  std::vector<PredictedTrack> predictions;
  predictions.reserve(tracks_.size());
  for (const Track& track : tracks_)
    predictions.push_back({&track.filter, track.label, track.id != 0, track.is_blob});
  Matching matching = match_detections(predictions, detections, frame);
  std::vector<double> errors_x;
  std::vector<double> errors_y;
  for (size_t i = 0; i < tracks_.size(); ++i) {
    const std::optional<Measurement>& measurement = matching.measurements[i];
    if (!measurement || tracks_[i].is_blob || tracks_[i].id == 0 || tracks_[i].is_lost) continue;
    errors_x.push_back(measurement->box.center().x - tracks_[i].filter.box().center().x);
    errors_y.push_back(measurement->box.center().y - tracks_[i].filter.box().center().y);
  }
  if (errors_x.size() < kMinTrackCount) return matching;
  const Point2d offset{kGain * compute_median(errors_x), kGain * compute_median(errors_y)};
  for (Track& track : tracks_) {
    if (!track.is_blob) track.filter.shift(offset);
  }
  return match_detections(predictions, detections, frame);
}

void Tracker::update_track(Track& track, const Detection& detection, const Params& params) {
  const Box box = track.filter.box();
  const Point2d anchor = get_anchor(box, params.anchor);
  track.last_seen = now_;
  if (!track.is_blob) track.box = compute_mean_box(box, detection.box);
  track.evidence += detection.confidence;
  vote_for_label(track, detection.label);
  track.lines.resize(lines_.size());
  for (unsigned line = 0; line < lines_.size(); ++line) {
    LineCrossingState& state = track.lines[line];
    if (const auto is_forward =
            track.is_blob
                ? state.update_crossing(lines_[line], anchor, box.scale())
                : state.update_debounced_crossing(lines_[line], anchor, box.scale(), now_))
      track.unreported.push_back({line, 0, *is_forward});
  }
  const uint64_t was_inside = std::exchange(track.zones, 0);
  for (size_t zone = 0; zone < zones_.size(); ++zone)
    track.zones |=
        uint64_t{is_in_zone(zones_[zone], anchor, box.scale(), (was_inside >> zone & 1) != 0)}
        << zone;
  if (track.trail.empty() || now_ - track.trail_time >= kTrailInterval) {
    if (track.trail.size() == kTrailLength) track.trail.erase(track.trail.begin());
    track.trail.push_back(anchor);
    track.trail_time = now_;
  }

  if (track.id == 0 && is_confirmed(track, detection, params)) track.id = ++last_id_;
  if (track.id == 0) return;
  report_crossings(track);
  report_zones(track);
}

void Tracker::report_crossings(Track& track) {
  for (const Crossing& crossing : std::exchange(track.unreported, {})) {
    counts_.crossings.push_back({crossing.line, track.id, crossing.is_forward, track.label});
    ++(crossing.is_forward ? counts_.forward : counts_.backward)[crossing.line];
  }
}

void Tracker::report_zones(Track& track) {
  uint64_t entered = track.zones;
  std::erase_if(track.entry_times, [&](const auto& entry) {
    const auto [zone, time] = entry;
    entered &= ~(uint64_t{1} << zone);
    if ((track.zones >> zone & 1) != 0) return false;
    counts_.zone_events.push_back({zone, track.id, track.label, track.last_seen - time});
    return true;
  });
  for (; entered != 0; entered &= entered - 1) {
    const unsigned zone = std::countr_zero(entered);
    track.entry_times.emplace_back(zone, now_);
    counts_.zone_events.push_back({zone, track.id, track.label});
  }
}

void Tracker::remove_tracks(const std::function<bool(const Track&)>& has_ended) {
  for (Track& track : tracks_) {
    if (track.id == 0 || !has_ended(track)) continue;
    for (unsigned line = 0; line < track.lines.size(); ++line) {
      if (const auto is_forward = track.lines[line].finish(lines_[line]))
        track.unreported.push_back({line, 0, *is_forward});
    }
    report_crossings(track);
    track.zones = 0;
    report_zones(track);
  }
  std::erase_if(tracks_, has_ended);
}

// Returns whether this frame has an event.
bool Tracker::count_occupancy() {
  std::vector<unsigned> occupancy(zones_.size());
  for (const Track& track : tracks_) {
    for (size_t zone = 0; zone < zones_.size() && track.id != 0; ++zone)
      occupancy[zone] += track.zones >> zone & 1;
  }
  return std::exchange(counts_.occupancy, occupancy) != occupancy || !counts_.crossings.empty() ||
         !counts_.zone_events.empty();
}

bool Tracker::update(std::optional<std::span<const Detection>> detections, Size frame,
                     const Params& params, uint64_t now) {
  // A time-lapse has steady intervals above max_gap, and a recording that has paused does not.
  constexpr uint64_t kMaxIntervalGrowth = 4;
  counts_.crossings.clear();
  counts_.zone_events.clear();
  const uint64_t interval = now - min(now, now_);
  const bool has_paused = frame_interval_ > 0 && interval > params.max_gap &&
                          interval / kMaxIntervalGrowth > frame_interval_;
  if (now < now_ || has_paused) remove_tracks([](const Track&) { return true; });
  frame_interval_ = has_frames_ ? interval : 0;
  has_frames_ = true;
  now_ = now;

  for (Track& track : tracks_) track.filter.predict(static_cast<double>(interval) / kSecond);
  const std::span found = detections.value_or(std::span<const Detection>());
  const Matching matching = match_tracks(found, frame);
  for (size_t i = 0; i < tracks_.size(); ++i) {
    const std::optional<Measurement>& measurement = matching.measurements[i];
    tracks_[i].detection = measurement ? measurement->detection : -1;
    if (measurement)
      tracks_[i].filter.correct(measurement->box, found[measurement->detection].confidence);
  }
  for (int i = 0; i < std::ssize(found); ++i) {
    // A blob gains confidence with age, and its first crossings must not be lost.
    if (!matching.is_matched[i] &&
        (found[i].is_blob || found[i].confidence >= params.min_confidence))
      tracks_.push_back({KalmanFilter(found[i]), found[i].label, found[i].is_blob, now, now, 0, i});
  }

  for (Track& track : tracks_) {
    track.box = track.filter.box();
    if (track.detection >= 0) update_track(track, found[track.detection], params);
    if (detections) track.is_lost = track.detection < 0;
    track.is_reported = track.id != 0 && now - track.last_seen <= kMaxReportedGap &&
                        (track.is_blob || !track.is_lost);
  }
  // Remove tracks that have left the frame, so that they do not match the next object to enter.
  const Box frame_box = Box::from_rect({0, 0, frame.width, frame.height});
  remove_tracks([&](const Track& track) {
    return track.detection < 0 && (now - track.last_seen > params.max_gap ||
                                   frame_box.intersection_area(track.box) < track.box.area() / 4);
  });
  return count_occupancy();
}

bool Tracker::reset() {
  counts_.crossings.clear();
  counts_.zone_events.clear();
  remove_tracks([](const Track&) { return true; });
  return count_occupancy();
}

}  // namespace cudavision::track
