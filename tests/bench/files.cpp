#include "tests/bench/files.hpp"

#include <glib/gstdio.h>
#include <gst/app/app.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <fstream>
#include <future>
#include <list>

#include "common/text.hpp"
#include "tests/support/buffers.hpp"
#include "tests/support/pipeline.hpp"

namespace cudavision::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kPanFrames = 60;
constexpr int kRepeats = 16;

}  // namespace

std::vector<std::string> encode_h264(int frames, const std::function<cv::Mat(int)>& image,
                                     const std::string& tuning) {
  test::Pipeline pipeline(format_text(
      "appsrc name=in format=time ! x264enc name=encoder bitrate=4000 speed-preset=veryfast {} ! "
      "video/x-h264,stream-format=byte-stream ! fakesink",
      tuning));
  std::vector<std::string> units;
  pipeline.watch_buffers("encoder", "src", [&](GstBuffer* buffer) {
    std::string& bytes = units.emplace_back(gst_buffer_get_size(buffer), 0);
    gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
  });
  const auto source = pipeline.element("in");
  for (int i = 0; i < frames; ++i) {
    const test::HostFrame frame(test::kNV12, image(i));
    gst_app_src_set_caps(GST_APP_SRC(source.get()), test::make_caps(frame.view()).get());
    GstBuffer* buffer = test::make_buffer(frame.view()).release();
    buffer->pts = i * GST_SECOND / 30;
    gst_app_src_push_buffer(GST_APP_SRC(source.get()), buffer);
  }
  gst_app_src_end_of_stream(GST_APP_SRC(source.get()));
  pipeline.run();
  return units;
}

CompressedClip::CompressedClip(const cv::Mat& image) {
  const std::vector pan =
      encode_h264(kPanFrames, [&](int i) { return image(cv::Rect(5 * i, 100 + i, 1920, 1080)); });
  gchar* name = nullptr;
  g_close(g_file_open_tmp("cudavision-XXXXXX.h264", &name, nullptr), nullptr);
  path_ = take_string(name);
  std::ofstream file(path_, std::ios::binary);
  for (int i = 0; i < kRepeats * kPanFrames; ++i) file << pan[i % kPanFrames];
}

CompressedClip::~CompressedClip() { g_unlink(path_.c_str()); }

FileRun CompressedClip::play(const std::string& elements, int files) const {
  struct Snapshot {
    Clock::time_point time = Clock::now();
    std::clock_t cpu = std::clock();
    int frames = 0;
  };
  std::atomic<int> frames = 0;
  std::atomic<int> started = 0;
  std::atomic<bool> has_ended = false;
  Snapshot start;
  Snapshot end;
  std::list<test::Pipeline> pipelines;
  std::list<std::future<void>> readers;
  for (int i = 0; i < files; ++i) {
    test::Pipeline& pipeline =
        pipelines.emplace_back(format_text("filesrc name=file ! decodebin ! videoconvert ! {} ! "
                                           "video/x-raw(memory:CUDAMemory) ! fakesink name=sink",
                                           elements));
    g_object_set(pipeline.element("file").get(), "location", path_.c_str(), nullptr);
    pipeline.watch_buffers("sink", "sink", [&, frame_count = std::make_shared<int>()](GstBuffer*) {
      ++frames;
      if (++*frame_count == 10 && ++started == files) start = {.frames = frames};
    });
    pipeline.watch_eos("sink", [&] {
      if (!has_ended.exchange(true)) end = {.frames = frames};
    });
  }
  for (const test::Pipeline& pipeline : pipelines)
    readers.push_back(std::async(std::launch::async, [&] { pipeline.run(); }));
  for (std::future<void>& reader : readers) reader.get();
  const double seconds = std::chrono::duration<double>(end.time - start.time).count();
  return {(end.frames - start.frames) / seconds,
          static_cast<double>(end.cpu - start.cpu) / CLOCKS_PER_SEC / seconds};
}

}  // namespace cudavision::bench
