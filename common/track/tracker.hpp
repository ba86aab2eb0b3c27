#pragma once

#include <functional>
#include <span>
#include <vector>

#include "common/track/counting.hpp"
#include "common/track/matching.hpp"

namespace cudavision::track {

enum class Anchor { kBottom, kCenter };

// For min_age: blobs need 0.3 s, and a detector's boxes enough summed confidence.
constexpr uint64_t kAutomaticAge = UINT64_MAX;

// Times are in ns.
struct Params {
  Anchor anchor = Anchor::kBottom;
  double min_confidence = 0.6;  // to start a track
  uint64_t min_age = kAutomaticAge;
  uint64_t max_gap = 1500 * kMillisecond;
};

struct Crossing {
  unsigned line;
  uint64_t id;
  bool is_forward;
  uint32_t label = 0;
};

struct ZoneEvent {
  unsigned zone;
  uint64_t id;
  uint32_t label;
  std::optional<uint64_t> dwell_time;  // set on leaving
};

struct Track {
  KalmanFilter filter;
  uint32_t label;  // that of most of its detections
  bool is_blob;
  uint64_t first_seen, last_seen;
  uint64_t id = 0;     // from 1; 0 until it is confirmed
  int detection = -1;  // index in this frame's detections, or -1
  bool is_reported = false;
  bool is_lost = false;  // the detector's last run did not find it
  Box box{};             // to report
  double evidence = 0;   // the summed confidence
  std::vector<std::pair<uint32_t, uint64_t>> label_counts{};

  std::vector<Point2d> trail{};  // its anchor at intervals, oldest first
  uint64_t trail_time = 0;
  std::vector<LineCrossingState> lines{};
  std::vector<Crossing> unreported{};
  uint64_t zones = 0;                                        // a bit for each zone that contains it
  std::vector<std::pair<unsigned, uint64_t>> entry_times{};  // for each zone that it is counted in
};

struct Counts {
  std::vector<Crossing> crossings;          // in this frame
  std::vector<ZoneEvent> zone_events;       // likewise
  std::vector<uint64_t> forward, backward;  // for each line, since it was set
  std::vector<unsigned> occupancy;          // for each zone
};

// Assigns identities to detections, and counts them at lines and in zones. It reads no pixels, runs
// synchronously on the host and throws no Error.
class Tracker {
 public:
  // Line i keeps its totals if `keeps_totals[i]` is set.
  void set_lines(std::vector<Line> lines, const std::vector<bool>& keeps_totals);
  void set_zones(std::vector<Polygon> zones);

  // `detections` is nullopt if the detector has skipped the frame. Returns whether a line was
  // crossed or a zone was entered or left.
  bool update(std::optional<std::span<const Detection>> detections, Size frame,
              const Params& params, uint64_t now);
  // Removes all tracks and keeps the totals. Returns whether that is an event.
  bool reset();

  std::span<const Track> tracks() const { return tracks_; }
  const Counts& counts() const { return counts_; }
  std::span<const Line> lines() const { return lines_; }
  std::span<const Polygon> zones() const { return zones_; }

 private:
  Matching match_tracks(std::span<const Detection> detections, Size frame);
  void update_track(Track& track, const Detection& detection, const Params& params);
  void report_crossings(Track& track);
  void report_zones(Track& track);
  void remove_tracks(const std::function<bool(const Track&)>& has_ended);
  bool count_occupancy();

  std::vector<Line> lines_;
  std::vector<Polygon> zones_;
  std::vector<Track> tracks_;
  Counts counts_;
  bool has_frames_ = false;
  uint64_t now_ = 0, frame_interval_ = 0, last_id_ = 0;
};

}  // namespace cudavision::track
