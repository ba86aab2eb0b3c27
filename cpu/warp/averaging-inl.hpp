// Highway compiles this once for each instruction set, so the guard toggles.
#if defined(CUDAVISION_CPU_WARP_AVERAGING) == defined(HWY_TARGET_TOGGLE)
#ifdef CUDAVISION_CPU_WARP_AVERAGING
#undef CUDAVISION_CPU_WARP_AVERAGING
#else
#define CUDAVISION_CPU_WARP_AVERAGING
#endif

#include <span>

#include "cpu/warp/coordinates-inl.hpp"

// Box-filters the footprints of a span's pixels where the input is minified.
HWY_BEFORE_NAMESPACE();
namespace cudavision::cpu::HWY_NAMESPACE {

using namespace warp;

// One box filter tap for each of a span's pixels.
struct Tap {
  Span<float> offset, weight;
};

// The box filters along one axis of a span's pixels.
class SpanBoxFilters {
 public:
  HWY_NOINLINE SpanBoxFilters(const PlaneJob& HWY_RESTRICT job,
                              const SpanCoordinates& HWY_RESTRICT source, int axis) {
    const Span<float>& x = source.jacobian[2UL * axis];
    const Span<float>& y = source.jacobian[2UL * axis + 1];
    Span<float> length;
    Span<float> inverse_length;
    Span<int32_t> count;
    int max_count = 0;
    for (int i = 0; i < kSpanLength; ++i) {
      const BoxFilterTaps filter =
          BoxFilterTaps::from_step(job, {x[i], y[i]}, source.max_tap_count[i]);
      length[i] = filter.length;
      inverse_length[i] = filter.inverse_length;
      count[i] = filter.count * source.is_valid[i];
      max_count = max(max_count, count[i]);
    }
    size_ = max_count;
    for (int point = 0; point < max_count; ++point) {
      for (int i = 0; i < kSpanLength; ++i) {
        const BoxFilterTaps filter{length[i], inverse_length[i], count[i]};
        taps_[point].offset[i] = filter.offset(point);
        taps_[point].weight[i] = filter.weight(point);
      }
    }
  }

  std::span<const Tap> taps() const { return {taps_.data(), size_}; }

 private:
  std::array<Tap, BoxFilterTaps::kMaxTapCount> taps_;
  size_t size_;
};

// A WeightedMean for each of a span's pixels.
template <class S>
struct SpanMeans {
  std::array<Span<float>, S::kChannels> sums{};

  HWY_INLINE WeightedMean<S> at(int i) const {
    WeightedMean<S> mean;
    for (int c = 0; c < S::kChannels; ++c) mean.sums[c] = sums[c][i];
    return mean;
  }
  HWY_INLINE void set(int i, const WeightedMean<S>& mean) {
    for (int c = 0; c < S::kChannels; ++c) sums[c][i] = mean.sums[c];
  }

  // GCC does not vectorize this loop if it is inlined.
  HWY_NOINLINE void round(const PlaneJob& HWY_RESTRICT job,
                          Span<uint32_t>& HWY_RESTRICT pixels) const {
    for (int i = 0; i < kSpanLength; ++i) pixels[i] = at(i).to_pixel(job);
  }
};

template <class S, int kTaps>
HWY_NOINLINE void add_samples(const PlaneJob& HWY_RESTRICT job,
                              const SpanCoordinates& HWY_RESTRICT source,
                              const Tap& HWY_RESTRICT horizontal, const Tap& HWY_RESTRICT vertical,
                              SpanMeans<S>& HWY_RESTRICT means) {
  Positions points;
  for (int i = 0; i < kSpanLength; ++i) {
    const Point<float> point = source.get_tap_position(i, horizontal.offset[i], vertical.offset[i]);
    points.x[i] = point.x;
    points.y[i] = point.y;
    points.is_valid[i] = int{horizontal.weight[i] * vertical.weight[i] > 0};
  }
  Span<uint32_t> pixels{};
  SpanSampler<S, kTaps>::sample(job, points, pixels);
  for (int i = 0; i < kSpanLength; ++i) {
    WeightedMean<S> mean = means.at(i);
    mean.add(job, pixels[i], horizontal.weight[i] * vertical.weight[i]);
    means.set(i, mean);
  }
}

// A fast path of add_samples() for linear samples whose taps are all readable. A linear sample is
// itself a weighted mean, so its taps are added to the sums directly.
template <class S>
HWY_NOINLINE void add_taps(const PlaneJob& HWY_RESTRICT job,
                           const SpanCoordinates& HWY_RESTRICT source,
                           const Tap& HWY_RESTRICT horizontal, const Tap& HWY_RESTRICT vertical,
                           SpanMeans<S>& HWY_RESTRICT means) {
  Span<int32_t> offsets;
  std::array<Span<float>, 4> weights;
  for (int i = 0; i < kSpanLength; ++i) {
    const Point<float> point = source.get_tap_position(i, horizontal.offset[i], vertical.offset[i]);
    const Taps<2, float> x(point.x);
    const Taps<2, float> y(point.y);
    offsets[i] = y.first * job.in.stride + x.first * S::kStep;
    for (int tap = 0; tap < 4; ++tap)
      weights[tap][i] =
          horizontal.weight[i] * vertical.weight[i] * y.weights[tap / 2] * x.weights[tap % 2];
  }
  const TapRows<S, 2> rows(job.in, offsets);
  for (int i = 0; i < kSpanLength; ++i) {
    WeightedMean<S> mean = means.at(i);
    HWY_UNROLL(4)
    for (int tap = 0; tap < 4; ++tap)
      mean.add(job, rows.get_pixel(i, tap / 2, tap % 2), weights[tap][i]);
    means.set(i, mean);
  }
}

template <class S, int kTaps>
HWY_NOINLINE void apply_box_filter(const PlaneJob job, const SpanCoordinates& source,
                                   Span<uint32_t>& HWY_RESTRICT pixels) {
  const Size readable = TapRows<S, kTaps>::get_readable_size(job);
  int inside_count = 0;
  for (int i = 0; kTaps == 2 && i < kSpanLength; ++i) {
    const auto [horizontal, vertical] = source.get_jacobian(i);
    inside_count += is_well_inside(readable, {source.x[i], source.y[i]},
                                   {(std::abs(horizontal.x) + std::abs(vertical.x)) / 2,
                                    (std::abs(horizontal.y) + std::abs(vertical.y)) / 2});
  }
  const auto add = inside_count == kSpanLength ? add_taps<S> : add_samples<S, kTaps>;
  const SpanBoxFilters horizontal(job, source, 0);
  const SpanBoxFilters vertical(job, source, 1);
  SpanMeans<S> means;
  for (const Tap& row : vertical.taps()) {
    for (const Tap& column : horizontal.taps()) add(job, source, column, row, means);
  }
  means.round(job, pixels);
}

}  // namespace cudavision::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
