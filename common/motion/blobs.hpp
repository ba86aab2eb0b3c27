#pragma once

#include <optional>
#include <vector>

#include "common/holefill/holefill.hpp"
#include "common/motion/model.hpp"

// Classifies a mask's blobs by their cell statistics. Coordinates are model pixels.
namespace cudavision::motion {

// Removes ghosts and illumination changes from `blobs`. Returns a byte for each cell, nonzero where
// the mask must be cleared, or an empty vector if nothing was removed.
std::vector<uint8_t> remove_false_positives(std::vector<Blob>& blobs,
                                            const Image<const CellStatistics>& cells);

// Returns the fraction of the foreground in the blob's cells that is static.
double compute_static_fraction(const Blob& blob, const Image<const CellStatistics>& cells);

// Detects that the whole background model is invalid, as after a camera displacement or a switch to
// infrared. Call one of its methods for every frame after the warm-up.
class SceneChangeDetector {
 public:
  bool needs_model_reset(const Image<const CellStatistics>& cells, uint64_t now);
  // For a frame without blobs.
  void record_empty_frame(uint64_t now) { update_changed_zones(0, 0, now); }

 private:
  struct SceneChange {
    uint64_t time;
    int zone_count;
  };

  void update_changed_zones(int changed, int textured, uint64_t now);

  // Unset at first, because the objects that are in view then all appear at once.
  std::optional<int> changed_zones_;
  std::optional<SceneChange> scene_change_;
};

}  // namespace cudavision::motion
