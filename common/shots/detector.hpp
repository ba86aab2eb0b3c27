#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "common/shots/thumbnail.hpp"

namespace cudavision::shots {

constexpr double kDefaultThreshold = 0.35;

enum class Transition { kCut, kFade, kDissolve };

// The detector's input for one frame. Times are in ns.
struct FrameFeatures {
  Thumbnail thumbnail;
  uint64_t time;         // increases from frame to frame
  uint64_t stream_time;  // only copied to ShotBoundaryScore::start
  double color_change;   // histogram distance from the previous frame, 0 to 1
  bool is_colorful;      // true if most pixels are
};

struct ShotBoundaryScore {
  double score = 0;  // 0 to 1; a score above the threshold starts a shot
  Transition transition = Transition::kCut;
  uint64_t start = 0;  // stream time of the transition's first frame
};

// Detects shot boundaries causally: it decides on each frame without later ones.
// docs/cudahsvhist.md describes the method. It runs on the host, is synchronous and throws no
// Error.
class Detector {
 public:
  ShotBoundaryScore update(const FrameFeatures& features, double threshold);

 private:
  struct HistoryEntry : FrameFeatures {
    double dissimilarity = 0;  // from the previous frame; 0 at the start of a shot
  };
  // A run of blank frames, and the low-contrast frames that follow it.
  struct BlankInterval {
    uint64_t stream_time;  // of the first frame
    double contrast;       // at its last increase
    uint64_t last_increase_time;
  };
  struct Dissolve {
    ShotBoundaryScore boundary;
    HistoryEntry from;
  };

  ShotBoundaryScore score_cut(const HistoryEntry& entry) const;
  // Returns nullopt while the fade-in is in progress.
  std::optional<ShotBoundaryScore> score_fade_in(const FrameFeatures& features);
  ShotBoundaryScore score_dissolve(const FrameFeatures& features, double threshold);
  std::optional<Dissolve> find_dissolve(const FrameFeatures& features) const;
  bool is_still_dissolving(const FrameFeatures& features, const HistoryEntry& from) const;
  const HistoryEntry& find_history_entry(uint64_t time) const;
  void append_history(const HistoryEntry& entry);

  std::deque<HistoryEntry> history_;  // oldest first, without blank or repeated frames
  uint64_t shot_start_ = 0;
  bool has_just_cut_ = false;
  std::optional<BlankInterval> blank_interval_;
  std::optional<Dissolve> dissolve_;  // in progress
};

}  // namespace cudavision::shots
