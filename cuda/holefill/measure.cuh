#pragma once

#include <cub/util_type.cuh>

#include "cuda/holefill/runs.cuh"

// Measures the bounding boxes and centroids of the blobs that TopKBlobSelector selected.
namespace cudavision::gpu {

using holefill::BlobTotals;
using holefill::kListed;

// Shared memory has no native 64-bit atomic add, but a tile's sums fit in the low half.
template <class Sum>
__device__ void merge_atomically(BlobTotals& into, const BlobTotals& part) {
  atomicAdd(reinterpret_cast<Sum*>(&into.sum_x), static_cast<Sum>(part.sum_x));
  atomicAdd(reinterpret_cast<Sum*>(&into.sum_y), static_cast<Sum>(part.sum_y));
  atomicMin(&into.left, part.left);
  atomicMin(&into.top, part.top);
  atomicMax(&into.right, part.right);
  atomicMax(&into.bottom, part.bottom);
}

// Accumulates each blob within the tile first, so that a large one costs a few global atomics a
// tile.
__device__ inline void measure_blobs(const RunForest& forest, uint32_t bits, BlobTotals* blobs) {
  constexpr uint32_t kCached = 64;
  constexpr uint32_t kNone = ~0U;
  __shared__ cub::Uninitialized<BlobTotals> cache[kCached];
  __shared__ uint32_t cached_index[kCached];
  if (threadIdx.x < kCached) cache[threadIdx.x].Alias() = {}, cached_index[threadIdx.x] = kNone;
  const ThreadWord thread_word;
  __syncthreads();

  uint32_t index = kNone;
  BlobTotals part;
  const auto flush = [&] {
    if (index == kNone) return;
    const uint32_t owner = atomicCAS(&cached_index[index % kCached], kNone, index);
    if (owner == kNone || owner == index) {
      merge_atomically<uint32_t>(cache[index % kCached].Alias(), part);
    } else {
      merge_atomically<unsigned long long>(blobs[index], part);
    }
    part = {};
  };
  for_each_labeled_run(forest, thread_word, bits, [&](uint32_t run, bool, uint32_t area) {
    if ((area & kListed) == 0) return;
    if ((area & ~kListed) != index) flush();
    index = area & ~kListed;
    part.add_run(thread_word.column * kWordBits + find_lowest_bit(run), thread_word.row,
                 __popc(run));
  });
  flush();
  __syncthreads();
  if (threadIdx.x < kCached && cached_index[threadIdx.x] != kNone) {
    merge_atomically<unsigned long long>(blobs[cached_index[threadIdx.x]],
                                         cache[threadIdx.x].Alias());
  }
}

}  // namespace cudavision::gpu
