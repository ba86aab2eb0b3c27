#pragma once

#include <functional>
#include <vector>

#include "common/frame.hpp"

namespace cudavision::bench {

using FrameCall = std::function<void(const Frame& in, const Frame& out)>;

// One implementation of a job: ours on one back end, or a peer's.
struct Work {
  FrameCall run;
  // The numbers that the last run found, if the job has any.
  std::function<std::vector<double>()> results = [] { return std::vector<double>(); };
};

}  // namespace cudavision::bench
