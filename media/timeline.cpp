#include "media/timeline.hpp"

#include <algorithm>
#include <utility>

namespace cudavision::media {

Timeline::Timeline(GstClockTime start, GstClockTime duration)
    : start_(start),
      end_(GST_CLOCK_TIME_IS_VALID(duration) ? start + duration : GST_CLOCK_TIME_NONE) {}

Timeline::Range Timeline::classify_time(GstClockTimeDiff time) const {
  // Containers round timestamps, Matroska to 1 ms.
  time += GST_MSECOND / 2;
  if (std::cmp_less(time, start_)) return Range::kBefore;
  return std::cmp_less(time, end_) ? Range::kInside : Range::kAfter;
}

void Timeline::begin_connection(GstClockTime origin) {
  const std::scoped_lock lock(mutex_);
  const GstClockTime time =
      last_time_ ? *last_time_ + (gst_util_get_timestamp() - last_arrival_) : 0;
  offset_ = GST_CLOCK_DIFF(origin, time);
}

GstClockTimeDiff Timeline::map_running_time(GstClockTime running_time) const {
  const std::scoped_lock lock(mutex_);
  return static_cast<GstClockTimeDiff>(running_time) + offset_;
}

void Timeline::count_packet_before_start() {
  const std::scoped_lock lock(mutex_);
  ++packets_before_start_;
}

GstClockTime Timeline::add_frame(GstClockTime running_time, GstClockTime duration,
                                 GstClockTime delay) {
  // Enough for any queue between the input and an element that posts results.
  constexpr size_t kMaxRecentFrames = 16384;
  const std::scoped_lock lock(mutex_);
  const bool has_time = std::exchange(last_running_time_, running_time) != running_time &&
                        GST_CLOCK_TIME_IS_VALID(running_time);
  GstClockTime time = has_time ? std::max<GstClockTimeDiff>(
                                     static_cast<GstClockTimeDiff>(running_time) + offset_, 0)
                               : 0;
  if (last_time_) time = std::max(time, *last_time_ + (has_time ? GST_MSECOND : duration));
  last_time_ = time;
  last_arrival_ = gst_util_get_timestamp() - delay;

  const Range range = classify_time(static_cast<GstClockTimeDiff>(time));
  if (range == Range::kBefore) ++next_index_;
  if (range != Range::kInside) return time;
  if (frame_count_++ == 0) next_index_ = std::max(next_index_, packets_before_start_);
  time = std::max(time, start_);
  last_end_ = time + duration;
  recent_frames_.push_back(
      {time, {next_index_++, g_get_real_time() - static_cast<gint64>(delay / GST_USECOND)}});
  if (recent_frames_.size() > kMaxRecentFrames) recent_frames_.pop_front();
  return time;
}

FramePosition Timeline::find_frame(GstClockTime time) const {
  const std::scoped_lock lock(mutex_);
  if (recent_frames_.empty()) return {0, g_get_real_time()};
  const auto later = std::ranges::upper_bound(recent_frames_, time, {}, &Entry::time);
  return (later == recent_frames_.begin() ? later : std::prev(later))->position;
}

uint64_t Timeline::get_frame_count() const {
  const std::scoped_lock lock(mutex_);
  return frame_count_;
}

GstClockTime Timeline::get_last_frame_end() const {
  const std::scoped_lock lock(mutex_);
  return last_end_;
}

}  // namespace cudavision::media
