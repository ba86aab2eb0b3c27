#include "tests/bench/pipelines.hpp"

#include <gst/app/app.h>

#include <chrono>

#include "common/text.hpp"
#include "plugins/memory/video_frame.hpp"
#include "tests/support/buffers.hpp"
#include "tests/support/pipeline.hpp"

namespace cudavision::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kWarmUpFrames = 5;

std::string make_description(const std::string& options, const std::string& elements,
                             Memory memory) {
  const char* caps = memory == Memory::kCuda ? "video/x-raw(memory:CUDAMemory)" : "video/x-raw";
  return format_text(
      "appsrc name=source format=time ! {} ! {} ! imagefreeze {} ! {},framerate=30/1 ! {} ! {} ! "
      "fakesink name=sink",
      memory == Memory::kCuda ? "cudaupload" : "identity", caps, options, caps, elements, caps);
}

void push_input(test::Pipeline& pipeline, const Frame& input) {
  const auto source = pipeline.element("source");
  gst_app_src_set_caps(GST_APP_SRC(source.get()), test::make_caps(input).get());
  gst_app_src_push_buffer(GST_APP_SRC(source.get()), test::make_buffer(input).release());
  gst_app_src_end_of_stream(GST_APP_SRC(source.get()));
}

}  // namespace

PipelineRun run_pipeline(const std::string& elements, const Frame& input, Memory memory,
                         int frames) {
  test::Pipeline pipeline(make_description(
      format_text("num-buffers={}", frames > 0 ? kWarmUpFrames + frames : 2), elements, memory));
  int frame_count = 0;
  Clock::time_point start;
  pipeline.watch_buffers("sink", "sink", [&](GstBuffer*) {
    if (++frame_count == kWarmUpFrames) start = Clock::now();
  });
  // Timed here, so that the reader's own lag is left out.
  Clock::time_point end;
  pipeline.watch_eos("sink", [&] { end = Clock::now(); });
  push_input(pipeline, input);
  Ptr<GstMessage> last;
  pipeline.run([&](Ptr<GstMessage> message) { last = std::move(message); });

  GstSample* sample = nullptr;
  g_object_get(pipeline.element("sink").get(), "last-sample", &sample, nullptr);
  std::string message;
  if (last) {
    const auto fields = adopt(gst_structure_copy(gst_message_get_structure(last.get())));
    gst_structure_remove_fields(fields.get(), "timestamp", "stream-time", "running-time",
                                "duration", nullptr);
    message = take_string(gst_structure_to_string(fields.get()));
  }
  return {std::chrono::duration<double, std::micro>(end - start).count() / std::max(frames, 1),
          test::copy_to_host_frame(adopt(sample).get()), message};
}

}  // namespace cudavision::bench
