#pragma once

#include <gst/gst.h>

#include <atomic>

namespace cudavision::media {

// Fills the gaps of an audio or subtitle track, because a muxer holds the video back until every
// track has reached its time.
class TrackFiller {
 public:
  // qtmux does not advance on gap events, so it needs data.
  enum class Filling { kSilence, kEmptyText, kGapEvent };

  // `pad` is a sink pad that never blocks. A live track is also filled from time 0, because a
  // fragmented MP4 file cannot store its offset.
  TrackFiller(GstPad* pad, Filling filling, bool is_live);
  TrackFiller(const TrackFiller&) = delete;
  TrackFiller& operator=(const TrackFiller&) = delete;

  // The running time up to which the track has data.
  GstClockTime get_end_time() const { return end_time_; }

  // Fills at most `max_duration`, up to the running time `end`. Audio that arrives later for that
  // interval is dropped. Returns false if the track has no format yet. It is thread-safe.
  bool fill_until(GstClockTime end, GstClockTime max_duration);

  // Returns false if the track has ended already.
  bool end_track() const { return gst_pad_send_event(pad_, gst_event_new_eos()) != FALSE; }

 private:
  GstPadProbeReturn handle_buffer(const GstBuffer* buffer);

  GstPad* const pad_;
  const Filling filling_;
  const bool is_live_;
  std::atomic<GstClockTime> end_time_ = 0;
  // Guarded by the pad's stream lock.
  GstClockTime filled_end_time_ = 0;
  bool is_filling_ = false;
};

}  // namespace cudavision::media
