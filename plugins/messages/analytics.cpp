#include "plugins/messages/analytics.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <vector>

namespace cudavision {
namespace {

// Marks a meta that add_meta() made.
constexpr GstMetaFlags kGrowsInLargeSteps = GST_META_FLAG_LAST;

// The initial size is also the growth step, so it has a minimum.
GstAnalyticsRelationMeta* add_meta(GstBuffer* buffer, size_t entries) {
  constexpr size_t kEntryBytes = 96;
  entries = max<size_t>(entries, 16);
  GstAnalyticsRelationMetaInitParams size{entries, entries * kEntryBytes};
  // gst_buffer_add_analytics_relation_meta() would return the buffer's existing meta.
  GstMeta* meta = gst_buffer_add_meta(buffer, gst_analytics_relation_meta_get_info(), &size);
  // This also clears POOLED, which would keep the meta on a pool's buffer permanently.
  meta->flags = kGrowsInLargeSteps;
  return reinterpret_cast<GstAnalyticsRelationMeta*>(meta);
}

bool is_blob_type(GQuark type) {
  static const std::array kTypes{g_quark_from_static_string(kBlobType),
                                 g_quark_from_static_string(kMotionType)};
  return std::ranges::contains(kTypes, type);
}

// A detector that has no confidence gives 0 or -1.
track::Detection read_detection(GstAnalyticsODMtd entry) {
  Rect box;
  gfloat confidence = 0;
  gst_analytics_od_mtd_get_location(&entry, &box.x, &box.y, &box.width, &box.height, &confidence);
  const GQuark type = gst_analytics_od_mtd_get_obj_type(&entry);
  return {track::Box::from_rect(box), type, confidence > 0 ? min(confidence, 1.0F) : 1,
          is_blob_type(type)};
}

// Before GStreamer 1.28.3, a copy of a buffer keeps a detection's data but loses its type. This
// plugin's are recognized by their first field.
std::optional<track::Detection> recover_blob(GstAnalyticsMtd entry) {
  struct {
    GQuark type;
    Rect box;
  } start{};
  if (gst_analytics_mtd_get_size(&entry) < sizeof start) return std::nullopt;
  std::memcpy(&start, gst_analytics_relation_meta_get_mtd_data(entry.meta, entry.id), sizeof start);
  if (!is_blob_type(start.type)) return std::nullopt;
  return track::Detection{track::Box::from_rect(start.box), start.type};
}

bool is_part(GstAnalyticsRelationMeta* meta, guint id, std::span<const guint> detections) {
  return std::ranges::any_of(detections, [&](guint other) {
    return (gst_analytics_relation_meta_get_relation(meta, id, other) &
            GST_ANALYTICS_REL_TYPE_IS_PART_OF) != 0 ||
           (gst_analytics_relation_meta_get_relation(meta, other, id) &
            GST_ANALYTICS_REL_TYPE_CONTAIN) != 0;
  });
}

bool move_detection(GstAnalyticsODMtd entry, GstAnalyticsRelationMeta* to, const BoxMap& map,
                    GstAnalyticsMtd& copy) {
  const std::optional<warp::OrientedBox> mapped = map(get_detection_box(entry));
  if (!mapped) return false;
  const auto [x, y, width, height] = mapped->box;
  const GQuark type = gst_analytics_od_mtd_get_obj_type(&entry);
  gfloat confidence = 0;
  gst_analytics_od_mtd_get_confidence_lvl(&entry, &confidence);
#if GST_CHECK_VERSION(1, 26, 0)
  return gst_analytics_relation_meta_add_oriented_od_mtd(
      to, type, x, y, width, height, static_cast<gfloat>(mapped->angle), confidence, &copy);
#else
  return gst_analytics_relation_meta_add_od_mtd(to, type, x, y, width, height, confidence, &copy);
#endif
}

// Avoids the meta's transform: in GStreamer 1.28.1, its copy makes detections unreadable.
bool copy_entry(GstAnalyticsMtd entry, GstBuffer* from, GstBuffer* to,
                GstAnalyticsRelationMeta* target, const BoxMap& map, GstAnalyticsMtd& copy) {
  const GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type(&entry);
  if (type == 0) {
    const std::optional blob = recover_blob(entry);
    std::optional box = blob.transform(
        [](const track::Detection& found) { return warp::OrientedBox{found.box.to_rect()}; });
    if (box && map) box = map(*box);
    return box &&
           gst_analytics_relation_meta_add_od_mtd(target, blob->label, box->box.x, box->box.y,
                                                  box->box.width, box->box.height, 1, &copy);
  }
  const bool is_detection = type == gst_analytics_od_mtd_get_mtd_type();
  if (map && is_detection) return move_detection(entry, target, map, copy);
  // An entry type has a transform only if it holds positions or references.
  const auto* implementation = reinterpret_cast<const GstAnalyticsMtdImpl*>(type);
  const bool is_bytewise_copyable = is_detection || implementation->mtd_meta_transform == nullptr;
  if (map && !is_bytewise_copyable) return false;
  const gsize bytes = gst_analytics_mtd_get_size(&entry);
  std::memcpy(gst_analytics_relation_meta_add_mtd(target, implementation, bytes, &copy),
              gst_analytics_relation_meta_get_mtd_data(entry.meta, entry.id), bytes);
  GstMetaTransformCopy copy_parameters{FALSE, 0, G_MAXSIZE};
  if (!is_bytewise_copyable)
    implementation->mtd_meta_transform(to, &copy, from, _gst_meta_transform_copy, &copy_parameters);
  return true;
}

}  // namespace

warp::OrientedBox get_detection_box(GstAnalyticsODMtd detection) {
  Rect box;
  gfloat angle = 0;
  gfloat confidence = 0;
#if GST_CHECK_VERSION(1, 26, 0)
  gst_analytics_od_mtd_get_oriented_location(&detection, &box.x, &box.y, &box.width, &box.height,
                                             &angle, &confidence);
#else
  gst_analytics_od_mtd_get_location(&detection, &box.x, &box.y, &box.width, &box.height,
                                    &confidence);
#endif
  return {box, angle};
}

EntryIds copy_analytics(GstBuffer* from, GstBuffer* to, const BoxMap& map, size_t extra) {
  GstAnalyticsRelationMeta* source = gst_buffer_get_analytics_relation_meta(from);
  if (source == nullptr) return {};
  const size_t length = gst_analytics_relation_get_length(source);
  GstAnalyticsRelationMeta* replaced = gst_buffer_get_analytics_relation_meta(to);
  GstAnalyticsRelationMeta* target = add_meta(to, length + extra);
  EntryIds new_ids(length);
  for (guint id = 0; id < length; ++id) {
    GstAnalyticsMtd copy;
    if (copy_entry({id, source}, from, to, target, map, copy)) new_ids[id] = copy.id;
  }
  for (guint id = 0; id < length; ++id) {
    gpointer state = nullptr;
    GstAnalyticsMtd other;
    while (gst_analytics_relation_meta_get_direct_related(
        source, id, GST_ANALYTICS_REL_TYPE_ANY, GST_ANALYTICS_MTD_TYPE_ANY, &state, &other)) {
      const std::optional<guint> first = new_ids[id];
      const std::optional<guint> second = new_ids[other.id];
      if (!first || !second) continue;
      gst_analytics_relation_meta_set_relation(
          target, gst_analytics_relation_meta_get_relation(source, id, other.id), *first, *second);
    }
  }
  if (replaced != nullptr) gst_buffer_remove_meta(to, GST_META_CAST(replaced));
  return new_ids;
}

GstAnalyticsRelationMeta* reserve_analytics(GstBuffer* buffer, size_t count) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (meta == nullptr) return add_meta(buffer, count);
  // A meta copies its matrix on each growth, which for another element's may be every fifth entry.
  constexpr size_t kMaxIncrementalEntries = 64;
  const size_t cheap_capacity = GST_META_FLAG_IS_SET(meta, kGrowsInLargeSteps)
                                    ? 2 * gst_analytics_relation_get_length(meta)
                                    : 0;
  if (count <= cheap_capacity + kMaxIncrementalEntries ||
      GST_META_FLAG_IS_SET(meta, GST_META_FLAG_LOCKED))
    return meta;
  copy_analytics(buffer, buffer, nullptr, count);
  return gst_buffer_get_analytics_relation_meta(buffer);
}

void add_detections(GstBuffer* buffer, const char* type, std::span<const Blob> blobs,
                    const std::function<float(size_t)>& get_confidence) {
  blobs = blobs.first(min(blobs.size(), kMaxDetections));
  GstAnalyticsRelationMeta* meta = reserve_analytics(buffer, blobs.size());
  const GQuark quark = g_quark_from_string(type);
  for (size_t i = 0; i < blobs.size(); ++i) {
    const Rect box = blobs[i].box;
    GstAnalyticsODMtd detection;
    gst_analytics_relation_meta_add_od_mtd(meta, quark, box.x, box.y, box.width, box.height,
                                           get_confidence ? get_confidence(i) : 1, &detection);
  }
}

std::optional<Detections> read_detections(GstBuffer* buffer, std::span<const GQuark> types) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (meta == nullptr) return std::nullopt;
  Detections all;
  for (guint id = 0; id < gst_analytics_relation_get_length(meta); ++id) {
    const GstAnalyticsMtd entry{id, meta};
    const GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type(&entry);
    const std::optional detection = type == gst_analytics_od_mtd_get_mtd_type()
                                        ? read_detection(entry)
                                    : type == 0 ? recover_blob(entry)
                                                : std::nullopt;
    all.has_unreadable_entries |= type == 0 && !detection;
    if (!detection || (!types.empty() && !std::ranges::contains(types, detection->label))) continue;
    all.boxes.push_back(*detection);
    all.ids.push_back(id);
  }
  // A part has another type than its whole. The search is quadratic.
  const auto has_first_type = [&](const track::Detection& box) {
    return box.label == all.boxes.front().label;
  };
  if (!types.empty() || std::ranges::all_of(all.boxes, has_first_type)) return all;
  Detections wholes{.has_unreadable_entries = all.has_unreadable_entries};
  for (size_t i = 0; i < all.ids.size(); ++i) {
    if (!all.boxes[i].is_blob && is_part(meta, all.ids[i], all.ids)) continue;
    wholes.boxes.push_back(all.boxes[i]);
    wholes.ids.push_back(all.ids[i]);
  }
  return wholes;
}

void add_tracks(GstBuffer* buffer, std::span<const track::Track> tracks,
                std::span<const GQuark> types) {
  auto confirmed = tracks |
                   std::views::filter([](const track::Track& track) { return track.id != 0; }) |
                   std::views::take(kMaxDetections);
  GstAnalyticsRelationMeta* meta = reserve_analytics(buffer, std::ranges::distance(confirmed));
  // A copy of the meta may have other ids.
  const std::vector ids = read_detections(buffer, types)->ids;
  for (const track::Track& track : confirmed) {
    GstAnalyticsTrackingMtd entry;
    gst_analytics_relation_meta_add_tracking_mtd(meta, track.id, track.first_seen, &entry);
    gst_analytics_tracking_mtd_update_last_seen(&entry, track.last_seen);
    if (track.is_lost) gst_analytics_tracking_mtd_set_lost(&entry);
    if (track.detection >= 0)
      gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO,
                                               ids.at(track.detection), entry.id);
  }
}

}  // namespace cudavision
