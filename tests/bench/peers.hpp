#pragma once

#include <optional>

#include "tests/bench/jobs.hpp"
#include "tests/bench/timing.hpp"

// Other libraries' implementations of the same jobs.
namespace cudavision::bench {

struct Peer {
  std::string name;
  Work work;
  // The largest mean difference from our frame, in 8-bit units. If negative, the results are
  // compared instead, and must be equal.
  double frame_tolerance = -1;
};

// The OpenCV calls for the job, spread over all cores where OpenCV would not do that itself.
std::optional<Peer> find_opencv_peer(const Case& bench_case);

// NPP's warps. Its labeling is left out, since it is far slower than OpenCV CUDA's.
std::optional<Peer> find_npp_peer(const Case& bench_case, gpu::Stream& stream);

}  // namespace cudavision::bench
