#pragma once

#include <deque>
#include <functional>
#include <string>

#include "media/file_types.hpp"
#include "media/input.hpp"
#include "media/track_filler.hpp"

namespace cudavision::media {

// Interleaves encoded video with an input's audio and subtitles. No track can hold the video back:
// one that lags is filled, and one that never starts is ended.
class Muxer {
 public:
  // Links `video` and the tracks of `input`, which may be null, to the muxer, and that to `sink`.
  // `on_loss` is told what is not stored. A live input is written in fragments, so that it is
  // always playable.
  Muxer(GstElement* pipeline, const FileType& type, GstPad* video, const Input* input, GstPad* sink,
        std::function<void(const std::string&)> on_loss);
  Muxer(const Muxer&) = delete;
  Muxer& operator=(const Muxer&) = delete;

 private:
  bool is_quicktime() const;
  GstElement* add_queue(GstPad* source, const char* pad_template);
  void add_track_queue(GstPad* source, const char* pad_template);
  void add_audio(GstPad* source);
  void add_subtitles(GstPad* source);
  void advance_tracks(GstClockTime video_time);
  GstPadProbeReturn handle_video_event(GstPadProbeInfo* info);

  GstElement* pipeline_;
  const FileType& type_;
  const Input* input_;
  const bool is_live_;
  const std::function<void(const std::string&)> on_loss_;
  GstElement* muxer_;
  GstElement* video_queue_ = nullptr;
  std::deque<TrackFiller> fillers_;
  std::atomic<GstClockTime> video_end_time_ = 0;
  std::atomic<bool> has_video_ended_ = false;
};

}  // namespace cudavision::media
