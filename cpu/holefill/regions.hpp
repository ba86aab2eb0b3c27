#pragma once

#include <bit>
#include <functional>
#include <span>
#include <vector>

#include "cpu/disjoint_sets.hpp"
#include "cpu/holefill/bit_mask.hpp"

namespace cudavision::cpu {

// The connected components of one class of a mask.
//
// Rows are processed in pairs, called strips. Connected pixels of a strip always span a contiguous
// range of columns, called a run, so even a checkerboard has few runs. Union-find merges the runs
// into regions, each identified by the index of its first run.
class Regions {
 public:
  struct Region {
    uint32_t area = 0;  // 0 for a run that is not its region's first
    uint32_t first_pixel = UINT32_MAX;
  };

  // The pixels that a run has in one word of the mask, in rows `y` and `y + 1`.
  struct RunSegment {
    int run, y, word;
    uint64_t upper, lower;
  };

  void label(const BitMask& mask, const holefill::LabelingPass& pass);

  // Calls `body(begin, end)` on bands of strips, on all cores.
  void for_each_band(const std::function<void(int, int)>& body) const;

  template <class Visit>
  void for_each_segment(int begin, int end, Visit visit) const {
    for (int strip = begin; strip < end; ++strip) {
      for (int i = 0; i < words_per_row_; ++i) {
        const Word word = get_word(strip, i);
        int run = get_first_run(strip) + word.preceding_run_count - 1;
        for (uint64_t rest = word.upper | word.lower; rest != 0;) {
          const uint64_t lowest = rest & -rest;
          run += (word.run_starts & lowest) != 0 ? 1 : 0;
          const uint64_t later = rest & mask_from_lowest_bit(word.run_starts & (rest ^ lowest));
          visit(RunSegment{run, 2 * strip, i, word.upper & (rest ^ later),
                           word.lower & (rest ^ later)});
          rest = later;
        }
      }
    }
  }

  // Returns an entry for each run of these strips.
  std::span<const Region> get_regions_in(int begin, int end) const {
    return {regions_.begin() + get_first_run(begin), regions_.begin() + get_first_run(end)};
  }

  size_t run_count() const { return regions_.size(); }
  int find_run(uint32_t pixel) const;

  // A run's parent is a root within its band, and that root's parent is the region.
  int find_region(int run) const { return sets_.parents()[sets_.parents()[run]]; }
  Region& operator[](int region) { return regions_[region]; }

 private:
  // 64 columns of a strip.
  struct Word {
    uint64_t upper, lower;
    uint64_t run_starts;      // the first column of each run
    int preceding_run_count;  // in the strip's earlier words
  };

  // Returns the lowest set bit and all bits above it.
  static uint64_t mask_from_lowest_bit(uint64_t bits) { return bits | -bits; }

  int get_first_run(int strip) const { return first_runs_[strip]; }
  const Word& get_word(int strip, int i) const { return words_[strip * words_per_row_ + i]; }
  int find_run(int strip, int i, int bit) const;
  int find_runs(const BitMask& mask, const holefill::LabelingPass& pass, int strip);
  template <class Join>
  void for_each_link(int strip, const holefill::LabelingPass& pass, Join join) const;
  void label_band(const holefill::LabelingPass& pass, int begin, int end);

  Size size_;
  int strip_count_ = 0, words_per_row_ = 0;
  std::vector<Word> words_;
  std::vector<int> first_runs_;  // of each strip, then the total run count
  DisjointSets sets_;
  std::vector<Region> regions_;
};

}  // namespace cudavision::cpu
