#pragma once

#include "cuda/meanshift/pixel_terms.cuh"

// For a block of 8 columns by 4 rows, one matrix product for each row gives each of 16 points a
// score for every pixel, negative if it is within the color radius. The signs select the pixels
// that a second product sums.
//
// In the fragments, lane 4g + t holds terms 2t and 2t + 1 of block column g, and of points g and g
// + 8.
namespace cudavision::gpu {

// A byte for each of four halves: -1 if it is negative, else 0.
__device__ inline uint32_t extract_signs(uint32_t first, uint32_t second) {
  uint32_t bytes;
  asm("prmt.b32 %0, %1, %2, 0xfdb9;" : "=r"(bytes) : "r"(first), "r"(second));
  return bytes;
}

// One 16x8x32 integer product, which takes four instructions on Turing.
__device__ inline void accumulate_selected(const uint32_t (&selected)[4], uint2 addends,
                                           int (&total)[4]) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(total[0]), "+r"(total[1]), "+r"(total[2]), "+r"(total[3])
      : "r"(selected[0]), "r"(selected[1]), "r"(selected[2]), "r"(selected[3]), "r"(addends.x),
        "r"(addends.y));
#else
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+r"(total[i % 2 * 2]), "+r"(total[i % 2 * 2 + 1])
        : "r"(selected[i]), "r"(i < 2 ? addends.x : addends.y));
  }
#endif
}

// Subtracts the `addends` of the block's selected pixels from `sums`. `start` initializes the
// scores.
__device__ inline void sum_block(const uint32_t (&points)[kBandRows][2], const uint32_t (&start)[2],
                                 uint4 pixels, uint2 addends, int (&sums)[4]) {
  const uint32_t rows[kBandRows] = {pixels.x, pixels.y, pixels.z, pixels.w};
  uint32_t scores[kBandRows][2];
#pragma unroll
  for (int r = 0; r < kBandRows; ++r) {
    asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%5,%6};"
        : "=r"(scores[r][0]), "=r"(scores[r][1])
        : "r"(points[r][0]), "r"(points[r][1]), "r"(rows[r]), "r"(start[0]), "r"(start[1]));
  }
  const uint32_t selected[4] = {
      extract_signs(scores[0][0], scores[1][0]), extract_signs(scores[0][1], scores[1][1]),
      extract_signs(scores[2][0], scores[3][0]), extract_signs(scores[2][1], scores[3][1])};
  accumulate_selected(selected, addends, sums);
}

}  // namespace cudavision::gpu
