#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "cuda/launch.cuh"

// Every lane of the warp must call these.
namespace cudavision::gpu {

__device__ inline auto this_warp() {
  return cooperative_groups::tiled_partition<kWarpSize>(cooperative_groups::this_thread_block());
}

__device__ inline int warp_sum(int value) {
  return cooperative_groups::reduce(this_warp(), value, cooperative_groups::plus<int>());
}
__device__ inline int warp_min(int value) {
  return cooperative_groups::reduce(this_warp(), value, cooperative_groups::less<int>());
}
__device__ inline int warp_max(int value) {
  return cooperative_groups::reduce(this_warp(), value, cooperative_groups::greater<int>());
}

__device__ inline int warp_exclusive_sum(int value) {
  return cooperative_groups::exclusive_scan(this_warp(), value);
}

}  // namespace cudavision::gpu
