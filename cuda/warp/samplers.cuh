#pragma once

#include "common/warp/sampling.hpp"
#include "cuda/pixels.cuh"
#include "cuda/warp/source.hpp"

// Fast paths for warp::interpolate(). They do not weight color by alpha, and instead set
// `has_mixed_alpha` where that would change the result.
namespace cudavision::gpu {

// Adding this leaves the integer part in a float's low bits, which is faster than a conversion.
constexpr float kIntegerBias = 0x1p23F;

template <class S, int kTaps>
constexpr bool kUsesTexels = kTaps == 2 && S::kStep != 3;

// A linear sample before rounding. 8-bit samples come from the texture unit, normalized to [0, 1].
// Its 8-bit weights are too coarse for 16-bit samples, which are unnormalized and need every tap
// inside the frame.
template <class S>
struct Texel {
  float values[S::kChannels] = {};

  __device__ static Texel read(const WarpSource& source, float x, float y) {
    if constexpr (S::kBytes == 2) {
      return read_16bit(source.job.in, x, y);
    } else if constexpr (S::kChannels == 1) {
      return {tex2D<float>(source.texture, x + source.first_column_center, y + 0.5F)};
    } else {
      const auto texel = tex2D<float4>(source.texture, x + source.first_column_center, y + 0.5F);
      if constexpr (S::kChannels == 4) return {texel.x, texel.y, texel.z, texel.w};
      // YUY2 chroma is the second and fourth byte of a texel.
      return S::kFirstOffset == 1 ? Texel{texel.y, texel.w} : Texel{texel.x, texel.y};
    }
  }

  __device__ static Texel read_16bit(const Plane& plane, float x, float y) {
    const float column = __fadd_rd(x, kIntegerBias);
    const float row = __fadd_rd(y, kIntegerBias);
    const auto to_integer = [](float biased) { return __float_as_uint(biased) & 0x7fffff; };
    const uint8_t* above =
        plane.data + (to_integer(row) * plane.stride + to_integer(column) * S::kStep);
    const auto lerp = [](float a, float b, float weight) { return fmaf(weight, b - a, a); };
    const auto interpolate_row = [&](const uint8_t* taps, int c) {
      const auto tap = [&](int i) {
        return __uint2float_rn(S::get_channel(load_sample<S::kStep>(taps + i * S::kStep), c));
      };
      return lerp(tap(0), tap(1), x - (column - kIntegerBias));
    };
    Texel texel;
    for (int c = 0; c < S::kChannels; ++c)
      texel.values[c] = lerp(interpolate_row(above, c), interpolate_row(above + plane.stride, c),
                             y - (row - kIntegerBias));
    return texel;
  }

  __device__ uint32_t to_pixel(const warp::PlaneJob& job, bool& has_mixed_alpha) const {
    if constexpr (S::kBytes == 2) {
      const float scale = __uint_as_float((127 - job.shift) << 23);
      const auto code = [&](float value) {
        return min(__float_as_uint(fmaf(value, scale, kIntegerBias)) & 0x1ffff,
                   (1U << job.depth) - 1);
      };
      return (code(values[0]) | (S::kChannels == 2 ? code(values[S::kChannels - 1]) << 16 : 0))
             << job.shift;
    }
    if constexpr (S::kChannels == 4)
      has_mixed_alpha |= job.is_alpha_weighted && values[3] > 0 && values[3] < 0.99995F;
    uint32_t rounded[4] = {};
    for (int c = 0; c < S::kChannels; ++c)
      rounded[c] = __float_as_uint(values[c] * 255 + kIntegerBias);
    if constexpr (S::kChannels == 1) return rounded[0] & 0xff;
    return S::kChannels == 2 ? __byte_perm(rounded[0], rounded[1], 0x1140)
                             : gather_bytes(rounded, 0);
  }
};

// Loads `kBytes` bytes from any address, with aligned loads that access no word beyond them.
template <int kBytes, int kAlignment>
__device__ WordArray<divide_up(kBytes, 4)> load_unaligned(const uint8_t* address) {
  constexpr int kWords = divide_up(kBytes, 4);
  const auto skew = static_cast<int>(reinterpret_cast<uintptr_t>(address) & (4 - kAlignment));
  const auto* aligned = reinterpret_cast<const uint32_t*>(address - skew);
  uint32_t loaded[kWords + 1];
  for (int i = 0; i < kWords; ++i) loaded[i] = aligned[i];
  loaded[kWords] = kAlignment < 4 && skew + kBytes > 4 * kWords ? aligned[kWords] : 0;
  WordArray<kWords> words;
  for (int i = 0; i < kWords; ++i) {
    words.word[i] = __funnelshift_r(loaded[i], loaded[i + 1], 8 * skew);
  }
  return words;
}

// Adds the low or high two bytes of `bytes`, each times a signed half of `weights`.
__device__ inline int add_weighted_pair(uint32_t weights, uint32_t bytes, int sum,
                                        bool high_bytes) {
  if (high_bytes) {
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
  } else {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
  }
  return sum;
}

// Shifts two values into the low end of `word`, each clamped to a byte.
__device__ inline uint32_t push_saturated(uint32_t word, int high, int low) {
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(high), "r"(low));
  return word;
}

// Assumes that the fourth byte is opaque alpha or padding, which saves its sum.
template <class S, int kTaps>
__device__ uint32_t sample_bytes_inside(const warp::PlaneJob& job, float x, float y,
                                        bool& has_mixed_alpha) {
  const warp::Taps<kTaps> horizontal(x);
  const warp::Taps<kTaps> vertical(y);
  const uint8_t* row = job.in.row(vertical.first) + horizontal.first * S::kStep - S::kFirstOffset;
  constexpr int kColors = min(S::kChannels, 3);
  int sums[kColors] = {};
  uint32_t alpha_and = ~0U;  // the fourth bytes accumulate in its upper half
#pragma unroll
  for (int j = 0; j < kTaps; ++j, row += job.in.stride) {
    const auto taps = load_unaligned<kTaps * S::kStep, S::kStep == 3 ? 1 : S::kStep>(row);
#pragma unroll
    for (int c = 0; c < kColors; ++c) {
      int row_sum = 0;
#pragma unroll
      for (int i = 0; i < kTaps; i += 2) {
        // Two channels of two taps share a word, so the second channel's shuffle is the first's.
        const int first = S::kFirstOffset + i * S::kStep + (c & ~1) * S::kChannelStep;
        const int last = min(first + S::kStep + S::kChannelStep, kTaps * S::kStep - 1);
        const int offset = first % 4;
        const uint32_t pairs =
            __byte_perm(taps.word[first / 4], taps.word[last / 4],
                        offset | (offset + S::kStep) << 4 | (offset + S::kChannelStep) << 8 |
                            (offset + S::kStep + S::kChannelStep) % 8 << 12);
        if (c == 2) alpha_and &= pairs;
        const uint32_t weights =
            __byte_perm(horizontal.weights[i], horizontal.weights[i + 1], 0x5410);
        row_sum = add_weighted_pair(weights, pairs, row_sum, c % 2 == 1);
      }
      sums[c] += row_sum * vertical.weights[j];
    }
  }
  has_mixed_alpha |= S::kChannels == 4 && job.is_alpha_weighted && alpha_and < 0xffff0000;
  const auto get_channel = [&](int c) {
    return c < kColors ? warp::round_weighted_sum(sums[c]) : 0;
  };
  const int fourth = S::kChannels == 4 ? get_byte(alpha_and, 3) : 0;
  return push_saturated(push_saturated(0, fourth, get_channel(2)), get_channel(1), get_channel(0));
}

// Every tap must be inside the frame. It is branch-free, so that a thread's loads overlap.
template <class S, int kTaps>
__device__ uint32_t sample_inside(const WarpSource& source, float x, float y,
                                  bool& has_mixed_alpha) {
  if constexpr (kUsesTexels<S, kTaps>) {
    return Texel<S>::read(source, x, y).to_pixel(source.job, has_mixed_alpha);
  } else if constexpr (kTaps == 1 || S::kBytes == 2) {
    return warp::interpolate<S, kTaps, true>(source.job, x, y);
  } else {
    return sample_bytes_inside<S, kTaps>(source.job, x, y, has_mixed_alpha);
  }
}

// Whether every tap at a position is inside the frame, with a margin for rounding.
template <int kTaps>
__device__ bool has_taps_inside(Size size, float x, float y) {
  constexpr float kMargin = kTaps == 4 ? 1.01F : 0.01F;
  return fminf(x, y) > kMargin && x < static_cast<float>(size.width - 1) - kMargin &&
         y < static_cast<float>(size.height - 1) - kMargin;
}

// These two paths are rare, and are not inlined to keep the kernels small.
template <class S, int kTaps>
__device__ __noinline__ uint32_t sample_reference(const warp::PlaneJob& job, float x, float y) {
  return warp::interpolate<S, kTaps>(job, x, y);
}

template <class S>
__device__ __noinline__ uint32_t blend_border_out_of_line(const warp::PlaneJob& job, uint32_t pixel,
                                                          float coverage) {
  return warp::blend_with_border<S>(job, pixel, coverage);
}

template <class S, int kTaps>
__device__ uint32_t sample_anywhere(const WarpSource& source, float x, float y) {
  if constexpr (kTaps == 1) return warp::interpolate<S, kTaps>(source.job, x, y);
  // A texture clamps to its own edge, but may start to the left of the plane.
  if constexpr (kUsesTexture<S, kTaps>) x = fmaxf(x, 0);
  bool needs_slow_path =
      !kUsesTexture<S, kTaps> && !has_taps_inside<kTaps>(source.job.in_size, x, y);
  const uint32_t pixel =
      needs_slow_path ? 0 : sample_inside<S, kTaps>(source, x, y, needs_slow_path);
  return needs_slow_path ? sample_reference<S, kTaps>(source.job, x, y) : pixel;
}

// Returns an output pixel: `sample()` blended with the border color by `coverage`.
template <class S, class Sample>
__device__ uint32_t apply_border(const warp::PlaneJob& job, float coverage, Sample sample) {
  if (!(coverage > 0)) return job.border;
  const uint32_t pixel = sample();
  return coverage < 1 ? blend_border_out_of_line<S>(job, pixel, coverage) : pixel;
}

template <class S, int kTaps>
__device__ uint32_t warp_point(const WarpSource& source, const warp::SourceCoordinate& position) {
  return apply_border<S>(source.job, warp::compute_coverage<kTaps>(source.job, position),
                         [&] { return sample_anywhere<S, kTaps>(source, position.x, position.y); });
}

}  // namespace cudavision::gpu
