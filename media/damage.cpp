#include "media/damage.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "media/callbacks.hpp"
#include "media/elements.hpp"

namespace cudavision::media {
namespace {

// Removes the times up to `last`, and returns whether any was at or after `first`.
bool take_times(std::set<GstClockTime>& times, GstClockTime first, GstClockTime last) {
  const auto end = times.upper_bound(last);
  const bool is_found = end != times.begin() && *std::prev(end) >= first;
  times.erase(times.begin(), end);
  return is_found;
}

}  // namespace

void DamageDetector::add_packet(GstClockTime time, GstClockTime duration) {
  const std::scoped_lock lock(mutex_);
  packets_end_ = std::max(packets_end_, time + (GST_CLOCK_TIME_IS_VALID(duration) ? duration : 0));
}

void DamageDetector::watch_demuxer(GstElement* demuxer) {
  if (get_factory_name(demuxer) == "matroskademux") {
    // It does not report skipping to the next cluster, but it searches in reads of this size.
    constexpr guint kSearchReadSize = 128 * 1024;
    add_probe(get_pad(demuxer, "sink"), GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_PULL,
              [this](GstPadProbeInfo* info) {
                if (info->size == kSearchReadSize) report_skipped_data();
                return GST_PAD_PROBE_OK;
              });
  }
  connect_signal(demuxer, "pad-added", [this](GstPad* pad) {
    if (!g_str_has_prefix(GST_OBJECT_NAME(pad), "video_0")) return;
    add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [this, pad](GstPadProbeInfo* info) {
      const GstBuffer* packet = get_buffer(info);
      add_video_packet(get_running_time(pad, packet->pts), has_skipped_data_.exchange(false));
      return GST_PAD_PROBE_OK;
    });
  });
}

void DamageDetector::set_origin(GstClockTime origin) {
  const std::scoped_lock lock(mutex_);
  origin_ = origin;
}

void DamageDetector::add_video_packet(GstClockTime running_time, bool follows_skipped_data) {
  if (!GST_CLOCK_TIME_IS_VALID(running_time)) return;
  const std::scoped_lock lock(mutex_);
  undecoded_times_.insert(running_time);
  if (follows_skipped_data) skip_times_.insert(running_time);
}

void DamageDetector::add_frame(GstClockTime time, GstClockTime duration, bool is_corrupted) {
  const std::scoped_lock lock(mutex_);
  // A gap alone is normal at a variable frame rate. It is damage if data in it was lost.
  const GstClockTime tolerance = duration / 4;
  const bool has_lost_packet =
      time > tolerance &&
      take_times(undecoded_times_, origin_ + last_frame_end_ - std::min(tolerance, last_frame_end_),
                 origin_ + time - tolerance);
  // Frames are reordered by a few positions.
  const GstClockTime margin = 4 * duration;
  const bool has_skip = !skip_times_.empty() && *skip_times_.begin() <= origin_ + time + margin;
  if (time > margin) take_times(skip_times_, 0, origin_ + time - margin);
  if (last_frame_time_) {
    if (time > last_frame_end_ + duration / 2 && (has_lost_packet || has_skip))
      add_interval(last_frame_end_, time);
    max_frame_interval_ = std::max(max_frame_interval_, time - *last_frame_time_);
  }
  if (is_corrupted) add_interval(time, time + duration);
  last_frame_time_ = time;
  last_frame_end_ = time + duration;
}

void DamageDetector::finish(std::optional<GstClockTime> duration) {
  // Containers' durations include padding and edit lists, which the packets need not match.
  constexpr GstClockTime kMinTolerance = 250 * GST_MSECOND;
  const std::scoped_lock lock(mutex_);
  const GstClockTime tolerance = std::max(kMinTolerance, 2 * max_frame_interval_);
  if (duration && *duration > std::max(packets_end_, last_frame_end_) + tolerance) {
    add_interval(last_frame_end_, duration);
  } else if (!undecoded_times_.empty()) {
    // An edit list may end before the last packet.
    const GstClockTime end = std::min(std::max(*undecoded_times_.rbegin(), origin_) - origin_,
                                      duration.value_or(GST_CLOCK_TIME_NONE));
    if (end > last_frame_end_ + tolerance) add_interval(last_frame_end_, end);
  }
}

void DamageDetector::finish_with_error(std::optional<GstClockTime> duration,
                                       const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  add_interval(last_frame_end_, duration > last_frame_end_ ? duration : std::nullopt);
  cause_ = cause;
}

void DamageDetector::add_interval(GstClockTime start, std::optional<GstClockTime> end) {
  if (!intervals_.empty() && intervals_.back().end.value_or(start) + GST_MSECOND >= start) {
    intervals_.back().end = end;
  } else {
    intervals_.push_back({start, end});
  }
}

std::string DamageDetector::describe() const {
  constexpr size_t kMaxListedIntervals = 5;
  const std::scoped_lock lock(mutex_);
  if (intervals_.empty()) return "";
  const auto format_time = [](GstClockTime time) {
    return format_text("{:.3f} s", static_cast<double>(time) / GST_SECOND);
  };
  std::string text = "video is missing or corrupted";
  for (size_t i = 0; i < std::min(intervals_.size(), kMaxListedIntervals); ++i) {
    const auto& [start, end] = intervals_[i];
    text += format_text("{} from {} to {}", i > 0 ? "," : "", format_time(start),
                        end ? format_time(*end) : "the end");
  }
  if (intervals_.size() > kMaxListedIntervals)
    text += format_text(" and in {} more intervals", intervals_.size() - kMaxListedIntervals);
  return cause_.empty() ? text : text + " (" + cause_ + ")";
}

}  // namespace cudavision::media
