#pragma once

#include <cstdint>
#include <type_traits>

#include "common/frame.hpp"

// Kernels read frames four pixels at a time, at an x that is a multiple of four.
namespace cudavision::gpu {

template <int N>
struct alignas(N == 3 ? 4 : 4 * N) WordArray {
  uint32_t word[N];

  __device__ int byte(int index) const {
    return static_cast<int>(__byte_perm(word[index / 4], 0, 0x4440 + index % 4));
  }
};

// Four pixels of the first plane.
template <Layout L>
using FourPixels = WordArray<get_pixel_step(L)>;

template <Layout L>
__device__ FourPixels<L>& get_four_pixels(const Plane& plane, int x, int y) {
  return *reinterpret_cast<FourPixels<L>*>(plane.row(y) + x * get_pixel_step(L));
}

// Four three-byte pixels can extend past a row's padding, so only words that hold a pixel of the
// frame are accessed.
template <Layout L>
__device__ FourPixels<L> load_pixels(const Frame& frame, int x, int y) {
  const FourPixels<L>& stored = get_four_pixels<L>(frame.planes[0], x, y);
  if constexpr (L == Layout::kPacked3) {
    const int pixels = frame.size.width - x;
    return {stored.word[0], pixels > 1 ? stored.word[1] : 0, pixels > 2 ? stored.word[2] : 0};
  } else {
    return stored;
  }
}

template <Layout L>
__device__ void store_pixels(const Frame& frame, int x, int y, const FourPixels<L>& pixels) {
  FourPixels<L>& stored = get_four_pixels<L>(frame.planes[0], x, y);
  if constexpr (L == Layout::kPacked3) {
    for (int i = 0; i < 3; ++i) {
      if (x + i < frame.size.width) stored.word[i] = pixels.word[i];
    }
  } else {
    stored = pixels;
  }
}

// Pixel `i` of an RGB layout, from the low byte up.
template <int N>
__device__ uint32_t get_packed_pixel(const WordArray<N>& pixels, int i) {
  if constexpr (N == 4) return pixels.word[i];
  return __funnelshift_r(pixels.word[3 * i / 4], pixels.word[min(3 * i / 4 + 1, N - 1)], 24 * i);
}

// Gathers one byte from each word.
__device__ inline uint32_t gather_bytes(const uint32_t (&words)[4], int index) {
  const uint32_t selector = 0x40 + 0x11 * index;
  return __byte_perm(__byte_perm(words[0], words[1], selector),
                     __byte_perm(words[2], words[3], selector), 0x5410);
}

// Returns a bit for each byte of a word in [first, end), which must intersect the word.
__device__ inline unsigned make_byte_mask(int first, int end) {
  return (0xfU << max(first, 0)) & (0xfU >> max(4 - end, 0));
}

// Writes only the bytes in `byte_mask`, because another block writes the others.
__device__ inline void store_bytes(uint8_t* address, uint32_t bytes, unsigned byte_mask) {
  if (byte_mask == 0xf) {
    *reinterpret_cast<uint32_t*>(address) = bytes;
    return;
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if ((byte_mask >> i & 1) != 0) address[i] = get_byte(bytes, i);
  }
}

// Returns each pixel's 8-bit luma, one in each byte.
template <Layout L>
__device__ uint32_t compute_luma(const FourPixels<L>& pixels, const Format& format) {
  if constexpr (is_rgb(L)) {
    // to_gray() with doubled weights, so that the result is byte 2 of the sum.
    const uint32_t first = 2 * (format.is_blue_first ? kGrayBlue : kGrayRed);
    const uint32_t third = 2 * (kGrayBlue + kGrayRed) - first;
    uint32_t sums[4];
    for (int i = 0; i < 4; ++i) {
      const uint32_t pixel = get_packed_pixel(pixels, i);
      sums[i] = __dp2a_hi(third, pixel, __dp2a_lo(first | 2U * kGrayGreen << 16, pixel, 1U << 15));
    }
    return gather_bytes(sums, 2);
  } else if constexpr (get_pixel_step(L) == 2) {
    const int shift = is_high_bit_depth(L) ? format.shift_to_8bit() : 0;
    return __byte_perm(pixels.word[0] >> shift, pixels.word[1] >> shift, 0x6420);
  } else {
    return pixels.word[0];
  }
}

// Returns the 8-bit value of the sample at offset `byte`.
template <Layout L, int N>
__device__ int get_8bit(const WordArray<N>& words, int byte, const Format& format) {
  if constexpr (!is_high_bit_depth(L)) return words.byte(byte);
  return static_cast<int>(words.word[byte / 4] >> (8 * (byte % 4) + format.shift_to_8bit()) & 0xff);
}

// Sets the sample at offset `byte`, which must be 0.
template <Layout L, int N>
__device__ void set_8bit(WordArray<N>& words, int byte, uint32_t value_8bit, const Format& format) {
  words.word[byte / 4] |= value_8bit * (is_high_bit_depth(L) ? format.scale_from_8bit() : 1)
                          << 8 * (byte % 4);
}

// The part of one chroma plane that belongs to four pixels.
template <Layout L>
struct FourChroma {
  static constexpr int kBytes = (4 >> get_chroma_shift_x(L)) * get_chroma_step(L);
  using Stored = std::conditional_t<kBytes == 2, uint16_t, WordArray<divide_up(kBytes, 4)>>;

  WordArray<divide_up(kBytes, 4)> words;

  __device__ static Stored& get_stored(const Plane& plane, int x, int y) {
    return *reinterpret_cast<Stored*>(plane.row(y >> get_chroma_shift_y(L)) +
                                      static_cast<unsigned>(x) / 4 * kBytes);
  }
  __device__ void load(const Plane& plane, int x, int y) { words = {get_stored(plane, x, y)}; }
  __device__ void store(const Plane& plane, int x, int y) const {
    if constexpr (kBytes == 2) {
      get_stored(plane, x, y) = words.word[0];
    } else {
      get_stored(plane, x, y) = words;
    }
  }
};

// Four pixels with their chroma. Loading is separate from conversion, so that loads can overlap.
template <Layout L>
struct FourColors {
  FourPixels<L> pixels;
  FourChroma<L> planes[2];

  __device__ void load(const Frame& frame, int x, int y) {
    pixels = load_pixels<L>(frame, x, y);
    if constexpr (get_plane_count(L) > 1) planes[0].load(frame.planes[1], x, y);
    if constexpr (get_plane_count(L) > 2) planes[1].load(frame.planes[2], x, y);
  }

  __device__ bool is_transparent(const Frame& frame, int i) const {
    return L == Layout::kPacked4 &&
           get_packed_pixel(pixels, i) < (frame.format.has_alpha ? 1U << 24 : 0);
  }

  __device__ Rgb color(const Frame& frame, int i) const {
    const YuvMatrix& matrix = frame.colorimetry.matrix;
    const auto byte = [](uint32_t word, int index) {
      return static_cast<int>(__byte_perm(word, 0, 0x4440 + index));
    };
    const int chroma = (i >> get_chroma_shift_x(L)) * get_chroma_step(L);
    if constexpr (is_rgb(L)) {
      const uint32_t pixel = get_packed_pixel(pixels, i);
      const int red = frame.format.is_blue_first ? 2 : 0;
      return {byte(pixel, red), byte(pixel, 1), byte(pixel, 2 - red)};
    } else if constexpr (is_gray(L)) {
      const int gray = get_8bit<L>(pixels, i * get_pixel_step(L), frame.format);
      return {gray, gray, gray};
    } else if constexpr (L == Layout::kYUY2) {
      return matrix.to_rgb(pixels.byte(2 * i), pixels.byte(chroma + 1), pixels.byte(chroma + 3));
    } else {
      const auto value_8bit = [&](const auto& words, int offset) {
        return get_8bit<L>(words, offset, frame.format);
      };
      const int v = get_plane_count(L) == 2
                        ? value_8bit(planes[0].words, chroma + get_sample_bytes(L))
                        : value_8bit(planes[1].words, chroma);
      return matrix.to_rgb(value_8bit(pixels, i * get_pixel_step(L)),
                           value_8bit(planes[0].words, chroma), v);
    }
  }
};

}  // namespace cudavision::gpu
