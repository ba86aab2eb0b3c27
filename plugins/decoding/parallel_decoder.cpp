#include "plugins/decoding/parallel_decoder.hpp"

#include <gst/video/video.h>

#include <array>

#include "common/decoders.hpp"

namespace cudavision {

namespace {

// For events of one type. Segments and tags have no comparison as values.
bool is_same_event(GstEvent* first, GstEvent* second) {
  if (first->type == GST_EVENT_SEGMENT) {
    std::array<const GstSegment*, 2> segments{};
    gst_event_parse_segment(first, segments.data());
    gst_event_parse_segment(second, &segments[1]);
    return gst_segment_is_equal(segments[0], segments[1]);
  }
  if (first->type == GST_EVENT_TAG) {
    std::array<GstTagList*, 2> tags{};
    gst_event_parse_tag(first, tags.data());
    gst_event_parse_tag(second, &tags[1]);
    return gst_tag_list_is_equal(tags[0], tags[1]);
  }
  return first == second ||
         gst_structure_is_equal(gst_event_get_structure(first), gst_event_get_structure(second));
}

}  // namespace

ParallelDecoder::ParallelDecoder(GstBin* bin, GstPad* sink, GstPad* source,
                                 const Settings& settings)
    : bin_(bin),
      sink_(sink),
      source_(source),
      factory_name_(settings.factory_name),
      scheduler_(bin, {settings.decoder_count, settings.max_memory,
                       [this](GstPadDirection direction, GstQuery* query) {
                         return handle_decoder_query(direction, query);
                       }}),
      splitter_(sink, scheduler_) {}

void ParallelDecoder::start_output_task() {
  if (gst_pad_get_task_state(source_) == GST_TASK_STARTED) return;
  gst_pad_start_task(
      source_, [](gpointer self) { static_cast<ParallelDecoder*>(self)->push_output(); }, this,
      nullptr);
}

GstFlowReturn ParallelDecoder::handle_packet(Ptr<GstBuffer> packet) {
  if (!splitter_.has_caps()) return GST_FLOW_NOT_NEGOTIATED;
  has_packets_ = true;
  splitter_.add_packet(std::move(packet));
  return flow_;
}

bool ParallelDecoder::set_caps(GstEvent* event) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  std::vector<Ptr<GstElementFactory>> decoders;
  if (factory_name_.empty()) {
    decoders = list_decoders(caps);
  } else if (GstElementFactory* factory = gst_element_factory_find(factory_name_.c_str())) {
    decoders.emplace_back(factory);
  }
  if (decoders.empty()) {
    GST_ELEMENT_ERROR(bin_, CORE, MISSING_PLUGIN, ("GStreamer has no decoder for this stream"),
                      ("caps: %" GST_PTR_FORMAT, caps));
    return false;
  }
  const auto latency = adopt(gst_query_new_latency());
  gboolean is_live = FALSE;
  if (gst_pad_peer_query(sink_, latency.get()))
    gst_query_parse_latency(latency.get(), &is_live, nullptr, nullptr);
  scheduler_.set_live(is_live);
  splitter_.set_caps(caps, std::move(decoders));
  return true;
}

bool ParallelDecoder::handle_sink_event(Ptr<GstEvent> event) {
  if (event->type == GST_EVENT_FLUSH_START) {
    flow_ = GST_FLOW_FLUSHING;
    scheduler_.start_flushing();
    const bool result = gst_pad_push_event(source_, event.release());
    gst_pad_pause_task(source_);
    return result;
  }
  if (event->type == GST_EVENT_FLUSH_STOP) {
    scheduler_.start_flushing();
    gst_pad_pause_task(source_);
    scheduler_.stop_flushing();
    splitter_.flush();
    flow_ = GST_FLOW_OK;
    has_packets_ = false;
  }
  if (event->type == GST_EVENT_FLUSH_STOP || !has_flag(event.get(), GST_EVENT_TYPE_SERIALIZED))
    return gst_pad_push_event(source_, event.release());
  if (event->type == GST_EVENT_CAPS && !set_caps(event.get())) return false;
  start_output_task();
  splitter_.add_event(std::move(event));
  return true;
}

bool ParallelDecoder::handle_source_event(Ptr<GstEvent> event) {
  if (event->type == GST_EVENT_RECONFIGURE || event->type == GST_EVENT_QOS) {
    for (const Ptr<GstPad>& pad : scheduler_.get_decoder_source_pads())
      gst_pad_send_event(pad.get(), gst_event_ref(event.get()));
  }
  return gst_pad_push_event(sink_, event.release());
}

bool ParallelDecoder::handle_latency_query(GstQuery* query) {
  const std::vector pads = scheduler_.get_decoder_source_pads();
  return pads.empty() ? gst_pad_peer_query(sink_, query) : gst_pad_query(pads.front().get(), query);
}

bool ParallelDecoder::handle_decoder_query(GstPadDirection direction, GstQuery* query) {
  // Downstream's pools are not passed on, because they may be bounded or shared.
  if (query->type == GST_QUERY_ALLOCATION) {
    if (supports_video_meta_)
      gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return true;
  }
  if (is_serialized(query)) return false;
  if (direction == GST_PAD_SINK || gst_pad_is_linked(source_))
    return gst_pad_peer_query(direction == GST_PAD_SINK ? sink_ : source_, query);
  // Linking makes the decoders negotiate again.
  if (query->type == GST_QUERY_CAPS)
    gst_query_set_caps_result(query, adopt(gst_caps_new_empty_simple("video/x-raw")).get());
  if (query->type == GST_QUERY_ACCEPT_CAPS) gst_query_set_accept_caps_result(query, TRUE);
  return query->type == GST_QUERY_CAPS || query->type == GST_QUERY_ACCEPT_CAPS;
}

// Every chunk repeats the sticky events.
bool ParallelDecoder::is_repeated(GstEvent* event) const {
  if (!has_flag(event, GST_EVENT_TYPE_STICKY) || event->type == GST_EVENT_EOS) return false;
  for (guint i = 0; const auto sent = adopt(gst_pad_get_sticky_event(source_, event->type, i));
       ++i) {
    if (is_same_event(sent.get(), event)) return true;
  }
  return false;
}

void ParallelDecoder::push_event(Ptr<GstEvent> event) {
  if (event->type == GST_EVENT_EOS) {
    // Upstream has finished, so it cannot report these.
    if (flow_ == GST_FLOW_NOT_NEGOTIATED || flow_ == GST_FLOW_NOT_LINKED) {
      GST_ELEMENT_FLOW_ERROR(bin_, flow_.load());
    } else if (has_packets_ && !has_frames_ && flow_ == GST_FLOW_OK) {
      GST_ELEMENT_ERROR(bin_, STREAM, DECODE, ("No valid frames decoded before end of stream"),
                        (nullptr));
    }
  }
  const bool is_new = !is_repeated(event.get());
  if (is_new) gst_pad_push_event(source_, gst_event_ref(event.get()));
  if (event->type != GST_EVENT_CAPS) return;
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event.get(), &caps);
  if (is_new) {
    const auto query = adopt(gst_query_new_allocation(caps, FALSE));
    supports_video_meta_ =
        gst_pad_peer_query(source_, query.get()) &&
        gst_query_find_allocation_meta(query.get(), GST_VIDEO_META_API_TYPE, nullptr);
  }
  scheduler_.set_output_caps(caps);
}

// It continues after an error, so that no decoder stays blocked. Upstream gets the result.
void ParallelDecoder::push_output() {
  std::expected item = scheduler_.take_output();
  if (!item) {
    flow_ = item.error();
    if (item.error() == GST_FLOW_FLUSHING) gst_pad_pause_task(source_);
  } else if (auto* event = std::get_if<Ptr<GstEvent>>(&*item)) {
    push_event(std::move(*event));
  } else if (flow_ > GST_FLOW_NOT_NEGOTIATED) {
    has_frames_ = true;
    flow_ = gst_pad_push(source_, std::get<Ptr<GstBuffer>>(*item).release());
  }
}

}  // namespace cudavision
