#pragma once

#include <cuda/std/span>

#include "cuda/holefill/label.cuh"

// Merges labeled tiles' components across the tile boundaries, then sums their areas.
namespace cudavision::gpu {

constexpr int kBoundaryThreads = kTileColumns + kTileRows;

// A pixel's position in RunForest::bits.
struct BitPosition {
  int index;  // of its word; -1 outside the frame
  int bit;
};

// A pixel on a tile's top or left edge, with its neighbors along and across that edge.
struct BoundaryPixel {
  BitPosition center, opposite, before, opposite_before, after, opposite_after;
  bool is_first;
};

// One thread for each such pixel.
__device__ inline BoundaryPixel find_boundary_pixel(const RunForest& forest) {
  const bool on_top = threadIdx.x < kTileColumns;
  const int edge_offset = static_cast<int>(on_top ? threadIdx.x : threadIdx.x - kTileColumns);
  const auto locate = [&](int step, int normal_offset) {
    const int x =
        static_cast<int>(blockIdx.x) * kTileColumns + (on_top ? edge_offset + step : normal_offset);
    const int y =
        static_cast<int>(blockIdx.y) * kTileRows + (on_top ? normal_offset : edge_offset + step);
    const bool in_frame = x >= 0 && y >= 0 && x < forest.size.width && y < forest.size.height;
    int index = in_frame ? static_cast<int>(forest.get_word_index(x / kWordBits, y)) : -1;
    asm volatile("" : "+r"(index));  // keeps the arithmetic in the prologue
    return BitPosition{index, x & (kWordBits - 1)};
  };
  return {locate(0, 0), locate(0, -1), locate(-1, 0),   locate(-1, -1),
          locate(1, 0), locate(1, -1), edge_offset == 0};
}

__device__ inline void merge_tiles(const BoundaryPixel& boundary, const RunForest& forest,
                                   bool diagonals) {
  struct Pixel : BitPosition {
    uint32_t word;

    __device__ bool is_set() const { return (word >> bit & 1) != 0; }
  };
  const auto load_pixel = [&](const BitPosition& position) {
    return Pixel{position, position.index >= 0 ? forest.bits[position.index] : 0};
  };
  // A run's parent is its tile root, and a tile root's is an ancestor, so only roots are relinked.
  const auto get_tile_root = [&](const Pixel& position) {
    return forest
        .parents[get_run_index(position.word, position.bit) * forest.word_count() + position.index];
  };

  const Pixel center = load_pixel(boundary.center);
  const Pixel opposite = load_pixel(boundary.opposite);
  const Pixel before = load_pixel(boundary.before);
  const Pixel opposite_before = load_pixel(boundary.opposite_before);
  const Pixel after = load_pixel(boundary.after);
  const Pixel opposite_after = load_pixel(boundary.opposite_after);
  if (!center.is_set()) return;
  const bool has_direct_link =
      opposite.is_set() && (boundary.is_first || !before.is_set() || !opposite_before.is_set());
  const bool corners = diagonals && !opposite.is_set();
  const bool has_backward_link = corners && opposite_before.is_set() && !before.is_set();
  const auto merge = [&](const Pixel& other) {
    const uint32_t a = get_tile_root(center);
    const uint32_t b = get_tile_root(other);
    // An irregular edge links the same two components many times.
    if (a != b && KeyGroup(static_cast<unsigned long long>(a) << 32 | b).is_leader()) {
      unite(FrameForest{forest.parents}, a, b);
    }
  };
  if (has_direct_link || has_backward_link) merge(has_direct_link ? opposite : opposite_before);
  if (corners && opposite_after.is_set() && !after.is_set()) merge(opposite_after);
}

// Most of a tile's roots belong to a few words, so they are listed and distributed over the
// threads.
__device__ inline cuda::std::span<const uint16_t> list_tile_roots(const RunForest& forest) {
  __shared__ uint16_t listed[kTileNodes];
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  uint32_t roots = load_thread_roots(forest);
  __syncthreads();
  for (int index = roots != 0 ? atomicAdd(&count, __popc(roots)) : 0; roots != 0;
       roots &= roots - 1) {
    listed[index++] = TileForest::make_node(static_cast<int>(threadIdx.x), find_lowest_bit(roots));
  }
  __syncthreads();
  return {listed, static_cast<size_t>(count)};
}

// Points each tile root at its component's root, and adds its area there.
__device__ inline void sum_areas(cuda::std::span<const uint16_t> listed, const RunForest& forest) {
  for (uint32_t i = threadIdx.x; i < listed.size(); i += kTileThreads) {
    const int slot = TileForest::to_frame_slot(forest, listed[i]);
    const uint32_t parent = forest.parents[slot];
    const uint32_t area = forest.areas[slot];
    const uint32_t first = forest.first_runs != nullptr ? forest.first_runs[slot] : 0;
    if (parent == to_node(slot)) continue;
    const int root = to_slot(find_root(FrameForest{forest.parents}, parent));
    forest.parents[slot] = to_node(root);
    if (root == kLargeSlot) continue;
    const KeyGroup region(root);
    const uint32_t sum = region.reduce_sum(area);
    const uint32_t min_first_run = region.reduce_min(first);
    if (!region.is_leader()) continue;
    atomicAdd(&forest.areas[root], sum);
    if (forest.first_runs != nullptr) atomicMin(&forest.first_runs[root], min_first_run);
  }
}

}  // namespace cudavision::gpu
