#pragma once

#include "cuda/launch.cuh"
#include "cuda/meanshift/flat_regions.hpp"

namespace cudavision::gpu {

// Accumulates a ColorBox. GPUs have SIMD min and max for 16-bit halves but not for bytes. The
// larger half has the larger high byte, so red and blue are compared as the high bytes of one word,
// and green of another.
class ColorRange {
 public:
  __device__ void add(ColorBox box) {
    for (int i = 0; i < 2; ++i) {
      low_[i] = __vminu2(low_[i], box.low << 8 * (1 - i));
      high_[i] = __vmaxu2(high_[i], box.high << 8 * (1 - i));
    }
  }

  // Merges the range of the lane whose index differs in `bit`. The whole warp must call it.
  __device__ void merge_lane(int bit) {
    const ColorBox local_box = box();
    add({__shfl_xor_sync(kFullWarpMask, local_box.low, bit),
         __shfl_xor_sync(kFullWarpMask, local_box.high, bit)});
  }

  __device__ ColorBox box() const {
    return {__byte_perm(low_[0], low_[1], 0x351), __byte_perm(high_[0], high_[1], 0x351)};
  }

 private:
  uint32_t low_[2] = {~0U, ~0U};
  uint32_t high_[2] = {0, 0};
};

}  // namespace cudavision::gpu
