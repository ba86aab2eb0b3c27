#pragma once

#include "cuda/holefill/runs.cuh"
#include "cuda/union_find.cuh"

// The first step of connected component labeling, within each tile. tile_boundaries.cuh has the
// rest.
namespace cudavision::gpu {

constexpr int kTileNodes = kTileThreads * kMaxRunsInWord;

// A tile's runs in shared memory. Scrambling their indices keeps the trees shallow, as to_node()
// does, and this multiplier also puts a warp's nodes in different banks.
struct TileForest {
  static constexpr uint32_t kScramble = 2531;
  static constexpr uint32_t kUnscramble = 971;
  static_assert(kScramble * kUnscramble % kTileNodes == 1);

  uint32_t* parents;

  __device__ static uint32_t make_node(int thread, int run_index) {
    return (run_index * kTileThreads + thread) * kScramble % kTileNodes;
  }
  __device__ uint32_t* parent(uint32_t node) const { return &parents[node]; }

  __device__ static int to_frame_slot(const RunForest& forest, uint32_t node) {
    const uint32_t slot = node * kUnscramble % kTileNodes;
    return static_cast<int>(slot / kTileThreads * forest.word_count() + slot % kTileThreads +
                            ThreadWord().index - threadIdx.x);
  }
};

// The pairs of adjacent runs. Most belong to a few words, so they are listed and then distributed
// evenly over the threads.
struct LinkList {
  uint32_t pairs[kTileNodes];  // two nodes each
  uint32_t size;

  // Adds the links from the thread's word to earlier words, omitting some redundant ones.
  __device__ void add_thread_links(const TileForest& tile,
                                   const uint32_t (&words)[kTileRows][kTileWords], bool diagonals) {
    const ThreadWord thread_word;
    const auto word = [&](int dx, int dy) {
      const int column = thread_word.tile_column + dx;
      return column >= 0 && column < kTileWords && thread_word.tile_row + dy >= 0
                 ? words[thread_word.tile_row + dy][column]
                 : 0;
    };
    const uint32_t bits = word(0, 0);
    const uint32_t above = word(0, -1);
    const uint32_t left = word(-1, 0);
    const uint32_t above_left = word(-1, -1);
    const uint32_t above_right = word(1, -1);
    // A link is identified by one bit: the start of an overlap, or a diagonal contact.
    const uint32_t corners = diagonals ? bits & ~above : 0;
    const uint32_t up = find_run_starts(bits & above);
    const uint32_t up_left =
        corners & __funnelshift_l(above_left, above, 1) & ~__funnelshift_l(left, bits, 1);
    // In a checkerboard four diagonal links form a cycle, so one of them is redundant.
    const uint32_t diamonds = __funnelshift_l(above_left, above, 1) & word(0, -2);
    const uint32_t up_right = corners & ~diamonds & __funnelshift_r(above, above_right, 1) &
                              ~__funnelshift_r(bits, word(1, 0), 1);
    const uint32_t horizontal = bits & left >> 31 & ~(above & above_left >> 31);

    uint32_t link_index =
        atomicAdd(&size, __popc(up) + __popc(up_left) + __popc(up_right) + horizontal);
    const auto add = [&](uint32_t link_bits, int shift, int dx, int dy, uint32_t other) {
      const int thread =
          RunForest::get_thread_index(thread_word.tile_column + dx, thread_word.tile_row + dy);
      for (; link_bits != 0; link_bits &= link_bits - 1, ++link_index) {
        const int bit = find_lowest_bit(link_bits);
        const uint32_t a =
            TileForest::make_node(static_cast<int>(threadIdx.x), get_run_index(bits, bit));
        const uint32_t b = TileForest::make_node(thread, get_run_index(other, bit + shift));
        if (link_index < kTileNodes) {
          pairs[link_index] = a << 16 | b;
        } else {
          unite(tile, a, b);  // rare: the list is full
        }
      }
    };
    add(up, 0, 0, -1, above);
    add(up_left & ~1U, -1, 0, -1, above);
    add(up_right & ~0U >> 1, 1, 0, -1, above);
    add(horizontal, 31, -1, 0, left);
    add(up_left & 1, 31, -1, -1, above_left);
    add(up_right & 1U << 31, -31, 1, -1, above_right);
  }

  // Each thread starts its next link as soon as it finishes one, independently of its warp.
  __device__ void unite_all(const TileForest& tile) const {
    const uint32_t count = min<uint32_t>(size, kTileNodes);
    uint32_t a = 0;
    uint32_t b = 0;
    for (uint32_t next = threadIdx.x; __any_sync(kFullWarpMask, a != b || next < count);) {
      if (a == b && next < count) {
        a = pairs[next] >> 16;
        b = pairs[next] & 0xffff;
        next += kTileThreads;
      }
      if (a != b) splice(tile, a, b);
    }
  }
};

__device__ inline uint32_t get_frame_edge_bits(const ThreadWord& thread_word, Size size) {
  if (thread_word.row == 0 || thread_word.row == size.height - 1) return ~0U;
  const int last = size.width - 1;
  return (thread_word.column == 0 ? 1U : 0U) |
         (thread_word.column == last / kWordBits ? 1U << last % kWordBits : 0U);
}

// Labels the block's tile, given each thread's word of foreground.
__device__ inline void label_tile(const RunForest& forest, const holefill::LabelingPass& pass,
                                  uint32_t foreground) {
  __shared__ uint32_t words[kTileRows][kTileWords];
  __shared__ uint32_t parents[kTileNodes];
  __shared__ LinkList links;
  // Two 16-bit areas in each word. An area is below 2^15, and bit 15 marks it as protected.
  __shared__ uint32_t areas[kTileNodes / 2];
  const ThreadWord thread_word;
  const TileForest tile{parents};
  const uint32_t bits =
      (pass.foreground ? foreground : ~foreground) & thread_word.get_valid_bits(forest.size);
  const int count = count_runs(bits);
  const auto get_thread_node = [](int run_index) {
    return TileForest::make_node(static_cast<int>(threadIdx.x), run_index);
  };

  forest.bits[thread_word.index] = bits;
  words[thread_word.tile_row][thread_word.tile_column] = bits;
  for (int run_index = 0; run_index < count; ++run_index)
    parents[get_thread_node(run_index)] = get_thread_node(run_index);
  for (int i = 0; i < kTileNodes / 2; i += kTileThreads) areas[i + threadIdx.x] = 0;
  if (threadIdx.x == 0) links.size = 0;
  __syncthreads();
  links.add_thread_links(tile, words, pass.diagonals);
  __syncthreads();
  links.unite_all(tile);
  __syncthreads();

  uint32_t* first_runs = links.pairs;
  if (forest.first_runs != nullptr) {
    for (int run_index = 0; run_index < count; ++run_index)
      first_runs[get_thread_node(run_index)] = ~0U;
    __syncthreads();
  }
  const uint32_t protected_bits =
      pass.protect_edge ? get_frame_edge_bits(thread_word, forest.size) : 0;
  uint32_t remaining_bits = bits;
  constexpr int kBatchSize = 4;  // runs whose paths are followed concurrently
  for (int first = 0; first < count; first += kBatchSize) {
    uint32_t roots[kBatchSize];
    for (int i = 0; i < kBatchSize; ++i)
      roots[i] = parents[get_thread_node(min(first + i, count - 1))];
    for (bool moved = true; moved;) {
      moved = false;
      for (uint32_t& root : roots) {
        const uint32_t parent = read_parent(tile, root);
        moved |= parent != root;
        root = parent;
      }
    }
#pragma unroll
    for (int i = 0; i < kBatchSize; ++i) {
      if (remaining_bits == 0) break;
      const uint32_t root = roots[i];
      const uint32_t run = pop_run(remaining_bits);
      atomicAdd(&areas[root / 2], __popc(run) << root % 2 * 16);
      if ((run & protected_bits) != 0) atomicOr(&areas[root / 2], 0x8000U << root % 2 * 16);
      if (forest.first_runs != nullptr)
        atomicMin(&first_runs[root], thread_word.make_run_id(first + i));
      atomicExch(&parents[get_thread_node(first + i)],
                 root);  // other threads may be reading this path
    }
  }
  __syncthreads();

  uint32_t tile_roots = 0;
#pragma unroll 4
  for (int run_index = 0; run_index < count; ++run_index) {
    const uint32_t root = parents[get_thread_node(run_index)];
    const uint32_t area = areas[root / 2] >> root % 2 * 16 & 0xffff;
    const bool is_merged = forest.merges_large_components && area > min(pass.max_area, 0x7fffU);
    const int slot = thread_word.get_slot(forest, run_index);
    forest.parents[slot] =
        to_node(is_merged ? kLargeSlot : TileForest::to_frame_slot(forest, root));
    if (is_merged || root != get_thread_node(run_index)) continue;
    tile_roots |= 1U << run_index;
    forest.areas[slot] = area;
    if (forest.first_runs != nullptr) forest.first_runs[slot] = first_runs[root];
  }
  forest.tile_roots[thread_word.index] = tile_roots;
  if (thread_word.index != 0) return;
  forest.parents[kLargeSlot] = to_node(kLargeSlot);
  forest.areas[kLargeSlot] = holefill::kProtected;
}

}  // namespace cudavision::gpu
