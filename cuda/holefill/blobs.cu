#include <cub/block/block_scan.cuh>

#include "cuda/holefill/blobs.hpp"
#include "cuda/holefill/runs.cuh"

namespace cudavision::gpu {
namespace {

using holefill::BlobRank;
using holefill::BlobTotals;
using holefill::kListed;

// A block-wide radix selection. Returns a cutoff that exactly `requested` ranks are at or above, or
// 0 if `total` is no larger. `for_each(visit)` visits the calling thread's ranks.
template <class ForEach>
__device__ BlobRank find_rank_cutoff(uint32_t requested, uint32_t total, ForEach for_each) {
  if (total <= requested) return 0;
  constexpr int kDigitBits = 8;
  static_assert(1 << kDigitBits == kTileThreads);
  using Scan = cub::BlockScan<uint32_t, kTileThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage scan;
  __shared__ uint32_t counts[kTileThreads];
  __shared__ BlobRank block_or, block_and;
  __shared__ uint32_t chosen_digit, remaining;

  // Only the bits in which ranks differ need a pass, and most bits do not.
  if (threadIdx.x == 0) block_or = 0, block_and = ~BlobRank{0};
  BlobRank thread_or = 0;
  BlobRank thread_and = ~BlobRank{0};
  for_each([&](BlobRank rank) { thread_or |= rank, thread_and &= rank; });
  for (int lane_offset = 1; lane_offset < kWarpSize; lane_offset *= 2) {
    thread_or |= __shfl_xor_sync(kFullWarpMask, thread_or, lane_offset);
    thread_and &= __shfl_xor_sync(kFullWarpMask, thread_and, lane_offset);
  }
  __syncthreads();
  if (threadIdx.x % kWarpSize == 0)
    atomicOr(&block_or, thread_or), atomicAnd(&block_and, thread_and);
  __syncthreads();
  BlobRank undecided = block_or ^ block_and;
  BlobRank cutoff = block_and;

  while (requested > 0) {
    const int shift = max(64 - __clzll(static_cast<long long>(undecided)) - kDigitBits, 0);
    counts[threadIdx.x] = 0;
    __syncthreads();
    for_each([&](BlobRank rank) {
      if (((rank ^ cutoff) & ~undecided) == 0) {
        atomicAdd(&counts[rank >> shift & (kTileThreads - 1)], 1);
      }
    });
    __syncthreads();
    const uint32_t digit = kTileThreads - 1 - threadIdx.x;
    const uint32_t count = counts[digit];
    uint32_t higher = 0;
    Scan(scan).ExclusiveSum(count, higher);
    if (higher < requested && requested <= higher + count) {
      chosen_digit = digit;
      remaining = requested == higher + count ? 0 : requested - higher;
    }
    __syncthreads();
    cutoff |= BlobRank{chosen_digit} << shift;
    undecided &= (BlobRank{1} << shift) - 1;
    requested = remaining;
  }
  return cutoff;
}

// Counts the blobs, and outputs each tile's `max_blobs` largest as candidates.
__device__ void select_tile_top_k(uint32_t roots, RunForest forest, uint32_t max_speck_area,
                                  uint32_t max_blobs, MaskCounters* counters,
                                  BlobRank* candidates) {
  __shared__ BlobRank ranks[kTileThreads * kMaxRunsInWord];
  __shared__ uint32_t count, next;
  const ThreadWord thread_word;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();

  for (; roots != 0; roots &= roots - 1) {
    const int slot = thread_word.get_slot(forest, find_lowest_bit(roots));
    const uint32_t first = max_blobs > 0 ? forest.first_runs[slot] : 0;
    const uint32_t area = forest.areas[slot];
    if (forest.parents[slot] == to_node(slot) && area > max_speck_area) {
      ranks[atomicAdd(&count, 1)] = holefill::make_blob_rank(area, first);
    }
  }
  __syncthreads();
  const uint32_t total = count;
  if (total == 0) return;
  if (threadIdx.x == 0) {
    atomicAdd(&counters->blob_count, total);
    next = atomicAdd(&counters->candidates, min(total, max_blobs));
  }
  if (max_blobs == 0) return;
  const auto for_each = [&](auto visit) {
    for (uint32_t i = threadIdx.x; i < total; i += kTileThreads) visit(ranks[i]);
  };
  const BlobRank cutoff = find_rank_cutoff(max_blobs, total, for_each);
  __syncthreads();
  for_each([&](BlobRank rank) {
    if (rank >= cutoff) candidates[atomicAdd(&next, 1)] = rank;
  });
}

// Runs as one block.
__device__ void select_global_top_k(RunForest forest, uint32_t max_blobs,
                                    const MaskCounters* counters, const BlobRank* candidates,
                                    BlobTotals* blobs) {
  __shared__ uint32_t next;
  if (threadIdx.x == 0) next = 0;
  __syncthreads();
  const uint32_t total = counters->candidates;
  // There is usually at most one candidate for each thread, so keep the first in a register.
  const BlobRank first_candidate = threadIdx.x < total ? candidates[threadIdx.x] : 0;
  const auto for_each = [&](auto visit) {
    if (threadIdx.x < total) visit(first_candidate);
    constexpr int kBatchSize = 4;
    for (uint32_t first = threadIdx.x + kTileThreads; first < total;
         first += kBatchSize * kTileThreads) {
      BlobRank batch[kBatchSize];
      for (int i = 0; i < kBatchSize; ++i) {
        batch[i] = candidates[min(first + i * kTileThreads, total - 1)];
      }
      for (int i = 0; i < kBatchSize; ++i) {
        if (first + i * kTileThreads < total) visit(batch[i]);
      }
    }
  };
  const BlobRank cutoff = find_rank_cutoff(max_blobs, total, for_each);
  for_each([&](BlobRank rank) {
    if (rank < cutoff) return;
    const uint32_t index = atomicAdd(&next, 1);
    blobs[index] = {rank};
    const uint32_t tile_root = forest.parents[forest.get_slot(holefill::get_first_pixel(rank))];
    forest.areas[to_slot(forest.parents[to_slot(tile_root)])] = kListed | index;
  });
}

}  // namespace

void TopKBlobSelector::run(Stream& stream, const RunForest& forest, int max_speck_area,
                           int max_blobs, MaskCounters* counters, BlobTotals* blobs) {
  BlobRank* candidates =
      candidates_.reserve(stream, static_cast<size_t>(forest.tiles.area()) *
                                      min(max_blobs, kTileThreads * kMaxRunsInWord));
  launch<select_tile_top_k, kTileThreads, 0, load_thread_roots>(
      stream, make_tile_grid(forest), forest, max_speck_area, max_blobs, counters, candidates);
  if (max_blobs == 0) return;
  launch<select_global_top_k, kTileThreads>(
      stream, {.blocks = dim3(1), .threads = dim3(kTileThreads), .prefers_shared = true}, forest,
      max_blobs, counters, candidates, blobs);
}

}  // namespace cudavision::gpu
