#pragma once

#include <cstdint>

#include "common/holefill/arithmetic.hpp"

// The mask has one bit for each pixel. A component is a set of runs, which are adjacent set bits of
// one word, so no per-pixel label is stored. A block processes a tile, and a thread one word.
namespace cudavision::gpu {

constexpr int kWordBits = 32;
constexpr int kMaxRunsInWord = 16;
constexpr int kTileWords = 4;
constexpr int kTileRows = 64;
constexpr int kTileColumns = kTileWords * kWordBits;
constexpr int kTileThreads = kTileWords * kTileRows;

// In device memory, at the start of the results.
struct MaskCounters {
  uint32_t holes_filled, specks_removed, blob_count;
  uint32_t candidates;  // for the blob list
};

// Unless they are counted, components too large to invert need not be distinguished. They share
// this root slot, which avoids merging them across the frame.
constexpr int kLargeSlot = -1;

struct RunForest {
  // A run's id is its row, word and index in the word, so ids are in raster order.
  static constexpr int kRowShift = 13;
  static_assert(1 << kRowShift == kMaxFrameSide / kWordBits * kMaxRunsInWord);

  Size size;
  Size tiles;
  uint32_t* bits;                // set for the class being labeled
  uint32_t* tile_roots;          // for each word, a bit for each run that is a root in its tile
  uint32_t* parents;             // nodes: see to_node()
  uint32_t* areas;               // at tile roots
  uint32_t* first_runs;          // at roots, the first run's id; null if no blobs are listed
  bool merges_large_components;  // into kLargeSlot

  constexpr int word_count() const { return tiles.area() * kTileThreads; }

  // Words are stored in the order of the threads that own them.
  constexpr unsigned get_word_index(unsigned column, unsigned row) const {
    return (row / kTileRows * tiles.width + column / kTileWords) * kTileThreads +
           get_thread_index(column % kTileWords, row % kTileRows);
  }

  // A warp has 8 rows, and 8 lanes in a row have one word of each: see transpose_nibbles().
  static constexpr unsigned get_thread_index(unsigned column, unsigned row) {
    return row / 8 * 32 + column * 8 + row % 8;
  }

  static constexpr uint32_t make_run_id(int column, int row, int run_index) {
    return row << kRowShift | column * kMaxRunsInWord | run_index;
  }

  // Slots are ordered by run index, then by word, so that a warp's accesses are coalesced.
  constexpr unsigned get_slot(uint32_t run) const {
    const uint32_t column = (run & ((1U << kRowShift) - 1)) / kMaxRunsInWord;
    return run % kMaxRunsInWord * word_count() + get_word_index(column, run >> kRowShift);
  }
};

}  // namespace cudavision::gpu
