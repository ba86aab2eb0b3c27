#pragma once

#include <cuda_runtime.h>

#include <cuda/std/tuple>
#include <type_traits>

#include "common/frame.hpp"
#include "cuda/stream.hpp"

namespace cudavision::gpu {

constexpr int kWarpSize = 32;
constexpr unsigned kFullWarpMask = 0xffffffffU;

// The thread limit of one SM on the architecture being compiled for.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int kMaxResidentThreads = 2048;
#else
constexpr int kMaxResidentThreads = 1024;
#endif

struct Grid {
  static constexpr int kRows = 8;

  dim3 blocks, threads;
  size_t shared_bytes = 0;
  // Requests the maximum shared memory carveout. An SM must be idle to change its carveout, so in a
  // chain of short kernels with different ones, blocks concentrate on the first SMs to drain.
  bool prefers_shared = false;

  // Returns a grid with a thread for each element of `size`, in rows of one warp.
  static Grid cover(Size size) {
    return {dim3(divide_up(size.width, kWarpSize), divide_up(size.height, kRows)),
            dim3(kWarpSize, kRows)};
  }
};

__device__ inline int get_grid_x() {
  return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}
__device__ inline int get_grid_y() {
  return static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
}

// Whether this thread of Grid::cover(size) has an element.
__device__ inline bool is_in_grid(Size size) {
  return get_grid_x() < size.width && get_grid_y() < size.height;
}

// The entry point of every launch(). From sm_90, programmatic dependent launch starts a kernel
// while the previous one is running, so each must wait before it accesses global memory.
template <auto kBody, int kThreads, int kResidentBlocks, auto kPrologue, class Arguments>
__global__ void __launch_bounds__(kThreads, min(kResidentBlocks, kMaxResidentThreads / kThreads))
    kernel(const __grid_constant__ Arguments arguments) {
  const auto wait_for_previous_kernel = [] {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
  };
  if constexpr (std::is_null_pointer_v<decltype(kPrologue)>) {
    wait_for_previous_kernel();
    cuda::std::apply([](const auto&... argument) { kBody(argument...); }, arguments);
  } else {
    const auto prepared = kPrologue(cuda::std::get<0>(arguments));
    wait_for_previous_kernel();
    cuda::std::apply([&](const auto&... argument) { kBody(prepared, argument...); }, arguments);
  }
}

// Enqueues the device function `kBody`, in blocks of at most `kThreads`. It runs after the stream's
// earlier work. Registers are limited so that `kResidentBlocks` fit on an SM.
//
// `kPrologue` hides a short kernel's setup time. It receives the first argument, and its result is
// passed to `kBody` before the arguments. It overlaps the previous kernel, so it must not write
// global memory or read anything that kernel writes.
template <auto kBody, int kThreads = kWarpSize * Grid::kRows, int kResidentBlocks = 0,
          auto kPrologue = nullptr, class... Arguments>
void launch(Stream& stream, const Grid& grid, const Arguments&... arguments) {
  using Packed = cuda::std::tuple<Arguments...>;
  const auto entry = kernel<kBody, kThreads, kResidentBlocks, kPrologue, Packed>;
  if (grid.shared_bytes > 16384 || grid.prefers_shared)
    stream.allow_all_shared_memory(reinterpret_cast<const void*>(entry), grid.prefers_shared);
  const Packed packed(arguments...);
  stream.enqueue({reinterpret_cast<const void*>(entry),
                  grid.blocks,
                  grid.threads,
                  grid.shared_bytes,
                  {reinterpret_cast<const std::byte*>(&packed), sizeof packed}});
}

}  // namespace cudavision::gpu
