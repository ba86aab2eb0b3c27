#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/motion/model.hpp"
#include "common/track/box.hpp"

namespace cudavision::motion {

struct BlobState {
  bool is_persistent = false;  // has lasted for the minimum duration
  bool is_stationary = false;

  bool operator==(const BlobState&) const = default;
};

// Links each frame's blobs to the previous ones, to tell objects from rain, insects and overlays.
// Unlike track::Tracker, it gives no identities, and its gate is too tight for chance matches.
// Coordinates are model pixels, and times are in ns.
class BlobHistory {
 public:
  struct Observation {
    Rect box;
    double static_fraction;  // of its pixels
  };

  // Returns each blob's state. Call it for every frame.
  std::vector<BlobState> update(std::span<const Observation> blobs, Size frame,
                                uint64_t min_duration, uint64_t now);

 private:
  struct Entry {
    track::Box box;
    uint64_t first_seen, last_seen;
    track::Box origin;  // since its size last changed
    track::Box rest_box;
    uint64_t rest_time;                 // since which it has stayed at rest_box
    std::optional<Point2d> velocity{};  // pixels per second
    bool is_persistent = false;
  };

  static double score_link(const Entry& entry, const track::Box& box, uint64_t now);
  static void advance_entry(Entry& entry, const track::Box& box, uint64_t now);

  std::vector<Entry> entries_;
  std::optional<uint64_t> last_frame_;
};

}  // namespace cudavision::motion
