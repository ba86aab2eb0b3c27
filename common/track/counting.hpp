#pragma once

#include <optional>

#include "common/shapes.hpp"

// Tests one track against one line or zone. The hysteresis band is half of `scale`, the track's
// size.
namespace cudavision::track {

class LineCrossingState {
 public:
  // If this position completes a crossing, returns whether it was forward.
  std::optional<bool> update_crossing(const Line& line, Point2d anchor, double scale);

  // For a detector's noisier boxes. Even the first crossing must pass a margin or last a second.
  // `now` is in ns.
  std::optional<bool> update_debounced_crossing(const Line& line, Point2d anchor, double scale,
                                                uint64_t now);
  // Returns a crossing that had not completed when the track was last seen.
  std::optional<bool> finish(const Line& line);

 private:
  std::optional<bool> cross(const Line& line, Point2d anchor);

  int side_ = 0;                          // 1 on the forward side, -1 on the other
  Point2d last_on_side_{};                // the last anchor on that side
  bool is_in_hysteresis_band_ = false;    // since the last crossing
  std::optional<uint64_t> pending_time_;  // since which it has been on the other side
  Point2d pending_anchor_{};
};

// Returns whether the track is in the zone. To leave, it must be outside the hysteresis band.
bool is_in_zone(const Polygon& zone, Point2d anchor, double scale, bool was_inside);

}  // namespace cudavision::track
