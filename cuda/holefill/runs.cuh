#pragma once

#include "cuda/holefill/runs.hpp"
#include "cuda/launch.cuh"

namespace cudavision::gpu {

inline Grid make_tile_grid(const RunForest& forest, int threads = kTileThreads) {
  return {.blocks = dim3(forest.tiles.width, forest.tiles.height),
          .threads = dim3(threads),
          .prefers_shared = true};
}

// Union-find links the higher node to the lower. In raster order a long shape's tiles would form a
// chain; with the bits reversed they form a shallow tree.
__device__ inline uint32_t to_node(int slot) { return __brev(slot - kLargeSlot); }
__device__ inline int to_slot(uint32_t node) { return static_cast<int>(__brev(node)) + kLargeSlot; }

struct FrameForest {
  uint32_t* parents;

  __device__ uint32_t* parent(uint32_t node) const { return &parents[to_slot(node)]; }
};

// The calling thread's word.
struct ThreadWord {
  int tile_column, tile_row;  // within the tile
  int column, row;
  int index;

  __device__ ThreadWord()
      : tile_column(static_cast<int>(threadIdx.x / 8 % kTileWords)),
        tile_row(static_cast<int>(threadIdx.x / 32 * 8 + threadIdx.x % 8)),
        column(static_cast<int>(blockIdx.x) * kTileWords + tile_column),
        row(static_cast<int>(blockIdx.y) * kTileRows + tile_row),
        index(
            static_cast<int>((blockIdx.y * gridDim.x + blockIdx.x) * kTileThreads + threadIdx.x)) {}

  __device__ uint32_t make_run_id(int run_index) const {
    return RunForest::make_run_id(column, row, run_index);
  }
  __device__ int get_slot(const RunForest& forest, int run_index) const {
    return run_index * forest.word_count() + index;
  }

  __device__ uint32_t get_valid_bits(Size size) const {
    const int count = row < size.height ? clamp(size.width - column * kWordBits, 0, kWordBits) : 0;
    return __funnelshift_lc(~0U, 0, count);
  }
};

__device__ inline uint32_t load_thread_bits(const RunForest& forest) {
  return forest.bits[ThreadWord().index];
}
__device__ inline uint32_t load_thread_roots(const RunForest& forest) {
  return forest.tile_roots[ThreadWord().index];
}

__device__ inline int find_lowest_bit(uint32_t bits) { return __ffs(static_cast<int>(bits)) - 1; }
__device__ inline uint32_t find_run_starts(uint32_t bits) { return bits & ~(bits << 1); }
__device__ inline int count_runs(uint32_t bits) { return __popc(find_run_starts(bits)); }

// Returns the index of the run that contains `bit`.
__device__ inline int get_run_index(uint32_t bits, int bit) {
  return __popc(find_run_starts(bits) << (31 - bit)) - 1;
}

// Removes the first run from `bits` and returns it.
__device__ inline uint32_t pop_run(uint32_t& bits) {
  const uint32_t run = bits & ~(bits + (bits & -bits));
  bits ^= run;
  return run;
}

// Calls `visit(run_bits, is_root, component_area)` for each run, once the components are merged.
// The three dependent loads are batched over several runs to hide their latency.
template <class Visit>
__device__ void for_each_labeled_run(const RunForest& forest, const ThreadWord& thread_word,
                                     uint32_t bits, Visit visit) {
  constexpr int kBatchSize = 4;
  const int count = count_runs(bits);
  for (int first = 0; first < count; first += kBatchSize) {
    uint32_t roots[kBatchSize];
    uint32_t areas[kBatchSize];
    for (int i = 0; i < kBatchSize; ++i) {
      roots[i] = forest.parents[thread_word.get_slot(forest, min(first + i, count - 1))];
    }
    for (uint32_t& root : roots) root = forest.parents[to_slot(root)];
    for (int i = 0; i < kBatchSize; ++i) areas[i] = forest.areas[to_slot(roots[i])];
#pragma unroll
    for (int i = 0; i < kBatchSize; ++i) {
      if (bits != 0) {
        visit(pop_run(bits), to_slot(roots[i]) == thread_word.get_slot(forest, first + i),
              areas[i]);
      }
    }
  }
}

// Adds every thread's `value` to `counter` with one global atomic. The whole block must call it.
__device__ inline void add_block_sum(uint32_t* counter, uint32_t value, uint32_t& shared_total) {
  if (value != 0) atomicAdd(&shared_total, value);
  __syncthreads();
  if (threadIdx.x == 0 && shared_total != 0) atomicAdd(counter, shared_total);
}

}  // namespace cudavision::gpu
