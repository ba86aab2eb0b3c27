#include "cpu/holefill/bit_mask.hpp"

#include <hwy/highway.h>

#include <cstring>

#include "cpu/mask.hpp"
#include "cpu/parallel.hpp"
#include "cpu/rows.hpp"

namespace cudavision::cpu {
namespace {

using namespace holefill;

void read_codes(const Frame& frame, bool in_alpha, int y, uint8_t* HWY_RESTRICT codes) {
  const ptrdiff_t width = frame.size.width;
  if (in_alpha) {
    const uint8_t* alpha = frame.planes[0].row(y) + 3;
    for (ptrdiff_t x = 0; x < width; ++x) codes[x] = alpha[4 * x];
  } else {
    copy_luma(frame, y, codes);
  }
}

// Returns a bit for each of 64 codes, set if it is below `min_bright_code`.
uint64_t compare_below(const uint8_t* codes, int min_bright_code) {
  namespace hn = hwy::HWY_NAMESPACE;
  static_assert(std::endian::native == std::endian::little);
  const hn::CappedTag<uint8_t, 64> d;
  uint64_t word = 0;
  for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
    uint64_t bits = 0;
    hn::StoreMaskBits(d, hn::Lt(hn::LoadU(d, codes + i), hn::Set(d, min_bright_code)),
                      reinterpret_cast<uint8_t*>(&bits));
    word |= bits << i;
  }
  return word;
}

}  // namespace

void BitMask::apply_threshold(const Frame& frame, const HoleFillParams& params) {
  const bool by_hue = params.channel == MaskChannel::kHue;
  const MaskCoding coding(params, frame);
  size_ = frame.size;
  words_per_row_ = divide_up(size_.width, 64);
  words_.resize(static_cast<size_t>(words_per_row_) * size_.height);
  parallel_for_ranges(size_.height, size_.width, [&](int begin, int end) {
    std::vector<uint8_t> codes(static_cast<size_t>(words_per_row_) * 64);
    std::vector<uint32_t> colors(by_hue ? size_.width : 0);
    for (int y = begin; y < end; ++y) {
      if (by_hue) {
        select_hues(frame, y, HueRange(params), colors.data(), codes.data());
      } else {
        read_codes(frame, coding.in_alpha, y, codes.data());
      }
      for (int i = 0; i < words_per_row_; ++i) {
        const uint64_t dark = compare_below(&codes[64 * i], coding.min_bright_code);
        row(y)[i] = coding.invert ? dark : ~dark;
      }
    }
  });
}

void BitMask::write(const Frame& gray) const {
  parallel_for_ranges(size_.height, size_.width / 8, [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      uint8_t* bytes = gray.planes[0].row(y);
      std::memset(bytes, 0, size_.width);
      for (int i = 0; i < words_per_row_; ++i)
        for_each_run(get_class_bits(y, i, true), [&](int first, int length) {
          std::memset(&bytes[64 * i + first], 255, length);
        });
    }
  });
}

}  // namespace cudavision::cpu
