#pragma once

#include <gst/gst.h>

#include <deque>
#include <mutex>
#include <optional>

namespace cudavision::media {

struct FramePosition {
  uint64_t index;    // in the input, from 0
  gint64 wall_time;  // of its arrival, in us since 1970
};

// Maps the running times of an input's connections to one time line that starts at 0 and only
// increases, as a player shows it. It continues through a reconnection. It is thread-safe.
class Timeline {
 public:
  enum class Range { kBefore, kInside, kAfter };

  // Only times from `start`, for `duration`, are kInside. `duration` may be GST_CLOCK_TIME_NONE.
  Timeline(GstClockTime start, GstClockTime duration);

  GstClockTime start() const { return start_; }
  GstClockTime end() const { return end_; }
  bool is_trimmed() const { return start_ > 0 || GST_CLOCK_TIME_IS_VALID(end_); }
  Range classify_time(GstClockTimeDiff time) const;

  // `origin` is the running time at which the connection's media begins.
  void begin_connection(GstClockTime origin);
  GstClockTimeDiff map_running_time(GstClockTime running_time) const;

  // Counts a compressed frame before start(), which may never be decoded.
  void count_packet_before_start();

  // Counts a decoded frame and returns its time. `running_time` may be invalid or repeated, and
  // `delay` is how long the frame has been queued.
  GstClockTime add_frame(GstClockTime running_time, GstClockTime duration, GstClockTime delay);

  // Returns the recent frame that is shown at `time`.
  FramePosition find_frame(GstClockTime time) const;

  // Of the frames inside the range.
  uint64_t get_frame_count() const;
  GstClockTime get_last_frame_end() const;

 private:
  struct Entry {
    GstClockTime time;
    FramePosition position;
  };

  const GstClockTime start_, end_;
  mutable std::mutex mutex_;
  GstClockTimeDiff offset_ = 0;
  std::deque<Entry> recent_frames_;
  std::optional<GstClockTime> last_time_;
  GstClockTime last_running_time_ = GST_CLOCK_TIME_NONE, last_end_ = 0, last_arrival_ = 0;
  uint64_t next_index_ = 0, packets_before_start_ = 0, frame_count_ = 0;
};

}  // namespace cudavision::media
