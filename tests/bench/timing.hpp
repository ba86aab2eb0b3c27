#pragma once

#include <functional>

#include "cuda/memory.hpp"
#include "tests/bench/work.hpp"
#include "tests/support/frames.hpp"

// All times are microseconds per call.
namespace cudavision::bench {

double measure_median(int runs, const std::function<double()>& measure);

// The median of several calls, or one call if that takes long.
double time_on_cpu(const std::function<void()>& call);

// A ring of input copies and outputs that is larger than any cache.
class FrameRing {
 public:
  explicit FrameRing(gpu::Stream& stream) : stream_(stream) {}

  void fill(const Frame& input, const Frame& output);

  // Runs `call` once and returns its output.
  test::HostFrame run_once(const FrameCall& call);

  // Returns the median of 7 runs of back-to-back calls, between CUDA events. With `overlap`, a call
  // of ours may start while the last one ends, which no peer's can.
  double time(const FrameCall& call, bool overlap = false);

 private:
  gpu::Stream& stream_;
  gpu::DeviceScratch<uint8_t> memory_;
  std::vector<std::pair<Frame, Frame>> frames_;
};

}  // namespace cudavision::bench
