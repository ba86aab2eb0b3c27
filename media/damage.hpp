#pragma once

#include <gst/gst.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace cudavision::media {

// Finds the parts of a file that could not be read. Demuxers and decoders skip most of them without
// an error. Times are on the Timeline. It is thread-safe.
class DamageDetector {
 public:
  // For every stream. The end of the longest is compared with the container's duration.
  void add_packet(GstClockTime time, GstClockTime duration);

  // Watches a demuxer's video packets, because a parser drops invalid ones silently.
  void watch_demuxer(GstElement* demuxer);

  // The demuxer has skipped data before its next packet.
  void report_skipped_data() { has_skipped_data_ = true; }

  // `origin` is the running time of time 0.
  void set_origin(GstClockTime origin);
  void add_video_packet(GstClockTime running_time, bool follows_skipped_data = false);
  void add_frame(GstClockTime time, GstClockTime duration, bool is_corrupted);

  // Call one of these when the video ends. `duration` is the container's, if it states one.
  void finish(std::optional<GstClockTime> duration);
  void finish_with_error(std::optional<GstClockTime> duration, const std::string& cause);

  // Returns a text such as "video is missing or corrupted from 1.200 s to 4.000 s", or "" for an
  // intact file.
  std::string describe() const;

 private:
  struct Interval {
    GstClockTime start;
    std::optional<GstClockTime> end;
  };

  void add_interval(GstClockTime start, std::optional<GstClockTime> end);

  mutable std::mutex mutex_;
  std::set<GstClockTime> undecoded_times_, skip_times_;  // running times
  GstClockTime origin_ = 0;
  std::atomic<bool> has_skipped_data_ = false;
  std::optional<GstClockTime> last_frame_time_;
  GstClockTime last_frame_end_ = 0, max_frame_interval_ = 0, packets_end_ = 0;
  std::vector<Interval> intervals_;
  std::string cause_;
};

}  // namespace cudavision::media
