#include "media/input.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "common/text.hpp"
#include "media/elements.hpp"
#include "media/tone_mapping.hpp"

namespace cudavision::media {
namespace {

using namespace std::chrono_literals;

// Without video for this long, a camera is reconnected. The first frame must wait for a keyframe.
constexpr GstClockTime kFrameTimeout = 5 * GST_SECOND;
constexpr GstClockTime kFirstFrameTimeout = 20 * GST_SECOND;
constexpr std::chrono::milliseconds kMinBackoff = 500ms, kMaxBackoff = 15s;

// A live stream is overloaded above the first backlog, which start-up stays below. Frames are then
// dropped down to the second, until none has been for kOverloadHoldTime.
constexpr GstClockTime kOverloadBacklog = 1500 * GST_MSECOND;
constexpr GstClockTime kOverloadedMaxBacklog = 300 * GST_MSECOND;
constexpr GstClockTime kOverloadHoldTime = 5 * GST_SECOND;

std::chrono::milliseconds to_milliseconds(GstClockTime time) {
  return std::chrono::milliseconds(time / GST_MSECOND + 1);
}

// Keeps the tags that still hold after processing. A phone's location must not reach a file that is
// shared.
GstEvent* filter_tags(GstEvent* event) {
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  GstTagList* kept = gst_tag_list_new_empty();
  gst_tag_list_set_scope(kept, gst_tag_list_get_scope(tags));
  for (const char* name :
       {GST_TAG_TITLE, GST_TAG_LANGUAGE_CODE, GST_TAG_DATE_TIME, GST_TAG_IMAGE_ORIENTATION}) {
    if (const GValue* value = gst_tag_list_get_value_index(tags, name, 0))
      gst_tag_list_add_value(kept, GST_TAG_MERGE_REPLACE, name, value);
  }
  return gst_event_new_tag(kept);
}

// Stock elements would discard a colorimetry that states only a range.
void complete_colorimetry(GstPadProbeInfo* info) {
  const GstCaps* caps = get_event_caps(info);
  const GstVideoInfo format = get_video_info(caps);
  const char* stated = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
  const std::string complete = take_string(gst_video_colorimetry_to_string(&format.colorimetry));
  if (stated == nullptr || complete.empty() || complete == stated) return;
  const auto completed = adopt(gst_caps_copy(caps));
  gst_caps_set_simple(completed.get(), "colorimetry", G_TYPE_STRING, complete.c_str(), nullptr);
  replace_data(info, gst_event_new_caps(completed.get()));
}

}  // namespace

Input::Input(Pipeline& pipeline, Location location, Options options, GstPad* video_sink)
    : pipeline_(pipeline),
      location_(std::move(location)),
      options_(std::move(options)),
      timeline_(options_.start, options_.duration),
      video_sink_(video_sink) {
  add_entry(StreamKind::kVideo, 0, "queue max-size-buffers=3 max-size-time=0 max-size-bytes=0");
  // tsdemux reports lost packets only as warnings, whose position is lost in the main context.
  GstBus* bus = GST_ELEMENT_BUS(pipeline.get());
  gst_bus_enable_sync_message_emission(bus);
  connect_signal(bus, "sync-message::warning", [this](GstMessage* message) {
    if (GST_IS_ELEMENT(message->src) && get_factory_name(GST_ELEMENT(message->src)) == "tsdemux")
      damage_.report_skipped_data();
  });
  pipeline.add_error_handler([this](GstMessage* message) { return handle_error(message); });
  // Once the pipeline has started.
  pipeline.invoke([this] {
    if (!is_ending_) connect();
  });
}

Input::~Input() {
  cancel();
  pipeline_.stop();
  connection_.reset();
}

void Input::cancel() {
  if (connection_) connection_->cancel();
}

Input::Entry& Input::add_entry(StreamKind kind, size_t index, const char* description) {
  Entry& entry = entries_.emplace_back(kind, index, add_element(pipeline_.get(), description));
  gst_segment_init(&entry.segment, GST_FORMAT_TIME);
  add_probe(
      get_pad(entry.queue, "sink"), GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      [this, &entry](GstPadProbeInfo* info) {
        return get_buffer(info) != nullptr ? handle_buffer(entry, info) : handle_event(entry, info);
      });
  // The time line is not the clock's, so muxers and mixers must wait for data as they do for a
  // file.
  add_probe(get_pad(entry.queue, "src"),
            GST_PAD_PROBE_TYPE_QUERY_UPSTREAM | GST_PAD_PROBE_TYPE_PUSH, [](GstPadProbeInfo* info) {
              if (GST_PAD_PROBE_INFO_QUERY(info)->type != GST_QUERY_LATENCY)
                return GST_PAD_PROBE_OK;
              gst_query_set_latency(GST_PAD_PROBE_INFO_QUERY(info), FALSE, 0, GST_CLOCK_TIME_NONE);
              return GST_PAD_PROBE_HANDLED;
            });
  return entry;
}

void Input::connect() {
  if (location_.kind() == Location::Kind::kImage) {
    image_source_.emplace(
        pipeline_, location_, options_.preparation.converts_to_srgb,
        [this](const GstCaps* first, const std::string& orientation) {
          const GstVideoInfo info = get_video_info(first);
          has_pages_ = info.fps_n > 0;
          uses_gpu_ = options_.select_device(
              {1.0 * info.width * info.height * static_cast<double>(location_.paths().size()),
               false});
          return get_video_sink(first, orientation);
        });
    return;
  }
  ++connection_id_;
  has_connection_frame_ = false;
  connection_time_ = gst_util_get_timestamp();
  connection_ = std::make_unique<Connection>(
      pipeline_, location_, SourceOptions{options_.keeps_audio, uses_udp_, options_.camera_caps},
      timeline_, damage_,
      Connection::Handlers{
          [this](StreamKind kind, size_t index) { return get_track_sink(kind, index); },
          [this] {
            const std::scoped_lock lock(mutex_);
            has_final_tracks_ = true;
          },
          [this](double pixel_count) { return select_decoder(pixel_count); },
          [this](Connection& connection, const GstCaps* decoded) {
            is_live_ = connection.is_live();
            is_camera_ = connection.is_camera();
            return get_video_sink(decoded, connection.get_orientation());
          },
          [this](GstClockTime backlog) { return should_drop_frame(backlog); }});
  connection_->start();
  if (!location_.is_file())
    timer_.call_after(to_milliseconds(kFrameTimeout), [this] { check_watchdog(); });
}

DecoderOptions Input::select_decoder(double pixel_count) {
  if (!uses_gpu_) uses_gpu_ = options_.select_device({pixel_count, true});
  return {.prefers_software = !*uses_gpu_, .is_parallel = *uses_gpu_ && options_.uses_all_decoders};
}

GstPad* Input::get_track_sink(StreamKind kind, size_t index) {
  const std::scoped_lock lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.kind == kind && entry.index == index) return get_pad(entry.queue, "sink");
  }
  if (has_final_tracks_ ||
      !(kind == StreamKind::kAudio ? options_.keeps_audio : options_.keeps_subtitles))
    return nullptr;
  Entry& entry = add_entry(kind, index, "queue max-size-buffers=0 max-size-time=0");
  entry.block_probe = add_probe(get_pad(entry.queue, "src"), GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM,
                                [](GstPadProbeInfo*) { return GST_PAD_PROBE_OK; });
  gst_element_sync_state_with_parent(entry.queue);
  return get_pad(entry.queue, "sink");
}

GstPad* Input::get_video_sink(const GstCaps* decoded, const std::string& orientation) {
  std::unique_lock lock(mutex_);
  GstElement* queue = entries_.front().queue;
  lock.unlock();
  if (gst_pad_is_linked(get_pad(queue, "src"))) return get_pad(queue, "sink");
  first_orientation_ = orientation;
  // A converter's negotiation takes as long as a photo's decoding.
  const bool is_direct =
      location_.kind() == Location::Kind::kImage && !has_pages_ && orientation.empty() &&
      !options_.preparation.tone_maps &&
      !gst_caps_is_empty(
          adopt(gst_pad_query_caps(video_sink_, const_cast<GstCaps*>(decoded))).get());
  std::vector elements{queue};
  if (!is_direct) {
    elements.push_back(add_preparation(pipeline_.get(), decoded, !orientation.empty(),
                                       uses_gpu_ == true, options_.preparation));
    if (options_.preparation.tone_maps) elements.push_back(add_tone_mapper(pipeline_.get(), true));
    elements.push_back(add_format_converter(pipeline_.get()));
  }
  link_pads(get_pad(elements.back(), "src"), video_sink_);
  link_and_start(elements);
  return get_pad(queue, "sink");
}

std::vector<Track> Input::get_tracks() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Track> tracks;
  for (const Entry& entry : entries_) {
    if (entry.kind != StreamKind::kVideo)
      tracks.push_back({entry.kind, get_pad(entry.queue, "src")});
  }
  return tracks;
}

void Input::release_tracks() {
  const std::scoped_lock lock(mutex_);
  for (Entry& entry : entries_) {
    if (entry.block_probe != 0)
      gst_pad_remove_probe(get_pad(entry.queue, "src"), std::exchange(entry.block_probe, 0));
  }
}

bool Input::should_drop_frame(GstClockTime backlog) {
  backlog_ = backlog;
  const GstClockTime now = gst_util_get_timestamp();
  const bool was_overloaded = last_drop_time_ != 0;
  if (backlog <= (was_overloaded ? kOverloadedMaxBacklog : kOverloadBacklog)) {
    if (was_overloaded && now - last_drop_time_ > kOverloadHoldTime) {
      last_drop_time_ = 0;
      pipeline_.invoke([this] {
        report_status(LiveStatus::kOnline,
                      "frames of " + location_.name() + " are no longer dropped");
      });
    }
    return false;
  }
  last_drop_time_ = now;
  if (!was_overloaded)
    pipeline_.invoke([this] {
      report_status(LiveStatus::kOverloaded,
                    "processing is slower than " + location_.name() + ", so frames are dropped");
    });
  return true;
}

GstPadProbeReturn Input::handle_event(Entry& entry, GstPadProbeInfo* info) {
  GstEvent* event = GST_PAD_PROBE_INFO_EVENT(info);
  const bool is_video = entry.kind == StreamKind::kVideo;
  switch (event->type) {
    case GST_EVENT_SEGMENT: {
      gst_event_copy_segment(event, &entry.segment);
      GstSegment segment;
      gst_segment_init(&segment, GST_FORMAT_TIME);
      segment.start = segment.time = segment.position = timeline_.start();
      replace_data(info, gst_event_new_segment(&segment));
      return GST_PAD_PROBE_OK;
    }
    case GST_EVENT_CAPS: {
      const GstCaps* caps = get_event_caps(info);
      int numerator = 0, denominator = 1;
      gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &numerator,
                                 &denominator);
      entry.default_duration = numerator > 0
                                   ? gst_util_uint64_scale_int(GST_SECOND, denominator, numerator)
                                   : GST_SECOND / kDefaultFrameRate;
      if (!is_video) return GST_PAD_PROBE_OK;
      complete_colorimetry(info);
      // Tags follow the caps, but the orientation determines the output's size.
      if (!first_orientation_.empty())
        gst_pad_send_event(get_pad(entry.queue, "sink"),
                           make_orientation_event(std::exchange(first_orientation_, "")));
      return GST_PAD_PROBE_OK;
    }
    case GST_EVENT_TAG: replace_data(info, filter_tags(event)); return GST_PAD_PROBE_OK;
    case GST_EVENT_EOS:
      if (!entry.is_ending && (is_camera_ || is_video)) {
        // The main context decides what the end of the source means.
        if (is_video)
          pipeline_.invoke([this, id = connection_id_.load()] {
            if (id != connection_id_ || (!connection_ && !image_source_) || is_ending_) return;
            is_camera_ ? handle_connection_loss(location_.name() + " has ended its stream")
                       : handle_end_of_file();
          });
        if (is_camera_) return GST_PAD_PROBE_DROP;
      }
      if (is_video) has_video_ended_ = true;
      return GST_PAD_PROBE_OK;
    case GST_EVENT_GAP:
    case GST_EVENT_STREAM_GROUP_DONE:
    case GST_EVENT_FLUSH_START:
    case GST_EVENT_FLUSH_STOP: return GST_PAD_PROBE_DROP;
    default: return GST_PAD_PROBE_OK;
  }
}

GstPadProbeReturn Input::handle_buffer(Entry& entry, GstPadProbeInfo* info) {
  GstBuffer* buffer = get_buffer(info);
  const bool is_video = entry.kind == StreamKind::kVideo;
  const GstClockTime running_time =
      entry.segment.format == GST_FORMAT_TIME
          ? gst_segment_to_running_time(&entry.segment, GST_FORMAT_TIME, buffer->pts)
          : GST_CLOCK_TIME_NONE;
  GstClockTime duration = buffer->duration;
  GstClockTimeDiff time = 0;
  if (is_video) {
    if (!GST_CLOCK_TIME_IS_VALID(duration) || duration == 0) duration = entry.default_duration;
    time = static_cast<GstClockTimeDiff>(timeline_.add_frame(running_time, duration, backlog_));
    if (!has_connection_frame_.exchange(true)) pipeline_.invoke([this] { handle_first_frame(); });
  } else if (GST_CLOCK_TIME_IS_VALID(running_time)) {
    time = timeline_.map_running_time(running_time);
  } else {
    return GST_PAD_PROBE_DROP;
  }

  const Timeline::Range range = timeline_.classify_time(time);
  if (range == Timeline::Range::kAfter) {
    if (is_video && is_live_) pipeline_.invoke([this] { end_streams(); });
    send_eos(entry);
  }
  if (range != Timeline::Range::kInside) return GST_PAD_PROBE_DROP;
  if (is_video && !is_live_)
    damage_.add_frame(time, duration, GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_CORRUPTED));

  if (!gst_buffer_is_writable(buffer)) {
    GstBuffer* copy = gst_buffer_copy(buffer);
    // Otherwise the decoder's pool would discard the buffer, whose memory is still in use.
    gst_buffer_add_parent_buffer_meta(copy, buffer);
    replace_data(info, buffer = copy);
  }
  buffer->pts = std::max<GstClockTime>(std::max<GstClockTimeDiff>(time, 0), timeline_.start());
  buffer->dts = GST_CLOCK_TIME_NONE;
  buffer->duration = duration;
  return GST_PAD_PROBE_OK;
}

void Input::send_eos(Entry& entry) {
  if (!entry.is_ending.exchange(true))
    gst_pad_send_event(get_pad(entry.queue, "sink"), gst_event_new_eos());
}

void Input::end_streams() {
  if (is_ending_.exchange(true)) return;
  timer_.cancel();
  std::vector<Entry*> entries;
  {
    const std::scoped_lock lock(mutex_);
    has_final_tracks_ = true;
    for (Entry& entry : entries_) entries.push_back(&entry);
  }
  // On its own thread, because the event waits behind a slow frame.
  eos_sender_ = std::jthread([this, entries] {
    if (!gst_pad_is_linked(get_pad(entries.front()->queue, "src")))
      gst_pad_link_maybe_ghosting(get_pad(entries.front()->queue, "src"), video_sink_);
    for (Entry* entry : entries) send_eos(*entry);
  });
}

std::optional<GstClockTime> Input::get_end_time() const {
  const std::optional duration = connection_ ? connection_->query_duration() : std::nullopt;
  const GstClockTime end = std::min(duration.value_or(GST_CLOCK_TIME_NONE), timeline_.end());
  return GST_CLOCK_TIME_IS_VALID(end) ? std::optional(end) : std::nullopt;
}

void Input::report_status(LiveStatus status, const std::string& notice) const {
  if (options_.on_status) options_.on_status(status, notice);
}

void Input::handle_first_frame() {
  if (!is_live_) return;
  const bool is_reconnection = std::exchange(backoff_, {}) > 0s;
  report_status(LiveStatus::kOnline, is_reconnection ? location_.name() + " is back" : "");
  // No frame ends the time line while a camera is offline.
  if (!is_reconnection && is_camera_ && GST_CLOCK_TIME_IS_VALID(timeline_.end()))
    end_timer_.call_after(to_milliseconds(timeline_.end() + kOverloadBacklog),
                          [this] { end_streams(); });
}

void Input::handle_end_of_file() {
  if (timeline_.get_frame_count() == 0)
    throw std::runtime_error(
        format_text("cannot read {}: {}", location_.name(),
                    timeline_.start() > 0 ? "it ends before the start time" : "it has no frames"));
  reached_end_of_file_ = true;
}

std::string Input::describe_damage() {
  if (image_source_) return image_source_->describe_damage();
  if (std::exchange(reached_end_of_file_, false) && !is_live_)
    damage_.finish(connection_->has_exact_duration() ? connection_->query_duration()
                                                     : std::nullopt);
  return damage_.describe();
}

bool Input::handle_error(GstMessage* message) {
  if (!connection_ || !connection_->contains(message->src)) return false;
  if (message->type == GST_MESSAGE_WARNING || is_ending_) return true;
  std::string cause = connection_->source_state().describe_certificate_error();
  if (cause.empty()) cause = pipeline_.describe_error(message);
  const std::string text = format_text("cannot read {}: {}", location_.name(), cause);
  if (is_camera_ || connection_->is_camera()) {
    handle_connection_loss(text);
  } else if (timeline_.get_frame_count() == 0) {
    throw std::runtime_error(location_.explain_error(text));
  } else {
    damage_.finish_with_error(connection_->query_duration(), cause);
    reached_end_of_file_ = false;
    end_streams();
  }
  return true;
}

void Input::check_watchdog() {
  if (!is_camera_ && !connection_->is_camera()) return;
  const GstClockTime arrival = connection_->get_last_packet_arrival();
  const GstClockTime deadline =
      arrival != 0 ? arrival + kFrameTimeout : connection_time_ + kFirstFrameTimeout;
  const GstClockTime now = gst_util_get_timestamp();
  if (now < deadline)
    return timer_.call_after(to_milliseconds(std::min(deadline - now, kFrameTimeout)),
                             [this] { check_watchdog(); });
  pipeline_.call_or_fail([this] { handle_connection_loss(location_.name() + " sends no frames"); });
}

void Input::handle_connection_loss(const std::string& reason) {
  // RTSP is tried over TCP first, which loses no packets, and then over UDP.
  const bool has_transport_failed =
      connection_->source_state().has_session && !has_connection_frame_;
  connection_.reset();
  if (has_transport_failed) uses_udp_ = !uses_udp_;
  if (timeline_.get_frame_count() == 0 && !has_connection_frame_ && backoff_ == 0s) {
    if (has_transport_failed && uses_udp_) return connect();
    // A camera that has never worked is more likely mistyped than down.
    throw std::runtime_error(location_.explain_error(reason));
  }
  backoff_ = std::clamp(2 * backoff_, kMinBackoff, kMaxBackoff);
  report_status(LiveStatus::kOffline, format_text("{}; reconnecting in {} s", reason,
                                                  std::chrono::duration<double>(backoff_).count()));
  timer_.call_after(backoff_, [this] { pipeline_.call_or_fail([this] { connect(); }); });
}

}  // namespace cudavision::media
