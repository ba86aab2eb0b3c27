// Highway compiles this once for each instruction set, so the guard toggles.
#if defined(CUDAVISION_CPU_WARP_SPANS) == defined(HWY_TARGET_TOGGLE)
#ifdef CUDAVISION_CPU_WARP_SPANS
#undef CUDAVISION_CPU_WARP_SPANS
#else
#define CUDAVISION_CPU_WARP_SPANS
#endif

#include <hwy/highway.h>

#include <bit>
#include <climits>
#include <cstring>

#include "common/warp/sampling.hpp"

// warp::interpolate() for a span of positions. The loops are branch-free, so that they vectorize.
HWY_BEFORE_NAMESPACE();
namespace cudavision::cpu::HWY_NAMESPACE {

constexpr int kSpanLength = 64;

template <class T>
struct alignas(64) Span : std::array<T, kSpanLength> {};

struct Positions {
  Span<float> x, y;
  Span<int32_t> is_valid;
};

// Loads a row of taps for each pixel of a span.
template <class S, int kTaps>
struct TapRows {
  using Words = std::array<uint32_t, std::bit_ceil(unsigned{divide_up(kTaps * S::kStep, 4)})>;

  std::array<Span<Words>, kTaps> words;

  // `offsets` are those of the first taps, in bytes.
  HWY_INLINE TapRows(const Plane& plane, const Span<int32_t>& offsets) {
    for (int row = 0; row < kTaps; ++row) load(plane.row(row), offsets, words[row]);
  }

  // Returns the part of the input where whole-word loads at 32-bit offsets stay inside the plane.
  static Size get_readable_size(const warp::PlaneJob& job) {
    constexpr int kExcess = int{sizeof(Words)} - kTaps * S::kStep + S::kFirstOffset;
    return {job.in_size.width - divide_up(kExcess, S::kStep),
            min(job.in_size.height, INT_MAX / 2 / std::abs(job.in.stride))};
  }

  HWY_INLINE int get_value(int i, int row, int tap, int channel) const {
    const int offset = tap * S::kStep + channel * S::kChannelStep;
    return S::get_channel(words[row][i][offset / 4], offset % 4 / S::kBytes);
  }

  HWY_INLINE uint32_t get_pixel(int i, int row, int tap) const {
    if constexpr (warp::kIsOneWord<S> && S::kStep == 4) return words[row][i][tap];
    uint32_t pixel = 0;
    for (int c = 0; c < S::kChannels; ++c)
      pixel |= static_cast<uint32_t>(get_value(i, row, tap, c)) << 8 * S::kBytes * c;
    return pixel;
  }

 private:
  // Not inlined and without restrict, because the compiler would otherwise emit gathers, which are
  // slower.
  static HWY_NOINLINE void load(const uint8_t* row, const Span<int32_t>& offsets,
                                Span<Words>& words) {
    HWY_UNROLL(8)
    for (int i = 0; i < kSpanLength; ++i) std::memcpy(&words[i], row + offsets[i], sizeof(Words));
  }
};

// Whether even cubic taps are readable within `radius` of a position.
HWY_INLINE int is_well_inside(Size readable, Point<float> position, Point<float> radius = {0, 0}) {
  return int{position.x - radius.x >= 1} &
         int{position.x + radius.x <= static_cast<float>(readable.width - 3)} &
         int{position.y - radius.y >= 1} &
         int{position.y + radius.y <= static_cast<float>(readable.height - 3)};
}

template <class S, int kTaps>
class SpanSampler {
 public:
  // Pixels whose `is_valid` is 0 are left undefined.
  static HWY_NOINLINE void sample(const warp::PlaneJob& job, const Positions& position,
                                  Span<uint32_t>& HWY_RESTRICT pixels) {
    SpanSampler taps;
    const Size readable = TapRows<S, kTaps>::get_readable_size(job);
    int inside_count = 0;
    for (int i = 0; i < kSpanLength; ++i)
      inside_count += is_well_inside(readable, {position.x[i], position.y[i]});
    int done_count = inside_count == kSpanLength
                         ? taps.template compute_taps<true>(job, position, readable)
                         : taps.template compute_taps<false>(job, position, readable);
    if (done_count > 0) done_count -= taps.interpolate(job, pixels);
    for (int i = 0; done_count < kSpanLength && i < kSpanLength; ++i) {
      if (position.is_valid[i] > taps.is_done_[i])
        pixels[i] = warp::interpolate<S, kTaps>(job, position.x[i], position.y[i]);
    }
  }

 private:
  using Weight = std::conditional_t<S::kBytes == 1, int, float>;
  using Axis = warp::Taps<kTaps, Weight>;

  // Returns how many pixels have all their taps readable.
  template <bool kAllInterior>
  HWY_INLINE int compute_taps(const warp::PlaneJob& job, const Positions& HWY_RESTRICT position,
                              Size readable) {
    const Size size = job.in_size;
    const int stride = job.in.stride;
    int count = 0;
    for (int i = 0; i < kSpanLength; ++i) {
      const Axis horizontal = kAllInterior ? Axis(position.x[i]) : Axis(position.x[i], size.width);
      const Axis vertical = kAllInterior ? Axis(position.y[i]) : Axis(position.y[i], size.height);
      const int interior = kAllInterior ? 1
                                        : int{horizontal.is_inside(readable.width)} &
                                              int{vertical.is_inside(readable.height)};
      count += is_done_[i] = interior;
      offsets_[i] = interior * vertical.first * stride + interior * horizontal.first * S::kStep;
      for (int tap = 0; tap < kTaps; ++tap) {
        horizontal_weights_[tap][i] = horizontal.weights[tap];
        vertical_weights_[tap][i] = vertical.weights[tap];
      }
    }
    return count;
  }

  // Does not weight color by alpha. Returns the number of pixels whose taps differ in alpha, which
  // need the reference path.
  HWY_INLINE int interpolate(const warp::PlaneJob job, Span<uint32_t>& HWY_RESTRICT pixels) {
    const TapRows<S, kTaps> rows(job.in, offsets_);
    const uint32_t alpha_mask = job.is_alpha_weighted ? kAlphaMask : 0;
    int mixed_count = 0;
    for (int i = 0; i < kSpanLength; ++i) {
      uint32_t pixel = 0;
      HWY_UNROLL(4)
      for (int c = 0; c < S::kChannels; ++c) {
        Weight sum = 0;
        for (int row = 0; row < kTaps; ++row) {
          Weight row_sum = 0;
          for (int tap = 0; tap < kTaps; ++tap)
            row_sum += horizontal_weights_[tap][i] * rows.get_value(i, row, tap, c);
          sum += row_sum * vertical_weights_[row][i];
        }
        pixel |= (kTaps == 1 ? rows.get_value(i, 0, 0, c) : round(job, sum)) << 8 * S::kBytes * c;
      }
      pixels[i] = pixel;
      if constexpr (S::kChannels == 4) {
        uint32_t changes = 0;
        HWY_UNROLL(16)
        for (int tap = 1; tap < kTaps * kTaps; ++tap)
          changes |= rows.words[tap / kTaps][i][tap % kTaps] ^ rows.words[0][i][0];
        const int is_mixed = is_done_[i] & int{(changes & alpha_mask) != 0};
        is_done_[i] -= is_mixed;
        mixed_count += is_mixed;
      }
    }
    return mixed_count;
  }

  static HWY_INLINE uint32_t round(const warp::PlaneJob&, int sum) {
    return kTaps == 4 ? saturate_byte(warp::round_weighted_sum(sum))
                      : warp::round_weighted_sum(sum);
  }
  static HWY_INLINE uint32_t round(const warp::PlaneJob& job, float sum) {
    return warp::round_sample<S>(job, sum);
  }

  Span<int32_t> offsets_;  // of the first tap, in bytes; 0 where the taps are not readable
  Span<int32_t> is_done_;
  std::array<Span<Weight>, kTaps> horizontal_weights_, vertical_weights_;
};

}  // namespace cudavision::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
