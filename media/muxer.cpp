#include "media/muxer.hpp"

#include <stdexcept>

#include "common/text.hpp"
#include "media/elements.hpp"
#include "media/encoders.hpp"

namespace cudavision::media {
namespace {

// How far a track may lag the video. A crash loses the first, and the second exceeds the
// interleaving of real files.
constexpr GstClockTime kMaxLiveLag = 800 * GST_MSECOND, kMaxFileLag = 20 * GST_SECOND;
constexpr guint kFragmentMilliseconds = 500;
// How much encoded video may wait for the start of a track, or for the disk.
constexpr guint kMaxQueuedVideoBytes = 256'000'000;

// Demuxers give SubRip text as Pango markup, and muxers take it unescaped.
GstPadProbeReturn convert_markup_to_text(GstPadProbeInfo* info) {
  if (get_event_caps(info) != nullptr) {
    replace_data(info,
                 gst_event_new_caps(adopt(gst_caps_from_string("text/x-raw,format=utf8")).get()));
  } else if (GstBuffer* buffer = get_buffer(info)) {
    std::string markup(gst_buffer_get_size(buffer), '\0');
    gst_buffer_extract(buffer, 0, markup.data(), markup.size());
    g_autoptr(GString) text = g_string_new(markup.c_str());
    for (const auto& [entity, character] : {std::pair{"&lt;", "<"},
                                            {"&gt;", ">"},
                                            {"&quot;", "\""},
                                            {"&apos;", "'"},
                                            {"&#39;", "'"},
                                            {"&amp;", "&"}})
      g_string_replace(text, entity, character, 0);
    GstBuffer* converted = gst_buffer_new_memdup(text->str, text->len);
    gst_buffer_copy_into(converted, buffer, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    replace_data(info, converted);
  }
  return GST_PAD_PROBE_OK;
}

}  // namespace

Muxer::Muxer(GstElement* pipeline, const FileType& type, GstPad* video, const Input* input,
             GstPad* sink, std::function<void(const std::string&)> on_loss)
    : pipeline_(pipeline),
      type_(type),
      input_(input),
      is_live_(input != nullptr && input->is_live()),
      on_loss_(std::move(on_loss)),
      muxer_(add_element(pipeline, type.muxer)) {
  if (is_live_ && is_quicktime())
    g_object_set(muxer_, "fragment-duration", kFragmentMilliseconds, nullptr);
  link_pads(get_pad(muxer_, "src"), sink);
  video_queue_ = add_queue(video, "video_%u");
  g_object_set(video_queue_, "max-size-bytes", kMaxQueuedVideoBytes, nullptr);
  add_probe(video, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [this, video](GstPadProbeInfo* info) {
              const GstBuffer* buffer = get_buffer(info);
              if (buffer == nullptr) return handle_video_event(info);
              const GstClockTime time = get_running_time(video, buffer->pts);
              if (!GST_CLOCK_TIME_IS_VALID(time)) return GST_PAD_PROBE_OK;
              video_end_time_ =
                  time + (GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : 0);
              advance_tracks(time);
              return GST_PAD_PROBE_OK;
            });
  for (const Track& track : input != nullptr ? input->get_tracks() : std::vector<Track>())
    track.kind == StreamKind::kAudio ? add_audio(track.pad) : add_subtitles(track.pad);
  gst_element_sync_state_with_parent(muxer_);
}

bool Muxer::is_quicktime() const { return has_property(muxer_, "fragment-duration"); }

GstElement* Muxer::add_queue(GstPad* source, const char* pad_template) {
  GstElement* queue =
      add_element(pipeline_, "queue max-size-buffers=0 max-size-time=0 max-size-bytes=0");
  link_pads(get_pad(queue, "src"),
            adopt(gst_element_request_pad_simple(muxer_, pad_template)).get());
  if (gst_pad_link(source, get_pad(queue, "sink")) != GST_PAD_LINK_OK)
    throw std::runtime_error(
        format_text("a {} file cannot store the encoder's format", type_.extension));
  gst_element_sync_state_with_parent(queue);
  return queue;
}

// A track is read ahead of the video, so it is cut if the input is ended early.
void Muxer::add_track_queue(GstPad* source, const char* pad_template) {
  GstPad* pad = get_pad(add_queue(source, pad_template), "src");
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [this, pad](GstPadProbeInfo* info) {
    const bool is_cut = has_video_ended_ && input_->is_ending() &&
                        get_running_time(pad, get_buffer(info)->pts) > video_end_time_;
    return is_cut ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
  });
}

void Muxer::add_audio(GstPad* source) {
  // AAC starts with 1024 samples of silence, which at a camera's 8 kHz would be a visible lag.
  const auto raw = adopt(gst_caps_from_string("audio/x-raw,rate=[44100,96000]"));
  GstElement* filter = add_element(pipeline_, "capsfilter");
  g_object_set(filter, "caps", raw.get(), nullptr);
  GstElement* encoder = add_encoder(pipeline_, {type_.audio_codec}, raw.get());
  // A camera may return with another rate or channel count, which muxers refuse.
  add_probe(get_pad(encoder, "sink"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [filter](GstPadProbeInfo* info) {
              GstCaps* caps = get_event_caps(info);
              if (caps != nullptr) g_object_set(filter, "caps", caps, nullptr);
              return caps != nullptr ? GST_PAD_PROBE_REMOVE : GST_PAD_PROBE_OK;
            });
  const std::array elements{add_element(pipeline_, "audioconvert"),
                            add_element(pipeline_, "audioresample"), filter, encoder};
  add_track_queue(get_pad(encoder, "src"), "audio_%u");
  fillers_.emplace_back(get_pad(encoder, "sink"), TrackFiller::Filling::kSilence, is_live_);
  link_and_start(elements);
  link_pads(source, get_pad(elements.front(), "sink"));
}

void Muxer::add_subtitles(GstPad* source) {
  const auto caps = adopt(gst_pad_query_caps(source, nullptr));
  const bool is_text = has_media_type(caps.get(), "text/x-raw");
  GstPadTemplate* pad_template = gst_element_get_pad_template(muxer_, "subtitle_%u");
  if (!type_.stores_subtitles || is_live_ ||
      !(is_text || gst_caps_can_intersect(caps.get(), GST_PAD_TEMPLATE_CAPS(pad_template)))) {
    on_loss_("subtitles");
    add_probe(source, GST_PAD_PROBE_TYPE_BUFFER,
              [](GstPadProbeInfo*) { return GST_PAD_PROBE_DROP; });
    return;
  }
  if (is_text &&
      g_strcmp0(gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "format"),
                "utf8") != 0)
    add_probe(source, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
              convert_markup_to_text);
  GstElement* entry = add_element(pipeline_, "identity silent=true");
  add_track_queue(get_pad(entry, "src"), "subtitle_%u");
  fillers_.emplace_back(
      get_pad(entry, "sink"),
      is_quicktime() ? TrackFiller::Filling::kEmptyText : TrackFiller::Filling::kGapEvent, false);
  gst_element_sync_state_with_parent(entry);
  gst_pad_link_full(source, get_pad(entry, "sink"), GST_PAD_LINK_CHECK_HIERARCHY);
}

void Muxer::advance_tracks(GstClockTime video_time) {
  const GstClockTime max_lag = is_live_ ? kMaxLiveLag : kMaxFileLag;
  for (TrackFiller& filler : fillers_) {
    if (video_time <= filler.get_end_time() + max_lag ||
        filler.fill_until(video_time - max_lag / 2, max_lag))
      continue;
    guint queued_bytes = 0;
    g_object_get(video_queue_, "current-level-bytes", &queued_bytes, nullptr);
    if ((is_live_ || queued_bytes > kMaxQueuedVideoBytes / 2) && filler.end_track())
      on_loss_("a track that does not start");
  }
}

GstPadProbeReturn Muxer::handle_video_event(GstPadProbeInfo* info) {
  if (get_event(info, GST_EVENT_EOS) != nullptr) has_video_ended_ = true;
  if (get_event(info, GST_EVENT_TOC) != nullptr && !type_.stores_chapters) on_loss_("chapters");
  if (GstEvent* event = get_event(info, GST_EVENT_TAG);
      event != nullptr && has_property(muxer_, "creation-time")) {
    GstTagList* tags = nullptr;
    g_autoptr(GstDateTime) time = nullptr;
    gst_event_parse_tag(event, &tags);
    if (gst_tag_list_get_date_time(tags, GST_TAG_DATE_TIME, &time) &&
        gst_date_time_has_second(time)) {
      g_autoptr(GDateTime) creation_time = gst_date_time_to_g_date_time(time);
      g_object_set(muxer_, "creation-time", creation_time, nullptr);
    }
  }
  return GST_PAD_PROBE_OK;
}

}  // namespace cudavision::media
