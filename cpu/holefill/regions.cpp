#include "cpu/holefill/regions.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cpu/parallel.hpp"

namespace cudavision::cpu {
namespace {

using namespace holefill;

// Returns each column's left neighbor; `before` is the preceding word.
uint64_t shift_right_one_column(uint64_t bits, uint64_t before) { return bits << 1 | before >> 63; }

void merge(Regions::Region& into, Regions::Region part) {
  into.area = (into.area + (part.area & ~kProtected)) | (part.area & kProtected);
  into.first_pixel = min(into.first_pixel, part.first_pixel);
}

}  // namespace

void Regions::for_each_band(const std::function<void(int, int)>& body) const {
  // Smaller bands would leave most of the work to the serial merge of their boundaries.
  constexpr int kBandStrips = 8;
  constexpr int kSegmentCost = 16;
  const int segment_count = words_per_row_ + first_runs_.back() / strip_count_;
  parallel_for_ranges(
      divide_up(strip_count_, kBandStrips), segment_count * kBandStrips * kSegmentCost,
      [&](int begin, int end) { body(begin * kBandStrips, min(end * kBandStrips, strip_count_)); });
}

// Returns the last run that starts at or before the column.
int Regions::find_run(int strip, int i, int bit) const {
  const Word& word = get_word(strip, i);
  return get_first_run(strip) + word.preceding_run_count +
         std::popcount(word.run_starts << (63 - bit)) - 1;
}

int Regions::find_run(uint32_t pixel) const {
  const int x = static_cast<int>(pixel) % size_.width;
  return find_run(static_cast<int>(pixel) / size_.width / 2, x / 64, x % 64);
}

// Returns the strip's run count.
int Regions::find_runs(const BitMask& mask, const LabelingPass& pass, int strip) {
  int runs = 0;
  Word before{};
  for (int i = 0; i < words_per_row_; ++i) {
    const uint64_t upper = mask.get_class_bits(2 * strip, i, pass.foreground);
    const uint64_t lower = mask.get_class_bits(2 * strip + 1, i, pass.foreground);
    const uint64_t upper_left = shift_right_one_column(upper, before.upper);
    const uint64_t lower_left = shift_right_one_column(lower, before.lower);
    const uint64_t continues =
        pass.diagonals ? upper_left | lower_left : (upper & upper_left) | (lower & lower_left);
    before =
        words_[strip * words_per_row_ + i] = {upper, lower, (upper | lower) & ~continues, runs};
    runs += std::popcount(before.run_starts);
  }
  return runs;
}

// Calls `join(a, b)` for each run of the strip and each that it touches in the strip above.
template <class Join>
void Regions::for_each_link(int strip, const LabelingPass& pass, Join join) const {
  uint64_t above_before = 0;
  uint64_t below_before = 0;
  for (int i = 0; i < words_per_row_; ++i) {
    const Word above = get_word(strip - 1, i);
    const Word below = get_word(strip, i);
    // With 8-connectivity, any two pixels of a 2x2 square are adjacent.
    uint64_t contacts = pass.diagonals
                            ? (above.lower | shift_right_one_column(above.lower, above_before)) &
                                  (below.upper | shift_right_one_column(below.upper, below_before))
                            : above.lower & below.upper;
    above_before = above.lower;
    below_before = below.upper;
    while (contacts != 0) {
      const int bit = std::countr_zero(contacts);
      join(find_run(strip - 1, i, bit), find_run(strip, i, bit));
      // Skip contacts between the same two runs.
      contacts &= mask_from_lowest_bit((above.run_starts | below.run_starts) & ~1ULL << bit);
    }
  }
}

void Regions::label_band(const LabelingPass& pass, int begin, int end) {
  sets_.make_singletons(get_first_run(begin), get_first_run(end));
  for (int strip = begin + 1; strip < end; ++strip) {
    for_each_link(strip, pass, [&](int a, int b) { sets_.unite(a, b); });
  }
  sets_.compress_paths(get_first_run(begin), get_first_run(end));
  std::fill(regions_.begin() + get_first_run(begin), regions_.begin() + get_first_run(end),
            Region());
  const auto is_on_edge = [size = size_](int y, int word, uint64_t bits) {
    if (y == 0 || y == size.height - 1) return bits != 0;
    return (word == 0 && (bits & 1) != 0) || 64 * (word + 1) - std::countl_zero(bits) == size.width;
  };
  for_each_segment(begin, end, [&](const RunSegment& segment) {
    const int y = segment.upper != 0 ? segment.y : segment.y + 1;
    const int x =
        64 * segment.word + std::countr_zero(segment.upper != 0 ? segment.upper : segment.lower);
    uint32_t area = std::popcount(segment.upper) + std::popcount(segment.lower);
    if (pass.protect_edge && (is_on_edge(segment.y, segment.word, segment.upper) ||
                              is_on_edge(segment.y + 1, segment.word, segment.lower))) {
      area |= kProtected;
    }
    merge(regions_[sets_.parents()[segment.run]],
          {area, static_cast<uint32_t>(y * size_.width + x)});
  });
}

// Labels bands in parallel, then merges them at their boundaries.
void Regions::label(const BitMask& mask, const LabelingPass& pass) {
  size_ = mask.size();
  strip_count_ = divide_up(size_.height, 2);
  words_per_row_ = mask.words_per_row();
  words_.resize(static_cast<size_t>(strip_count_) * words_per_row_);
  first_runs_.assign(strip_count_ + 1, 0);
  for_each_band([&](int begin, int end) {
    for (int strip = begin; strip < end; ++strip) first_runs_[strip] = find_runs(mask, pass, strip);
  });
  std::exclusive_scan(first_runs_.begin(), first_runs_.end(), first_runs_.begin(), 0);
  sets_.resize(first_runs_.back());
  regions_.resize(first_runs_.back());

  std::vector<uint8_t> is_band_start(strip_count_);
  for_each_band([&](int begin, int end) {
    is_band_start[begin] = 1;
    label_band(pass, begin, end);
  });
  std::vector<int> former_roots;
  for (int strip = 1; strip < strip_count_; ++strip) {
    if (is_band_start[strip] == 0) continue;
    for_each_link(strip, pass, [&](int a, int b) {
      if (const int joined = sets_.unite(a, b); joined >= 0) former_roots.push_back(joined);
    });
  }
  std::ranges::sort(former_roots);
  for (const int former : former_roots) {
    sets_.compress_paths(former, former + 1);
    merge(regions_[sets_.parents()[former]], std::exchange(regions_[former], {}));
  }
}

}  // namespace cudavision::cpu
