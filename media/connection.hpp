#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "media/damage.hpp"
#include "media/decoders.hpp"
#include "media/pipeline.hpp"
#include "media/source.hpp"
#include "media/timeline.hpp"

namespace cudavision::media {

enum class StreamKind { kVideo, kAudio, kSubtitle, kOther };

// One connection to a location, as a bin in the pipeline:
//
//   source ! parse stage ! queue ! decoder
//
// The parse stage gives compressed streams. Frames before the time line's start are skipped there,
// and a live stream's backlog waits there, where it takes little memory.
class Connection {
 public:
  // All are called on streaming threads.
  struct Handlers {
    // Returns the pad that takes the index-th stream of a kind other than video, or null to drop
    // it.
    std::function<GstPad*(StreamKind, size_t index)> get_track_sink;
    // Called once the streams are known, before any data flows.
    std::function<void()> on_start;
    // Gets the video's number of pixels in all frames, which is infinite if it is unknown.
    std::function<DecoderOptions(double pixel_count)> select_decoder;
    // Returns the pad that takes the decoded video.
    std::function<GstPad*(Connection&, const GstCaps* decoded)> get_video_sink;
    // For a live stream. `backlog` is the duration queued behind a decoded frame.
    std::function<bool(GstClockTime backlog)> should_drop_frame;
  };

  Connection(Pipeline& pipeline, const Location& location, const SourceOptions& options,
             Timeline& timeline, DamageDetector& damage, Handlers handlers);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  void start();
  // Releases the streaming threads that wait for each other. Call it before stopping the pipeline.
  void cancel();

  bool contains(GstObject* object) const {
    return gst_object_has_as_ancestor(object, GST_OBJECT(bin_));
  }
  const SourceState& source_state() const { return source_state_; }

  // A camera is reconnected when it ends. Both may become true after start(), before any data
  // flows.
  bool is_camera() const { return is_camera_; }
  bool is_live() const { return is_live_; }

  // From gst_util_get_timestamp(), or 0 before the first keyframe.
  GstClockTime get_last_packet_arrival() const { return last_packet_arrival_; }

  // These are valid from get_video_sink() on.
  // Returns the image-orientation tag, or "" if the video is upright.
  std::string get_orientation() const;
  std::optional<GstClockTime> query_duration() const;
  // Whether that duration is stored in the container, and not estimated.
  bool has_exact_duration() const { return has_exact_duration_; }

 private:
  struct Stream {
    StreamKind kind;
    GstPad* pad;  // of the parse stage
    GstPad* sink = nullptr;
    GstElement* queue = nullptr;
    std::optional<GstClockTime> first_time;  // set by its first packet or EOS
    bool has_passed_packet = false;
    bool needs_keyframe = false;
    std::vector<Ptr<GstBuffer>> held_packets;  // the GOP that may contain the start
  };

  void configure_element(GstElement* element);
  void add_parse_stage(GstPad* source);
  void add_stream(GstPad* pad);
  void add_decoder(Stream& stream);
  void link_decoded_pad(Stream& stream, GstPad* pad, const GstCaps* decoded);
  void require_video();

  GstPadProbeReturn handle_data(Stream& stream, GstPadProbeInfo* info);
  bool wait_for_start(Stream& stream, GstClockTime time);
  bool should_pass_live_packet(Stream& stream, GstBuffer* packet);
  bool should_pass_file_packet(Stream& stream, GstBuffer* packet, GstClockTime running_time);
  void fail(const std::string& cause);

  Pipeline& pipeline_;
  const Location& location_;
  Timeline& timeline_;
  DamageDetector& damage_;
  const Handlers handlers_;
  const bool needs_audio_;
  const GstClockTime creation_time_ = gst_util_get_timestamp();
  SourceState source_state_;
  GstElement* bin_;
  std::atomic<bool> is_camera_, is_live_, uses_arrival_times_ = false, has_exact_duration_ = false,
                                          is_matroska_ = false;
  std::atomic<GstClockTime> last_packet_arrival_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Stream> streams_;
  Stream* video_ = nullptr;
  std::optional<GstClockTime> origin_;
  bool is_cancelled_ = false;
};

}  // namespace cudavision::media
