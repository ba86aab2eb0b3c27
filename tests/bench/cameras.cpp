#include "tests/bench/cameras.hpp"

#include <gst/app/app.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <deque>
#include <opencv2/imgproc.hpp>
#include <thread>

#include "common/text.hpp"
#include "tests/bench/files.hpp"
#include "tests/support/frames.hpp"
#include "tests/support/pipeline.hpp"

namespace cudavision::bench {
namespace {

using namespace std::chrono_literals;

constexpr int kLoopFrames = 90;
constexpr GstClockTime kFrameTime = GST_SECOND / 30;

struct FrameCounters {
  std::atomic<int> sent = 0, done = 0, late = 0;
  std::atomic<GstClockTime> max_delay = 0;
};

// Each buffer's timestamp is the time at which it was sent.
class Camera {
 public:
  Camera(const std::string& elements, FrameCounters& counters)
      : pipeline_(format_text("appsrc name=in is-live=true format=time "
                              "caps=video/x-h264,stream-format=byte-stream,alignment=au ! "
                              "h264parse ! nvh264dec ! {} ! video/x-raw(memory:CUDAMemory) ! "
                              "fakesink name=sink sync=false async=false",
                              elements)),
        source_(pipeline_.element("in")),
        counters_(counters) {
    pipeline_.watch_buffers("sink", "sink", [this](GstBuffer* buffer) {
      ++counters_.done;
      const GstClockTime delay = gst_util_get_timestamp() - buffer->pts;
      if (delay > 2 * kFrameTime) ++counters_.late;
      GstClockTime max_delay = counters_.max_delay;
      while (max_delay < delay && !counters_.max_delay.compare_exchange_weak(max_delay, delay)) {
      }
    });
    restart();
  }

  void restart() {
    next_ = -1;
    pipeline_.stop();
    pipeline_.play();
    next_ = 0;
  }

  // Returns the number of events that were waiting on the bus.
  int send_frame(const std::vector<std::string>& clip) {
    int index = next_;
    if (index < 0 || !next_.compare_exchange_strong(index, index + 1)) return 0;
    const std::string& bytes = clip[index % clip.size()];
    GstBuffer* buffer = gst_buffer_new_memdup(bytes.data(), bytes.size());
    buffer->pts = buffer->dts = gst_util_get_timestamp();
    ++counters_.sent;
    gst_app_src_push_buffer(GST_APP_SRC(source_.get()), buffer);
    int events = 0;
    while (adopt(gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), GST_MESSAGE_ELEMENT)))
      ++events;
    return events;
  }

 private:
  test::Pipeline pipeline_;
  Ptr<GstElement> source_;
  FrameCounters& counters_;
  std::atomic<int> next_ = -1;  // index in the loop, or -1 while restarting
};

Delays measure_delays(FrameCounters& counters, const std::function<void()>& wait) {
  const int sent = counters.sent;
  const int done = counters.done;
  counters.late = 0;
  counters.max_delay = 0;
  wait();
  const int count = counters.sent - sent;
  // One frame for each camera can be in flight; any more are lost or stalled.
  const int missing = std::max(count - (counters.done - done) - kCameras, 0);
  return {static_cast<double>(counters.late + missing) / count,
          static_cast<double>(counters.max_delay) / GST_MSECOND};
}

}  // namespace

std::vector<std::string> encode_camera_clip(const cv::Mat& image) {
  const auto frame = [&](int i) {
    cv::Mat scene = image.clone();
    for (int object = 0; object < 8; ++object) {
      const int y = (i + object * 34) % kLoopFrames * (scene.rows + 160) / kLoopFrames - 160;
      cv::rectangle(scene, cv::Rect(100 + object * 220, y, 120, 160), {30.0 * object, 20, 240, 255},
                    cv::FILLED);
    }
    return scene;
  };
  return encode_h264(kLoopFrames, frame, "tune=zerolatency sliced-threads=false key-int-max=45");
}

CameraRun run_cameras(const std::vector<std::string>& clip, const std::string& elements,
                      int seconds) {
  FrameCounters counters;
  FrameCounters restarted;
  std::atomic<int> events = 0;
  std::atomic<int> running = 0;
  test::get_shared_cuda_context();
  const size_t free_before = test::get_free_gpu_memory();
  std::deque<Camera> cameras;
  for (int i = 0; i < kCameras; ++i) cameras.emplace_back(elements, i == 0 ? restarted : counters);

  // Real cameras are not synchronized, so spread their frames over the frame time.
  const std::jthread network([&](const std::stop_token& stop) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t slot = 0; !stop.stop_requested(); ++slot) {
      std::this_thread::sleep_until(start + std::chrono::nanoseconds(slot * kFrameTime / kCameras));
      if (slot % kCameras < running) events += cameras[slot % kCameras].send_frame(clip);
    }
  });
  for (; running < kCameras; ++running) std::this_thread::sleep_for(40ms);
  // Wait for the decoders to clear the frames that queued up during start-up.
  for (int i = 0; i < 200 && counters.sent - counters.done > kCameras * 5 / 4; ++i)
    std::this_thread::sleep_for(100ms);
  std::this_thread::sleep_for(2s);

  CameraRun run{};
  const std::clock_t cpu = std::clock();
  run.steady = measure_delays(counters, [&] { std::this_thread::sleep_for(seconds * 1s); });
  run.cpu_per_frame =
      1e6 * static_cast<double>(std::clock() - cpu) / CLOCKS_PER_SEC / (30.0 * seconds * kCameras);
  run.bytes_per_camera = static_cast<double>(free_before - test::get_free_gpu_memory()) / kCameras;
  run.beside_restarts = measure_delays(counters, [&] {
    for (int i = 0; i < 3; ++i) {
      cameras.front().restart();
      std::this_thread::sleep_for(1s);
    }
  });
  run.events = events;
  return run;
}

}  // namespace cudavision::bench
