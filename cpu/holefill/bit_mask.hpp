#pragma once

#include <bit>
#include <vector>

#include "common/holefill/arithmetic.hpp"

namespace cudavision::cpu {

// Calls `visit(first, length)` for each run of set bits.
template <class Visit>
void for_each_run(uint64_t bits, Visit visit) {
  // Adding the lowest bit clears the lowest run.
  for (; bits != 0; bits &= bits + (bits & -bits)) {
    const int first = std::countr_zero(bits);
    visit(first, std::countr_one(bits >> first));
  }
}

// One bit a pixel, set for foreground.
class BitMask {
 public:
  void apply_threshold(const Frame& frame, const HoleFillParams& params);
  // Writes the mask to a GRAY8 frame, as 0 and 255.
  void write(const Frame& gray) const;

  Size size() const { return size_; }
  int words_per_row() const { return words_per_row_; }

  // Returns word `i` of row `y`, with bits set for one class. Row `height` is all zeros.
  uint64_t get_class_bits(int y, int i, bool foreground) const {
    if (y == size_.height) return 0;
    const int columns = size_.width - 64 * i;
    return (foreground ? row(y)[i] : ~row(y)[i]) & (columns < 64 ? (1ULL << columns) - 1 : ~0ULL);
  }

  void invert(int y, int i, uint64_t bits) {
    if (bits != 0) row(y)[i] ^= bits;
  }

  // Calls `visit(x, is_foreground)` for each pixel of row `y` that differs in `other`.
  template <class Visit>
  void for_each_change(const BitMask& other, int y, Visit visit) const {
    for (int i = 0; i < words_per_row_; ++i) {
      for (uint64_t bits = row(y)[i] ^ other.row(y)[i]; bits != 0; bits &= bits - 1) {
        const int bit = std::countr_zero(bits);
        visit(64 * i + bit, (row(y)[i] >> bit & 1) != 0);
      }
    }
  }

 private:
  uint64_t* row(int y) { return &words_[static_cast<size_t>(y) * words_per_row_]; }
  const uint64_t* row(int y) const { return &words_[static_cast<size_t>(y) * words_per_row_]; }

  Size size_;
  int words_per_row_ = 0;
  std::vector<uint64_t> words_;
};

}  // namespace cudavision::cpu
