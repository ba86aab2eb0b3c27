#pragma once

#include <gst/analytics/analytics.h>

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "common/holefill/holefill.hpp"
#include "common/track/tracker.hpp"
#include "common/warp/regions.hpp"

// Reads and writes GstAnalytics entries. A buffer's entries share one meta, with an adjacency
// matrix.
namespace cudavision {

// The most detections that one element adds to a buffer, because that matrix is quadratic in size.
constexpr size_t kMaxDetections = 1024;

// Returns a box's new position, or nullopt if it is outside the frame.
using BoxMap = std::function<std::optional<warp::OrientedBox>(warp::OrientedBox)>;

// For each id of a meta, that of the entry's copy, or nullopt if it was dropped.
using EntryIds = std::vector<std::optional<guint>>;

warp::OrientedBox get_detection_box(GstAnalyticsODMtd detection);

// Replaces the entries of `to`, which is writable and may be `from`, with copies of those of `from`
// and their relations. With a `map`, detections are moved and other entries with positions are
// dropped. It reserves capacity for `extra` more.
EntryIds copy_analytics(GstBuffer* from, GstBuffer* to, const BoxMap& map = nullptr,
                        size_t extra = 0);

// Returns the meta of a writable buffer, able to take `count` more entries with few reallocations.
GstAnalyticsRelationMeta* reserve_analytics(GstBuffer* buffer, size_t count);

// The types of this plugin's detections.
constexpr const char* kBlobType = "blob";
constexpr const char* kMotionType = "motion";

// Adds the boxes of the first kMaxDetections blobs as object detections of this type. Without
// `get_confidence`, which takes an index, their confidence is 1.
void add_detections(GstBuffer* buffer, const char* type, std::span<const Blob> blobs,
                    const std::function<float(size_t)>& get_confidence = nullptr);

struct Detections {
  std::vector<track::Detection> boxes;  // labeled with their quarks
  std::vector<guint> ids;               // in the meta
  bool has_unreadable_entries = false;
};

// Returns the detections of these types or, without any, all that are not part of another. It
// returns nullopt if there is no meta.
std::optional<Detections> read_detections(GstBuffer* buffer, std::span<const GQuark> types);

// Adds the first kMaxDetections confirmed tracks, and relates each one's detection to it. `types`
// are as for read_detections().
void add_tracks(GstBuffer* buffer, std::span<const track::Track> tracks,
                std::span<const GQuark> types);

}  // namespace cudavision
