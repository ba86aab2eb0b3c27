#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/holefill/holefill.hpp"
#include "common/motion/blob_history.hpp"
#include "common/motion/blobs.hpp"

namespace cudavision::motion {

constexpr int kMinModelSize = 32;
constexpr int kMaxModelSize = 1920;

// Times are in ns.
struct Params {
  double sensitivity = 0.5;
  double min_area = 0.0003;  // fraction of the frame
  uint64_t absorb_time = 600 * kSecond;
  uint64_t min_duration = 300 * kMillisecond;
  std::string region, ignore;  // polygons
  int model_size = 480;
  int max_blobs = 64;
};

// In the frame's pixels.
struct Result {
  double moving_fraction = 0;
  int blob_count = 0;
  std::vector<Blob> blobs;         // largest first
  std::vector<BlobState> states;   // of each of those
  bool has_moving_object = false;  // listed or not
  bool is_reset = false;           // the scene has changed, so the next frame starts a new model

  bool operator==(const Result&) const = default;
};

// Background subtraction for a fixed camera. `model` and `hole_fill` must be of one back end, and
// outlive it.
//
// Formats: all of kFormats, reduced to 8-bit YUV. A new frame size resets the model.
// Synchronization: get_result() synchronizes, and must follow every run().
// Errors: run() throws Error with kSettings for an invalid `region` or `ignore`; otherwise those of
// Algorithm.
class Detector {
 public:
  Detector(Model& model, HoleFill& hole_fill) : model_(model), hole_fill_(hole_fill) {}

  // `now` is the frame's timestamp. A timestamp that decreases resets the model.
  void run(const Frame& frame, const Params& params, uint64_t now);
  // Returns the blobs, and removes false positives from the mask.
  Result get_result();
  // Renders the mask in black and white, after get_result().
  void render_mask(const Frame& out) { model_.render_mask(out); }
  // Reinitializes the background from the next frame.
  void reset() { timing_.reset(); }

 private:
  // Timestamps and counters since the last reset.
  struct Timing {
    uint64_t start, last_frame, last_sample;
    int frame_count = 0, sample_index = 0;
    bool is_warming_up = true;
    SceneChangeDetector scene_changes;
    BlobHistory history;
  };

  void configure(Size frame, const Params& params);
  UpdateParams compute_update_params(const Params& params, uint64_t now);
  Blob to_frame_coordinates(const Blob& blob) const;

  Model& model_;
  HoleFill& hole_fill_;
  Size frame_size_;
  ModelSize model_size_;
  Params params_;
  std::optional<Timing> timing_;
};

}  // namespace cudavision::motion
