#pragma once

#include <cstdint>
#include <vector>

#include "common/algorithm.hpp"
#include "common/frame.hpp"
#include "common/labels.hpp"

namespace cudavision {

constexpr int kMaxBlobs = 65536;

enum class MaskChannel { kLuma, kAlpha, kHue };
enum class MaskOutput { kRepaired, kInput, kMask, kAlpha };

struct HoleFillParams {
  MaskChannel channel = MaskChannel::kLuma;
  int threshold = 128;
  bool invert = false;
  int max_hole_area = 100;  // -1 is any hole that does not touch the frame's edge
  int max_speck_area = 0;
  int connectivity = 8;  // of specks and blobs
  int hole_connectivity = 4;
  bool edge_holes = true;
  int max_blobs = 16;
  double hue = 0, hue_tolerance = 15;  // degrees
  int min_chroma = 48;
  MaskOutput output = MaskOutput::kRepaired;

  constexpr bool writes_whole_mask() const {
    return output == MaskOutput::kMask || output == MaskOutput::kAlpha;
  }
  // kRepaired has no meaning for a hue mask, because a hole's original color is unknown.
  constexpr bool writes_output() const {
    return writes_whole_mask() || (output == MaskOutput::kRepaired && channel != MaskChannel::kHue);
  }
};

struct Blob {
  Rect box;
  int area = 0;
  double centroid_x = 0, centroid_y = 0;

  bool operator==(const Blob&) const = default;
};

struct HoleFillResult {
  int holes_filled = 0;
  int specks_removed = 0;
  int blob_count = 0;
  std::vector<Blob> blobs;  // largest first, then in raster order of the first pixel

  bool operator==(const HoleFillResult&) const = default;
};

// Thresholds a frame to a binary mask, fills holes, removes specks and measures blobs.
//
// Formats: all of kFormats. MaskChannel::kAlpha and MaskOutput::kAlpha need a format with alpha,
// which the caller checks. `in` and `out` are distinct frames of one format and size.
// Synchronization: get_result() and get_blob_ids() synchronize.
// Errors: only those of Algorithm.
class HoleFill : public Algorithm {
 public:
  // Blobs are counted and measured only if `needs_result` is set. `out` is used only if
  // `params.writes_output()`.
  virtual void run(const Frame& in, const Frame& out, const HoleFillParams& params,
                   bool needs_result) = 0;

  // Returns the result of the last run(), which must have had `needs_result` set.
  virtual HoleFillResult get_result() = 0;
  // Returns that run's blobs, listed or not. They are valid until the next call or run().
  virtual ComponentIds get_blob_ids() = 0;
};

}  // namespace cudavision
