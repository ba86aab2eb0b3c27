#pragma once

#include <string>
#include <vector>

#include "tests/support/frames.hpp"

// Times whole pipelines: one frame repeated by imagefreeze, into fakesink.
namespace cudavision::bench {

enum class Memory { kSystem, kCuda };

struct PipelineRun {
  double microseconds;  // for each frame
  test::HostFrame last_frame;
  std::string last_message;
};

// `elements` is a gst-launch description, and `memory` its input and output memory type. If
// `frames` is 0, it runs only long enough to have results.
PipelineRun run_pipeline(const std::string& elements, const Frame& input, Memory memory,
                         int frames);

}  // namespace cudavision::bench
