#include "media/track_filler.hpp"

#include <gst/audio/audio.h>

#include <algorithm>

#include "media/callbacks.hpp"
#include "media/elements.hpp"

namespace cudavision::media {
namespace {

size_t get_audio_size(GstPad* pad, GstClockTime duration) {
  GstAudioInfo info;
  if (!gst_audio_info_from_caps(&info, adopt(gst_pad_get_current_caps(pad)).get())) return 0;
  return gst_util_uint64_scale_int_round(duration, info.rate, GST_SECOND) * info.bpf;
}

}  // namespace

TrackFiller::TrackFiller(GstPad* pad, Filling filling, bool is_live)
    : pad_(pad), filling_(filling), is_live_(is_live) {
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER,
            [this](GstPadProbeInfo* info) { return handle_buffer(get_buffer(info)); });
}

GstPadProbeReturn TrackFiller::handle_buffer(const GstBuffer* buffer) {
  const GstClockTime time = get_running_time(pad_, buffer->pts);
  if (is_filling_ || !GST_CLOCK_TIME_IS_VALID(time)) return GST_PAD_PROBE_OK;
  if (filling_ == Filling::kSilence && time < filled_end_time_) return GST_PAD_PROBE_DROP;
  if (is_live_ && end_time_ == 0) fill_until(time, time);
  end_time_ = std::max<GstClockTime>(
      end_time_, time + (GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : 0));
  return GST_PAD_PROBE_OK;
}

bool TrackFiller::fill_until(GstClockTime end, GstClockTime max_duration) {
  g_autoptr(GRecMutexLocker) lock = g_rec_mutex_locker_new(GST_PAD_GET_STREAM_LOCK(pad_));
  const GstSegment segment = get_segment(pad_);
  if (segment.format != GST_FORMAT_TIME || !gst_pad_has_current_caps(pad_)) return false;
  if (end < end_time_ + GST_MSECOND) return true;

  const GstClockTime duration = std::min(end - end_time_, max_duration);
  const GstClockTime timestamp =
      gst_segment_position_from_running_time(&segment, GST_FORMAT_TIME, end - duration);
  end_time_ = filled_end_time_ = end;
  if (filling_ == Filling::kGapEvent) {
    gst_pad_send_event(pad_, gst_event_new_gap(timestamp + duration, 0));
    return true;
  }
  // The encoders take signed samples, whose silence is zeros.
  const size_t size = filling_ == Filling::kSilence ? get_audio_size(pad_, duration) : 1;
  GstBuffer* buffer = gst_buffer_new_wrapped(g_malloc0(size), size);
  buffer->pts = timestamp;
  buffer->duration = duration;
  is_filling_ = true;
  gst_pad_chain(pad_, buffer);
  is_filling_ = false;
  return true;
}

}  // namespace cudavision::media
