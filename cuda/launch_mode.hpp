#pragma once

namespace cudavision::gpu {

// How a Stream starts kernels and waits for them. The results are identical.
enum class LaunchMode {
  // Lowest latency: each kernel is launched at once and overlaps the previous one, and waits spin.
  kImmediate,
  // Least CPU time: kernels are batched into a CUDA graph, and waits sleep.
  kGraph,
};

}  // namespace cudavision::gpu
