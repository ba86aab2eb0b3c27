#pragma once

#include <atomic>
#include <optional>

#include "media/input.hpp"

namespace cudavision::media {

// Composites frames over a video or an image. That is stretched to their size, and holds its last
// frame. The result has the frames' nominal rate and their duration.
class Backdrop {
 public:
  // The caps of the frames that go over it.
  static constexpr const char* kForegroundCaps = "video/x-raw,format=BGRA";

  // The result goes to `sink`.
  Backdrop(Pipeline& pipeline, Location location, GstPad* sink);
  Backdrop(const Backdrop&) = delete;
  Backdrop& operator=(const Backdrop&) = delete;

  GstPad* foreground_sink() const { return foreground_sink_; }
  // Call it before stopping the pipeline.
  void cancel();

 private:
  GstPadProbeReturn handle_foreground(GstPadProbeInfo* info);
  GstPadProbeReturn handle_result(GstPadProbeInfo* info);

  Pipeline& pipeline_;
  const Location location_;
  GstElement* background_scaler_;
  GstElement* foreground_scaler_;
  GstElement* result_filter_;
  GstPad* foreground_sink_;
  std::optional<Input> input_;
  std::atomic<bool> has_caps_ = false, has_frame_rate_ = false, has_foreground_ended_ = false;
  std::atomic<GstClockTime> start_time_ = GST_CLOCK_TIME_NONE, end_time_ = 0;
};

}  // namespace cudavision::media
