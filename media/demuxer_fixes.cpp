#include "media/demuxer_fixes.hpp"

#include <atomic>
#include <memory>

#include "media/callbacks.hpp"
#include "media/elements.hpp"
#include "media/matroska_elements.hpp"
#include "media/mp4_boxes.hpp"

namespace cudavision::media {
namespace {

void add_video_event_probe(GstElement* demuxer, const Probe& probe) {
  connect_signal(demuxer, "pad-added", [probe](GstPad* pad) {
    if (g_str_equal(GST_PAD_NAME(pad), "video_0"))
      add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, probe);
  });
}

}  // namespace

// qtdemux pulls the moov box in one buffer. It skips no track if the duration is unknown, and it
// ends a track at the first packet after its edit, so the edit is extended and the segment cut.
void fix_qtdemux(GstElement* demuxer) {
  const auto video_end = std::make_shared<std::atomic<GstClockTime>>(GST_CLOCK_TIME_NONE);
  add_probe(get_pad(demuxer, "sink"), GST_PAD_PROBE_TYPE_PULL | GST_PAD_PROBE_TYPE_BUFFER,
            [video_end](GstPadProbeInfo* info) {
              GstBuffer* buffer = get_buffer(info);
              if (gst_buffer_memcmp(buffer, 4, "moov", 4) != 0) return GST_PAD_PROBE_OK;
              info->data = buffer = gst_buffer_make_writable(buffer);
              GstMapInfo map;
              if (!gst_buffer_map(buffer, &map, GST_MAP_READWRITE)) return GST_PAD_PROBE_OK;
              hide_duration_if_needed({map.data, map.size});
              if (const std::optional seconds = extend_trimmed_video({map.data, map.size}))
                *video_end = static_cast<GstClockTime>(*seconds * GST_SECOND);
              gst_buffer_unmap(buffer, &map);
              return GST_PAD_PROBE_OK;
            });
  add_video_event_probe(demuxer, [video_end](GstPadProbeInfo* info) {
    GstEvent* event = get_event(info, GST_EVENT_SEGMENT);
    if (event == nullptr || !GST_CLOCK_TIME_IS_VALID(*video_end)) return GST_PAD_PROBE_OK;
    GstSegment segment;
    gst_event_copy_segment(event, &segment);
    segment.stop = std::min(segment.stop, segment.start + *video_end -
                                              std::min<GstClockTime>(segment.time, *video_end));
    GstEvent* shortened = gst_event_new_segment(&segment);
    gst_event_set_seqnum(shortened, gst_event_get_seqnum(event));
    replace_data(info, shortened);
    return GST_PAD_PROBE_OK;
  });
}

// The demuxer's first buffer has the track headers. Both probes run on its thread.
void fix_matroskademux(GstElement* demuxer) {
  const auto orientation = std::make_shared<std::string>();
  add_probe(
      get_pad(demuxer, "sink"), GST_PAD_PROBE_TYPE_BUFFER, [orientation](GstPadProbeInfo* info) {
        GstMapInfo map;
        if (get_buffer(info) == nullptr || !gst_buffer_map(get_buffer(info), &map, GST_MAP_READ))
          return GST_PAD_PROBE_OK;
        *orientation = read_matroska_orientation({map.data, map.size});
        gst_buffer_unmap(get_buffer(info), &map);
        return GST_PAD_PROBE_REMOVE;
      });
  add_video_event_probe(demuxer, [orientation](GstPadProbeInfo* info) {
    GstEvent* event = get_event(info, GST_EVENT_TAG);
    if (event == nullptr || orientation->empty()) return GST_PAD_PROBE_OK;
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event, &tags);
    tags = gst_tag_list_copy(tags);
    gst_tag_list_add(tags, GST_TAG_MERGE_KEEP, GST_TAG_IMAGE_ORIENTATION, orientation->c_str(),
                     nullptr);
    replace_data(info, gst_event_new_tag(tags));
    return GST_PAD_PROBE_OK;
  });
}

}  // namespace cudavision::media
