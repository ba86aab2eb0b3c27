#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cuda/stream.hpp"
#include "tests/bench/work.hpp"
#include "tests/support/frames.hpp"

// The jobs that the benchmark times.
namespace cudavision::bench {

using namespace test;

struct Job {
  std::string name;
  std::string element;  // the same job as gst-launch text; empty if it has none
  Format format;        // the one that its targets are stated for
  bool varies_format;   // whether it is also timed in every other
  std::vector<std::string> contents;
  int tolerance;  // between the back ends' frames
  // Runs on the GPU if the stream is not null.
  std::function<Work(gpu::Stream*, Size)> prepare;
  int downscale_factor = 1;  // the input's sides over the output's
};

struct Case {
  const Job* job;
  Format format;
  Size size;
  std::string content;

  Size output_size() const {
    return {size.width / job->downscale_factor, size.height / job->downscale_factor};
  }

  // As in "warp RGBA 1920x1080 photo".
  std::string name() const;
};

constexpr const char* kWarpQuad = "6%,4% 97%,1% 92%,98% 2%,93%";
// A wide-angle webcam's calibration; the focal length is a fraction of the width.
constexpr double kFocalLength = 0.9;
constexpr std::array kDistortion{-0.27, 0.13, -0.001, 0.0007, -0.03};
constexpr int kSpeckArea = 100;

std::vector<Case> list_cases(bool quick);

// The kernel time aimed for on an H100 in microseconds, or 0.
double get_target(const Case& bench_case);

// `photo` is RGBA, or empty for the generated scene.
test::HostFrame make_input(const Case& bench_case, const cv::Mat& photo);

}  // namespace cudavision::bench
