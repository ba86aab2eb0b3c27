#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "media/connection.hpp"
#include "media/device_selection.hpp"
#include "media/images/image_source.hpp"
#include "media/preparation.hpp"

namespace cudavision::media {

enum class LiveStatus { kOnline, kOffline, kOverloaded };

// An audio or subtitle stream. Its pad is blocked until release_tracks().
struct Track {
  StreamKind kind;
  GstPad* pad;
};

// A location's streams on one Timeline, with the video upright and progressive. A camera that drops
// is reconnected, and a live stream that outruns the pipeline has frames dropped. Unless stated,
// the methods belong to the pipeline's main context.
class Input {
 public:
  struct Options {
    GstClockTime start = 0, duration = GST_CLOCK_TIME_NONE;
    bool keeps_audio = false, keeps_subtitles = false;
    PreparationOptions preparation;
    GstCaps* camera_caps = nullptr;
    // Called once, before any video flows. Returns whether to decode on the GPU.
    std::function<bool(const Workload&)> select_device = [](const Workload&) { return false; };
    bool uses_all_decoders = false;
    // `notice` is a line for the user, or "" if the change needs none.
    std::function<void(LiveStatus, const std::string& notice)> on_status;
  };

  // The video goes to `video_sink`, converted to a format that it accepts.
  Input(Pipeline& pipeline, Location location, Options options, GstPad* video_sink);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  // Stops the pipeline.
  ~Input();

  // Ends every stream, after the frames that are already queued.
  void end_streams();

  // Releases the threads that wait for each other. Call it before the pipeline is stopped.
  void cancel();

  // Thread-safe, and final once video reaches `video_sink`.
  std::vector<Track> get_tracks() const;
  void release_tracks();
  // Whether it is several images.
  bool has_pages() const { return has_pages_; }
  bool is_live() const { return is_live_; }
  // Thread-safe. Whether end_streams() has been called.
  bool is_ending() const { return is_ending_; }

  const Location& location() const { return location_; }
  const Timeline& timeline() const { return timeline_; }
  bool has_video_ended() const { return has_video_ended_; }
  // The time at which the video will end, if that is known.
  std::optional<GstClockTime> get_end_time() const;
  // Returns what could not be read of a file, or "". Call it once the pipeline has ended.
  std::string describe_damage();

 private:
  // The first element of a stream, which outlives the connections.
  struct Entry {
    StreamKind kind;
    size_t index;
    GstElement* queue;
    gulong block_probe = 0;
    GstSegment segment{};  // the connection's
    GstClockTime default_duration = 0;
    std::atomic<bool> is_ending = false;
  };

  Entry& add_entry(StreamKind kind, size_t index, const char* description);
  void connect();
  DecoderOptions select_decoder(double pixel_count);
  GstPad* get_track_sink(StreamKind kind, size_t index);
  GstPad* get_video_sink(const GstCaps* decoded, const std::string& orientation);
  bool should_drop_frame(GstClockTime backlog);

  GstPadProbeReturn handle_event(Entry& entry, GstPadProbeInfo* info);
  GstPadProbeReturn handle_buffer(Entry& entry, GstPadProbeInfo* info);
  void send_eos(Entry& entry);

  bool handle_error(GstMessage* message);
  void handle_first_frame();
  void handle_end_of_file();
  void handle_connection_loss(const std::string& reason);
  void check_watchdog();
  void report_status(LiveStatus status, const std::string& notice) const;

  Pipeline& pipeline_;
  const Location location_;
  const Options options_;
  Timeline timeline_;
  DamageDetector damage_;
  GstPad* video_sink_;
  std::optional<bool> uses_gpu_;
  std::string first_orientation_;  // until it is sent

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;  // the video, then the tracks
  bool has_final_tracks_ = false;

  std::atomic<bool> is_live_ = false, is_camera_ = false, has_video_ended_ = false;
  std::atomic<bool> has_connection_frame_ = false, is_ending_ = false, has_pages_ = false;
  std::atomic<int> connection_id_ = 0;

  std::atomic<GstClockTime> backlog_ = 0, last_drop_time_ = 0;

  std::unique_ptr<Connection> connection_;   // null between attempts
  std::optional<ImageSource> image_source_;  // instead of a connection
  GstClockTime connection_time_ = 0;
  bool uses_udp_ = false, reached_end_of_file_ = false;
  std::chrono::milliseconds backoff_{};
  EventSource timer_, end_timer_;
  std::jthread eos_sender_;
};

}  // namespace cudavision::media
