#pragma once

#include <gst/app/app.h>

#include "media/chain.hpp"
#include "media/output.hpp"

namespace cudavision::media {

using Sample = Ptr<GstSample>;

// Makes an appsink's samples available to pull_sample().
void prepare_app_sink(Pipeline& pipeline, GstElement* sink);

// Dispatches the main context until the sink has a sample. Returns null at the end of the stream.
Sample pull_sample(const Pipeline& pipeline, GstElement* sink);

// Gives the caller an input's frames, after a chain.
class FrameReader {
 public:
  FrameReader(const std::string& location, std::span<const std::string> chain);

  // Returns null at the end. A frame's PTS is its time in the input.
  Sample read_frame() { return pull_sample(pipeline_, sink_); }

 private:
  Pipeline pipeline_;
  GstElement* sink_;
  std::optional<Input> input_;
};

// Saves the caller's frames.
class FrameWriter {
 public:
  explicit FrameWriter(Output::Options options);

  // Waits while the encoder is behind.
  void write_frame(const Sample& frame);
  void finish();

 private:
  Pipeline pipeline_;
  GstAppSrc* source_;
  Output output_;
};

}  // namespace cudavision::media
