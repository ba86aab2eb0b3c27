#include "media/connection.hpp"

#include <gst/pbutils/pbutils.h>
#include <gst/video/video.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "media/demuxer_fixes.hpp"
#include "media/elements.hpp"

namespace cudavision::media {
namespace {

using namespace std::chrono_literals;

// How long the first video packet waits for each audio stream's. A camera that lists audio and
// sends none by then is recorded without it.
constexpr auto kFileAudioTimeout = 200ms;
constexpr auto kLiveAudioTimeout = 1s;

// Beyond either, the decoder itself is too slow, and packets are dropped up to a keyframe. The byte
// limit is for raw webcam frames.
constexpr GstClockTime kMaxBacklog = 3 * GST_SECOND;
constexpr guint kMaxBacklogBytes = 256'000'000;

StreamKind classify_stream(const GstCaps* caps) {
  if (has_media_type(caps, "video/") || has_media_type(caps, "image/")) return StreamKind::kVideo;
  if (has_media_type(caps, "audio/")) return StreamKind::kAudio;
  const bool is_subtitle = std::ranges::any_of(
      std::array{"text/", "subpicture/", "subtitle/", "application/x-ass", "application/x-ssa"},
      [&](const char* prefix) { return has_media_type(caps, prefix); });
  return is_subtitle ? StreamKind::kSubtitle : StreamKind::kOther;
}

// Infinite if the size or the duration is unknown, as in a pipe.
double estimate_pixel_count(GstPad* pad, GstClockTime max_duration) {
  const GstVideoInfo info = get_video_info(get_caps(pad).get());
  gint64 duration = -1;
  gst_pad_query_duration(pad, GST_FORMAT_TIME, &duration);
  max_duration = std::min(max_duration,
                          duration > 0 ? static_cast<GstClockTime>(duration) : GST_CLOCK_TIME_NONE);
  if (info.width == 0 || !GST_CLOCK_TIME_IS_VALID(max_duration)) return INFINITY;
  const double frame_rate = info.fps_n > 0 ? 1.0 * info.fps_n / info.fps_d : kDefaultFrameRate;
  return static_cast<double>(max_duration) / GST_SECOND * frame_rate * info.width * info.height;
}

bool is_keyframe(GstBuffer* packet) {
  return !GST_BUFFER_FLAG_IS_SET(packet, GST_BUFFER_FLAG_DELTA_UNIT);
}

GstClockTime get_backlog(GstElement* queue) {
  guint64 time = 0;
  guint bytes = 0;
  g_object_get(queue, "current-level-time", &time, "current-level-bytes", &bytes, nullptr);
  return bytes == 0 ? 0
                    : std::max(time, gst_util_uint64_scale(kMaxBacklog, bytes, kMaxBacklogBytes));
}

}  // namespace

Connection::Connection(Pipeline& pipeline, const Location& location, const SourceOptions& options,
                       Timeline& timeline, DamageDetector& damage, Handlers handlers)
    : pipeline_(pipeline),
      location_(location),
      timeline_(timeline),
      damage_(damage),
      handlers_(std::move(handlers)),
      needs_audio_(options.requests_audio),
      bin_(add_element(pipeline.get(), "bin async-handling=true")),
      is_camera_(location.kind() == Location::Kind::kRtsp ||
                 location.kind() == Location::Kind::kDevice),
      is_live_(is_camera_.load()) {
  // Its state is independent, so that a reconnection never pauses the pipeline. A pipeline would
  // also retry its state change in a busy loop while this bin's is pending.
  gst_element_set_locked_state(bin_, TRUE);
  connect_signal(bin_, "deep-element-added",
                 [this](GstBin*, GstElement* element) { configure_element(element); });
  try {
    GstElement* source = add_source(bin_, location, options, source_state_);
    connect_signal(source, "pad-added",
                   [this](GstPad* pad) { pipeline_.call_or_fail([&] { add_parse_stage(pad); }); });
    for (const GList* pad = source->srcpads; pad != nullptr; pad = pad->next)
      add_parse_stage(GST_PAD(pad->data));
  } catch (const std::runtime_error& error) {
    fail(error.what());
  }
}

Connection::~Connection() {
  cancel();
  gst_element_set_state(bin_, GST_STATE_NULL);
  gst_bin_remove(GST_BIN(pipeline_.get()), bin_);
}

void Connection::start() {
  const auto clock = adopt(gst_system_clock_obtain());
  gst_element_set_clock(bin_, clock.get());
  gst_element_set_base_time(bin_, gst_clock_get_time(clock.get()));
  gst_element_set_state(bin_, GST_STATE_PLAYING);
}

void Connection::cancel() {
  const std::scoped_lock lock(mutex_);
  is_cancelled_ = true;
  changed_.notify_all();
}

// Posts the error from the bin, so that it is handled like its elements' errors.
void Connection::fail(const std::string& cause) {
  GST_ELEMENT_ERROR(bin_, STREAM, FAILED, ("%s", cause.c_str()), (nullptr));
}

void Connection::configure_element(GstElement* element) {
  const std::string_view factory = get_factory_name(element);
  if (factory == "qtdemux") fix_qtdemux(element);
  if (factory == "matroskademux") {
    is_matroska_ = true;
    fix_matroskademux(element);
  }
  if (location_.is_file() &&
      (factory == "qtdemux" || factory == "matroskademux" || factory == "tsdemux"))
    damage_.watch_demuxer(element);
  if (factory == "qtdemux" || factory == "matroskademux" || factory == "flvdemux")
    has_exact_duration_ = true;
  if (factory == "multipartdemux" && location_.kind() == Location::Kind::kHttp) {
    g_object_set(element, "single-stream", TRUE, nullptr);
    is_camera_ = is_live_ = uses_arrival_times_ = true;
  }
}

// A decodebin that stops before the decoders. Unlike parsebin, it queues each stream, and exposes
// all of a file's streams at once.
void Connection::add_parse_stage(GstPad* source) {
  GstElement* stage = add_element(bin_, "decodebin");
  connect_signal(stage, "autoplug-select", [](GstPad*, GstCaps*, GstElementFactory* factory) {
    return gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER) ? kExpose
                                                                                       : kTry;
  });
  connect_signal(stage, "unknown-type", [this](GstPad*, GstCaps* caps) {
    if (needs_audio_ && classify_stream(caps) == StreamKind::kAudio)
      fail("GStreamer has no " + take_string(gst_pb_utils_get_decoder_description(caps)) +
           " for its audio; --no-audio omits it");
  });
  connect_signal(stage, "pad-added",
                 [this](GstPad* pad) { pipeline_.call_or_fail([&] { add_stream(pad); }); });
  // A source with one pad for each stream never says that there are no more.
  if (GST_PAD_PAD_TEMPLATE(source) != nullptr &&
      GST_PAD_PAD_TEMPLATE(source)->presence == GST_PAD_ALWAYS)
    connect_signal(stage, "no-more-pads", [this] { require_video(); });
  link_pads(source, get_pad(stage, "sink"));
  gst_element_sync_state_with_parent(stage);
}

void Connection::require_video() {
  const std::scoped_lock lock(mutex_);
  if (video_ != nullptr) return;
  const std::string missing = pipeline_.get_missing_plugin();
  fail(missing.empty() ? "it has no video" : "GStreamer has no " + missing);
}

void Connection::add_stream(GstPad* pad) {
  std::unique_lock lock(mutex_);
  StreamKind kind = classify_stream(get_caps(pad).get());
  if (kind == StreamKind::kVideo && video_ != nullptr) {
    if (origin_ && !is_live_) fail("its streams change midway");
    kind = StreamKind::kOther;
  }
  const size_t index = std::ranges::count(streams_, kind, &Stream::kind);
  Stream& stream = streams_.emplace_back(kind, pad);
  stream.needs_keyframe = kind == StreamKind::kVideo;
  if (kind == StreamKind::kVideo) video_ = &stream;
  if (kind == StreamKind::kAudio || kind == StreamKind::kSubtitle)
    stream.sink = handlers_.get_track_sink(kind, index);
  lock.unlock();

  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [this, &stream](GstPadProbeInfo* info) { return handle_data(stream, info); });
  if (kind == StreamKind::kSubtitle && stream.sink != nullptr) {
    link_pads(pad, stream.sink);
  } else if (kind == StreamKind::kVideo || stream.sink != nullptr) {
    add_decoder(stream);
  }
}

void Connection::add_decoder(Stream& stream) {
  const auto query = adopt(gst_query_new_latency());
  gboolean is_live = FALSE;
  if (gst_pad_query(stream.pad, query.get()))
    gst_query_parse_latency(query.get(), &is_live, nullptr, nullptr);
  if (is_live) is_live_ = true;

  // should_pass_live_packet() bounds a live queue, so that the source is never blocked.
  stream.queue =
      add_element(bin_, is_live_ ? "queue max-size-buffers=0 max-size-time=0 max-size-bytes=0"
                                 : "queue max-size-buffers=4 max-size-time=0");
  DecoderOptions options;
  if (stream.kind == StreamKind::kVideo) {
    const GstClockTime max_duration = GST_CLOCK_TIME_IS_VALID(timeline_.end())
                                          ? timeline_.end() - timeline_.start()
                                          : GST_CLOCK_TIME_NONE;
    options = handlers_.select_decoder(is_live_ ? INFINITY
                                                : estimate_pixel_count(stream.pad, max_duration));
    options.is_parallel &= !is_live_;
  }
  GstElement* decoder =
      media::add_decoder(bin_, get_caps(stream.pad).get(), options,
                         [this, &stream](GstPad* pad, const GstCaps* decoded) {
                           pipeline_.call_or_fail([&] { link_decoded_pad(stream, pad, decoded); });
                         });
  link_and_start(std::array{stream.queue, decoder});
  link_pads(stream.pad, get_pad(stream.queue, "sink"));
}

void Connection::link_decoded_pad(Stream& stream, GstPad* pad, const GstCaps* decoded) {
  GstPad* sink = stream.sink;
  if (stream.kind == StreamKind::kVideo) {
    sink = handlers_.get_video_sink(*this, decoded);
    if (is_live_) {
      add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [this, &stream](GstPadProbeInfo*) {
        return handlers_.should_drop_frame(get_backlog(stream.queue)) ? GST_PAD_PROBE_DROP
                                                                      : GST_PAD_PROBE_OK;
      });
    }
  }
  // decodebin replaces its pad if the codec changes.
  if (const auto previous = adopt(gst_pad_get_peer(sink)))
    gst_element_remove_pad(bin_, previous.get());
  link_pads(pad, sink);
}

GstPadProbeReturn Connection::handle_data(Stream& stream, GstPadProbeInfo* info) {
  const bool is_used = stream.kind == StreamKind::kVideo || stream.sink != nullptr;
  if (GstEvent* gap = get_event(info, GST_EVENT_GAP)) {
    // A stream with no more packets must still end at the time line's end.
    GstClockTime timestamp = 0;
    gst_event_parse_gap(gap, &timestamp, nullptr);
    const GstClockTime running_time = get_running_time(stream.pad, timestamp);
    if (stream.sink != nullptr && GST_CLOCK_TIME_IS_VALID(running_time) &&
        stream.has_passed_packet &&
        timeline_.classify_time(timeline_.map_running_time(running_time) - GST_SECOND) ==
            Timeline::Range::kAfter)
      gst_pad_push_event(stream.pad, gst_event_new_eos());
    return GST_PAD_PROBE_DROP;
  }
  if (get_event(info, GST_EVENT_EOS) != nullptr && is_used && !stream.has_passed_packet) {
    // A decoder that has had no data would fail instead of forwarding the event.
    if (stream.kind == StreamKind::kVideo) {
      fail(timeline_.start() > 0 ? "it ends before the start time" : "it has no frames");
    } else {
      wait_for_start(stream, GST_CLOCK_TIME_NONE);
      gst_pad_send_event(stream.sink, gst_event_new_eos());
    }
    gst_event_unref(GST_PAD_PROBE_INFO_EVENT(info));
    return GST_PAD_PROBE_HANDLED;
  }
  GstBuffer* packet = get_buffer(info);
  if (packet == nullptr || stream.kind == StreamKind::kOther)
    return packet == nullptr ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
  // The packets that should_pass_file_packet() is pushing.
  if (!stream.held_packets.empty() && stream.has_passed_packet) return GST_PAD_PROBE_OK;

  if (uses_arrival_times_) {
    info->data = packet = gst_buffer_make_writable(packet);
    packet->pts = packet->dts = gst_util_get_timestamp() - creation_time_;
  }
  if (is_live_ && is_used && !should_pass_live_packet(stream, packet)) return GST_PAD_PROBE_DROP;
  const GstClockTime running_time =
      get_running_time(stream.pad, GST_BUFFER_PTS_IS_VALID(packet) ? packet->pts : packet->dts);
  // A packet without a running time is untimed, or precedes an edit list's start.
  if (!wait_for_start(stream, GST_CLOCK_TIME_IS_VALID(running_time) ? running_time : 0))
    return GST_PAD_PROBE_DROP;
  if (!is_live_ && !should_pass_file_packet(stream, packet, running_time))
    return GST_PAD_PROBE_DROP;
  stream.has_passed_packet = is_used;
  return is_used ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
}

// The time line starts with the earliest stream, so each stream's first packet waits for the
// others'. Returns whether the packet may pass.
bool Connection::wait_for_start(Stream& stream, GstClockTime time) {
  std::unique_lock lock(mutex_);
  if (origin_) return true;
  const bool is_first = !stream.first_time;
  if (is_first) stream.first_time = time;
  changed_.notify_all();
  if (stream.kind != StreamKind::kVideo) {
    const auto has_started = [&] { return origin_ || is_cancelled_; };
    // A live stream's first keyframe may be behind many audio packets.
    if (!is_live_) changed_.wait(lock, has_started);
    if (is_live_ && is_first) changed_.wait_for(lock, kLiveAudioTimeout, has_started);
    return origin_.has_value();
  }

  const auto is_audio = [](const Stream& other) { return other.kind == StreamKind::kAudio; };
  changed_.wait_for(lock, is_live_ ? kLiveAudioTimeout : kFileAudioTimeout, [&] {
    const size_t started_count = std::ranges::count_if(
        streams_, [&](const Stream& other) { return is_audio(other) && other.first_time; });
    return is_cancelled_ ||
           started_count >= std::max<size_t>(std::ranges::count_if(streams_, is_audio),
                                             source_state_.listed_audio_count);
  });
  GstClockTime origin = time;
  for (const Stream& other : streams_) {
    if (!is_live_ && is_audio(other) && other.first_time)
      origin = std::min(origin, *other.first_time);
  }
  timeline_.begin_connection(origin);
  damage_.set_origin(origin);
  handlers_.on_start();
  origin_ = origin;
  changed_.notify_all();
  return true;
}

bool Connection::should_pass_live_packet(Stream& stream, GstBuffer* packet) {
  if (stream.queue == nullptr) return true;
  const bool is_backlogged = get_backlog(stream.queue) > kMaxBacklog;
  stream.needs_keyframe = is_backlogged || (stream.needs_keyframe && !is_keyframe(packet));
  if (stream.kind == StreamKind::kVideo && (stream.has_passed_packet || !stream.needs_keyframe))
    last_packet_arrival_ = gst_util_get_timestamp();
  return !stream.needs_keyframe;
}

// Skips to the GOP that contains the start. Unlike a seek, this is exact in every container, and
// counts the frames that it skips.
bool Connection::should_pass_file_packet(Stream& stream, GstBuffer* packet,
                                         GstClockTime running_time) {
  const bool is_video = stream.kind == StreamKind::kVideo;
  const bool has_time = GST_CLOCK_TIME_IS_VALID(running_time);
  const GstClockTimeDiff time =
      has_time ? std::max<GstClockTimeDiff>(timeline_.map_running_time(running_time), 0) : 0;
  const bool is_before_start = timeline_.classify_time(time) == Timeline::Range::kBefore;
  if (has_time) damage_.add_packet(time, packet->duration);
  if (has_time && is_video && is_before_start) timeline_.count_packet_before_start();
  if (is_video && !is_before_start && has_time && GST_BUFFER_PTS_IS_VALID(packet))
    damage_.add_video_packet(running_time);

  const bool is_untimed = !GST_BUFFER_PTS_IS_VALID(packet) && !GST_BUFFER_DTS_IS_VALID(packet);
  if (stream.has_passed_packet) return true;
  // Audio decoders need some earlier packets to converge.
  if (!is_video)
    return is_untimed || timeline_.classify_time(time + GST_SECOND) != Timeline::Range::kBefore;
  if (is_before_start && !is_untimed) {
    if (is_keyframe(packet)) stream.held_packets.clear();
    stream.held_packets.emplace_back(gst_buffer_ref(packet));
    return false;
  }
  stream.has_passed_packet = true;
  for (Ptr<GstBuffer>& held : stream.held_packets) gst_pad_push(stream.pad, held.release());
  stream.held_packets.clear();
  return true;
}

std::string Connection::get_orientation() const {
  const std::scoped_lock lock(mutex_);
  std::string orientation;
  for (guint i = 0;
       const auto event = adopt(gst_pad_get_sticky_event(video_->pad, GST_EVENT_TAG, i)); ++i) {
    GstTagList* tags = nullptr;
    gchar* value = nullptr;
    gst_event_parse_tag(event.get(), &tags);
    const bool has_precedence =
        orientation.empty() || gst_tag_list_get_scope(tags) == GST_TAG_SCOPE_STREAM;
    if (has_precedence && gst_tag_list_get_string(tags, GST_TAG_IMAGE_ORIENTATION, &value))
      orientation = take_string(value);
  }
  return orientation == "rotate-0" ? "" : orientation;
}

std::optional<GstClockTime> Connection::query_duration() const {
  std::unique_lock lock(mutex_);
  if (is_live_ || !origin_) return std::nullopt;
  GstClockTime origin = has_exact_duration_ ? *origin_ : 0;
  lock.unlock();
  gint64 duration = 0;
  gst_pad_query_duration(video_->pad, GST_FORMAT_TIME, &duration);
  const GstSegment segment = get_segment(video_->pad);
  // A Matroska file's duration includes the time before its first cluster, and an MP4 file's may
  // include what its edit list omits.
  if (is_matroska_) {
    origin += segment.start;
  } else if (has_exact_duration_ && GST_CLOCK_TIME_IS_VALID(segment.stop)) {
    duration = std::min(duration, static_cast<gint64>(segment.base + segment.stop - segment.start));
  }
  return std::cmp_greater(duration, origin) ? std::optional(duration - origin) : std::nullopt;
}

}  // namespace cudavision::media
