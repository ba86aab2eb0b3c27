#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/track/kalman_filter.hpp"

namespace cudavision::track {

struct PredictedTrack {
  const KalmanFilter* filter;
  uint32_t label;
  bool is_confirmed, is_blob;
};

// A track's box as measured in this frame.
struct Measurement {
  Box box;
  int detection;
};

struct Matching {
  std::vector<std::optional<Measurement>> measurements;  // for each track
  std::vector<bool> is_matched;                          // for each detection
};

// Assigns detections to tracks. One blob may contain several merged tracks, and several may be
// fragments of one track.
Matching match_detections(std::span<const PredictedTrack> tracks,
                          std::span<const Detection> detections, Size frame);

}  // namespace cudavision::track
