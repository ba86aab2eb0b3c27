#include "common/motion/blob_history.hpp"

#include <cmath>

#include "common/track/box_index.hpp"

namespace cudavision::motion {
namespace {

using track::Box;

// A persistent object keeps its state through a dropout or an occlusion of this length.
constexpr uint64_t kMaxGap = 500 * kMillisecond;
constexpr double kMaxSpeed = 20;  // in box scales per second
// A clock overlay is no higher than this fraction of the frame.
constexpr double kMaxTextHeight = 0.1;
// An object is stationary if its box is at rest and this fraction of its pixels is static.
constexpr double kMinStaticFraction = 0.75;

double to_seconds(uint64_t duration) { return static_cast<double>(duration) / kSecond; }

double get_search_radius(const Box& box, uint64_t elapsed) {
  return box.scale() * (1 + kMaxSpeed * to_seconds(elapsed));
}

bool has_similar_size(const Box& a, const Box& b) {
  constexpr double kMaxRatio = 1.5;
  return max(a.width(), b.width()) <= kMaxRatio * min(a.width(), b.width()) &&
         max(a.height(), b.height()) <= kMaxRatio * min(a.height(), b.height());
}

// Tolerates the noise of a mask's outline.
bool has_same_position(const Box& a, const Box& b) {
  const double tolerance = max(2.0, a.scale() / 20);
  return std::abs(a.left - b.left) <= tolerance && std::abs(a.right - b.right) <= tolerance &&
         std::abs(a.top - b.top) <= tolerance && std::abs(a.bottom - b.bottom) <= tolerance;
}

// Text changes where it is.
bool may_be_text(const Box& origin, const Box& box, Size frame) {
  return box.height() <= kMaxTextHeight * frame.height &&
         std::abs(box.center().x - origin.center().x) < origin.width() / 2 &&
         std::abs(box.center().y - origin.center().y) < origin.height() / 2;
}

}  // namespace

// Returns 0 if `box` does not continue `entry`. A persistent entry scores above any other.
double BlobHistory::score_link(const Entry& entry, const Box& box, uint64_t now) {
  constexpr double kMinPredictedIou = 0.3;
  constexpr double kMinUnshiftedIou = 0.5;
  const double seconds = to_seconds(now - entry.last_seen);
  const Point2d center = entry.box.center();
  const Point2d velocity = entry.velocity.value_or(Point2d{0, 0});
  const double unshifted_iou = entry.box.compute_iou(box);
  const double predicted_iou = box.compute_iou(
      Box::from_center({center.x + velocity.x * seconds, center.y + velocity.y * seconds},
                       entry.box.width(), entry.box.height()));
  const double iou = max(unshifted_iou, predicted_iou);
  if (entry.is_persistent) return iou > 0 ? 1 + iou : 0;
  if (entry.velocity)
    return predicted_iou >= kMinPredictedIou || unshifted_iou >= kMinUnshiftedIou ? iou : 0;
  // Without a velocity, the nearest similar blob is a hypothesis that the next frames test.
  if (iou > 0 || !has_similar_size(entry.box, box)) return iou;
  const double distance = std::hypot(box.center().x - center.x, box.center().y - center.y);
  return kMinPredictedIou *
         max(1 - distance / get_search_radius(entry.box, now - entry.last_seen), 0.0);
}

void BlobHistory::advance_entry(Entry& entry, const Box& box, uint64_t now) {
  if (const double seconds = to_seconds(now - entry.last_seen); seconds > 0)
    entry.velocity = {(box.center().x - entry.box.center().x) / seconds,
                      (box.center().y - entry.box.center().y) / seconds};
  if (!has_similar_size(entry.origin, box)) entry.origin = box;
  if (!has_same_position(entry.rest_box, box)) {
    entry.rest_box = box;
    entry.rest_time = now;
  }
  entry.box = box;
  entry.last_seen = now;
}

std::vector<BlobState> BlobHistory::update(std::span<const Observation> blobs, Size frame,
                                           uint64_t min_duration, uint64_t now) {
  // Frames this far apart cannot show whether a blob is brief.
  const bool is_time_lapse = now - last_frame_.value_or(now) >= min_duration;
  last_frame_ = now;

  std::vector<track::Detection> detections;
  detections.reserve(blobs.size());
  for (const Observation& blob : blobs) detections.push_back({Box::from_rect(blob.box), 0});
  track::BoxIndex index(detections, frame);
  std::vector<std::pair<double, const Entry*>> links(blobs.size());
  std::vector<Entry> entries;
  for (const Entry& entry : entries_) {
    bool is_continued = false;
    index.for_each_near(entry.box.inflate(get_search_radius(entry.box, now - entry.last_seen)),
                        [&](int i) {
                          const double score = score_link(entry, detections[i].box, now);
                          is_continued |= score > 0;
                          if (score > links[i].first) links[i] = {score, &entry};
                        });
    if (!is_continued && entry.is_persistent && now - entry.last_seen < kMaxGap)
      entries.push_back(entry);
  }

  std::vector<BlobState> states;
  for (size_t i = 0; i < blobs.size(); ++i) {
    const Box& box = detections[i].box;
    Entry entry =
        links[i].second != nullptr ? *links[i].second : Entry{box, now, now, box, box, now};
    advance_entry(entry, box, now);
    entry.is_persistent |= is_time_lapse || (now - entry.first_seen >= min_duration &&
                                             !may_be_text(entry.origin, box, frame));
    states.push_back({entry.is_persistent, now - entry.rest_time >= kStaticTimeMs * kMillisecond &&
                                               blobs[i].static_fraction >= kMinStaticFraction});
    entries.push_back(entry);
  }
  entries_ = std::move(entries);
  return states;
}

}  // namespace cudavision::motion
