/**
 * SECTION:element-cudatrack
 * @title: cudatrack
 *
 * Assigns identities to the GstAnalytics detections on each buffer, and counts them at lines and
 * in zones. It posts `tracks`, `crossings`, `zone-events`, `forward`, `backward` and `occupancy` in
 * an element message, and adds tracking entries to the buffer.
 *
 * ## Example launch line
 *
 * |[
 * gst-launch-1.0 -m videotestsrc pattern=ball ! cudamotion post-messages=false \
 *   ! cudatrack lines="0%,50% 100%,50%" events-only=true ! fakesink
 * ]|
 */

#include <algorithm>
#include <utility>

#include "common/draw/overlays.hpp"
#include "plugins/elements/elements.hpp"
#include "plugins/messages/analytics.hpp"
#include "plugins/messages/blobs.hpp"

namespace cudavision {
namespace {

// For parsing shapes where the frame size is unknown or must not matter.
constexpr Size kReferenceSize{kMaxFrameSide, kMaxFrameSide};
// Some detectors add no meta to a frame without objects, so the warning waits this long.
constexpr uint64_t kDetectionTimeout = kSecond / 4;

struct TrackSettings : Settings, track::Params {
  std::string lines, zones, types;
};

std::vector<GQuark> parse_types(const std::string& text) {
  std::vector<GQuark> types;
  g_auto(GStrv) names = g_strsplit(text.c_str(), ",", -1);
  for (gchar** name = names; *name != nullptr; ++name) {
    if (*g_strstrip(*name) != '\0') types.push_back(g_quark_from_string(*name));
  }
  return types;
}

void serialize_tracker(StructureBuilder& fields, const track::Tracker& tracker) {
  std::vector<const track::Track*> reported;
  for (const track::Track& track : tracker.tracks()) {
    if (track.is_reported) reported.push_back(&track);
  }
  fields.set_array("tracks", reported.size(), [&](size_t i) {
    StructureBuilder track("track");
    track.set("id", reported[i]->id);
    track.set("type", g_quark_to_string(reported[i]->label));
    serialize_box(track, reported[i]->box.to_rect());
    track.set("velocity-x", reported[i]->filter.velocity().x);
    track.set("velocity-y", reported[i]->filter.velocity().y);
    return track;
  });
  const track::Counts& counts = tracker.counts();
  fields.set_array("crossings", counts.crossings.size(), [&](size_t i) {
    StructureBuilder crossing("crossing");
    crossing.set("line", counts.crossings[i].line);
    crossing.set("id", counts.crossings[i].id);
    crossing.set("forward", counts.crossings[i].is_forward);
    crossing.set("type", g_quark_to_string(counts.crossings[i].label));
    return crossing;
  });
  fields.set_array("zone-events", counts.zone_events.size(), [&](size_t i) {
    const auto& [zone, id, label, dwell_time] = counts.zone_events[i];
    StructureBuilder event("zone-event");
    event.set("zone", zone);
    event.set("id", id);
    event.set("type", g_quark_to_string(label));
    event.set("entered", !dwell_time);
    if (dwell_time) event.set("dwell-time", *dwell_time);
    return event;
  });
  fields.set_array("forward", counts.forward.size(), [&](size_t i) { return counts.forward[i]; });
  fields.set_array("backward", counts.backward.size(),
                   [&](size_t i) { return counts.backward[i]; });
  fields.set_array("occupancy", counts.occupancy.size(),
                   [&](size_t i) { return counts.occupancy[i]; });
}

// Its totals survive flushes and caps changes, so that counting continues after a reconnection.
class TrackElement final : public TypedElement<TrackElement, TrackSettings> {
 public:
  void validate_settings(const std::optional<Negotiated>& negotiated) const override {
    parse_lines("lines", settings().lines, negotiated ? negotiated->input : kReferenceSize);
    parse_polygons("zones", settings().zones, kReferenceSize);
  }

  std::string find_warning(const Negotiated& negotiated) const override {
    const std::string warning = find_shape_outside("lines", settings().lines, negotiated.input);
    return warning.empty() ? find_shape_outside("zones", settings().zones, negotiated.input)
                           : warning;
  }

  FrameResult process_frame(const FrameContext& context) override {
    const Size size = context.timestamps.size;
    const uint64_t now = context.timestamps.monotonic_time;
    update_shapes(size);
    if (std::exchange(types_text_, settings().types) != settings().types)
      types_ = parse_types(types_text_);
    const std::optional detections = read_detections(context.buffer, types_);
    FrameResult result{.has_results = true};
    result.is_event = tracker_.update(
        detections.transform([](const Detections& found) { return std::span(found.boxes); }), size,
        settings(), now);
    result.has_metas = std::ranges::any_of(tracker_.tracks(),
                                           [](const track::Track& track) { return track.id != 0; });
    if (detections && detections->has_unreadable_entries &&
        !std::exchange(has_reported_unreadable_, true))
      result.warning =
          "some detections are unreadable, because GStreamer before 1.28.3 breaks them in a copy "
          "of a buffer; put cudatrack directly after the detector";

    is_warning_disabled_ |= detections.has_value();
    if (!first_frame_time_) first_frame_time_ = now;
    if (now - *first_frame_time_ >= kDetectionTimeout && !std::exchange(is_warning_disabled_, true))
      result.warning =
          "the input buffers have no detections; put cudamotion or another detector in front";
    return result;
  }

  FrameResult reset_state() override { return {.has_results = tracker_.reset(), .is_event = true}; }
  void fill_message(StructureBuilder& fields) override { serialize_tracker(fields, tracker_); }
  void draw_overlay(DrawList& draw_list) override { draw_tracks(draw_list, tracker_); }
  void add_metas(GstBuffer* output) override { add_tracks(output, tracker_.tracks(), types_); }

 private:
  // A line keeps its totals if its index and coordinates are unchanged.
  void update_shapes(Size size) {
    if (settings().lines == lines_ && settings().zones == zones_ && size == size_) return;
    const std::vector<Line> old_lines =
        parse_lines("lines", std::exchange(lines_, settings().lines), kReferenceSize);
    std::vector<bool> keeps_totals;
    for (const Line& line : parse_lines("lines", lines_, kReferenceSize)) {
      const size_t index = keeps_totals.size();
      keeps_totals.push_back(index < old_lines.size() && old_lines[index] == line);
    }
    size_ = size;
    zones_ = settings().zones;
    tracker_.set_lines(parse_lines("lines", lines_, size), keeps_totals);
    tracker_.set_zones(parse_polygons("zones", zones_, size));
  }

  track::Tracker tracker_;
  std::string lines_, zones_;  // as last given to the tracker, for frames of size_
  Size size_;
  std::optional<uint64_t> first_frame_time_;
  std::string types_text_;
  std::vector<GQuark> types_;
  bool is_warning_disabled_ = false, has_reported_unreadable_ = false;
};

}  // namespace

ElementSpec make_track_spec() {
  constexpr const char* kMetaName = "CudaVisionTrackMeta";
  using S = TrackSettings;
  PropertyTable<S> table(make_message_properties(kMetaName, "crossings and zone events"));
  table.add("lines", &S::lines, {},
            "Lines to count at: two x,y points each, in pixels or like 25%, with | between lines. "
            "Forward is downward across one drawn from left to right");
  table.add("zones", &S::zones, {}, "Polygons to count in, written the same way");
  table.add("anchor", &S::anchor,
            register_enum("GstCudaTrackAnchor",
                          {{"bottom", "The middle of its bottom side"}, {"center", "Its centre"}}),
            "The point of a box that counts");
  table.add("types", &S::types, {},
            "Comma-separated detection types to track; unset is all but parts of other detections");
  table.add("min-confidence", &S::min_confidence, 0, 1,
            "Only such detections start a track; weaker ones may continue it");
  table.add("min-age", &S::min_age,
            "Younger tracks are not reported, in ns; their crossings count once they are. The "
            "default is automatic: 0.3 s for blobs, and a summed confidence of 0.8 otherwise");
  table.add("max-gap", &S::max_gap, "How long an unmatched track is kept, in ns");
  table.add("display", &S::display, "Draw boxes, ids, trails, lines, zones and totals");
  return {.name = "cudatrack",
          .type_name = "GstCudaTrack",
          .title = "Object tracker",
          .description = "Gives identities to detections, and counts them at lines and in zones",
          .is_analyzer = true,
          .adds_detections = true,
          .meta_name = kMetaName,
          .properties = table.rows(),
          .prototype = std::make_shared<TrackElement>()};
}

}  // namespace cudavision
