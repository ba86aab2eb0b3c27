// Highway compiles this once for each instruction set, so the guard toggles.
#if defined(CUDAVISION_CPU_WARP_COORDINATES) == defined(HWY_TARGET_TOGGLE)
#ifdef CUDAVISION_CPU_WARP_COORDINATES
#undef CUDAVISION_CPU_WARP_COORDINATES
#else
#define CUDAVISION_CPU_WARP_COORDINATES
#endif

#include "cpu/warp/spans-inl.hpp"

// Maps a span of output pixels to the input.
HWY_BEFORE_NAMESPACE();
namespace cudavision::cpu::HWY_NAMESPACE {

using namespace warp;

// The source coordinates of a span's pixels.
struct SpanCoordinates : Positions {
  Span<float> depth;
  bool is_covered;       // whether no pixel needs the border color
  Span<float> coverage;  // set only if not is_covered
  // Set only if the block is minified.
  std::array<Span<float>, 4> jacobian;
  Span<int32_t> max_tap_count;

  SourceCoordinate at(int i) const { return {x[i], y[i], depth[i]}; }
  Jacobian get_jacobian(int i) const {
    return {{jacobian[0][i], jacobian[1][i]}, {jacobian[2][i], jacobian[3][i]}};
  }
  Point<float> get_tap_position(int i, float horizontal, float vertical) const {
    return get_jacobian(i).apply({x[i], y[i]}, horizontal, vertical);
  }
  void set_jacobian(int i, const Jacobian& to) {
    jacobian[0][i] = to.horizontal.x;
    jacobian[1][i] = to.horizontal.y;
    jacobian[2][i] = to.vertical.x;
    jacobian[3][i] = to.vertical.y;
  }
};

template <Optics kOptics, bool kMinifies>
HWY_NOINLINE void compute_coordinates(const PlaneJob& job, const LocalMap& local, int row,
                                      SpanCoordinates& HWY_RESTRICT source) {
  const Projection<kOptics> projection{local, job.lens};
  const AxisBounds horizontal = job.horizontal;
  const AxisBounds vertical = job.vertical;
  const auto dy = static_cast<float>(row);
  const auto is_covered = [&](const SourceCoordinate& coordinate) HWY_ATTR {
    return int{coordinate.is_valid()} &
           int{horizontal.compute_distance_outside(coordinate.x) <= 0} &
           int{vertical.compute_distance_outside(coordinate.y) <= 0};
  };
  for (int i = 0; i < kSpanLength; ++i) {
    const auto dx = static_cast<float>(i);
    const SourceCoordinate coordinate = projection.at(dx, dy);
    if constexpr (kMinifies)
      source.set_jacobian(i, projection.compute_jacobian(coordinate, dx, dy));
    source.x[i] = coordinate.x;
    source.y[i] = coordinate.y;
    source.depth[i] = coordinate.depth;
    source.is_valid[i] = 1;
  }
  // Without a lens the span maps to a straight line, so testing its ends is enough.
  constexpr int kStride = kOptics == Optics::kNone ? kSpanLength - 1 : 1;
  int covered = 1;
  for (int i = 0; i < kSpanLength; i += kStride) covered &= is_covered(source.at(i));
  source.is_covered = covered != 0;
}

inline HWY_NOINLINE void clamp_jacobians(const PlaneJob job, SpanCoordinates& HWY_RESTRICT source) {
  for (int i = 0; i < kSpanLength; ++i) {
    const Footprint footprint(job, source.at(i), source.get_jacobian(i));
    source.set_jacobian(i, footprint.jacobian);
    source.max_tap_count[i] = footprint.max_tap_count;
  }
}

// Returns whether any of the first `count` pixels needs the input.
template <int kTaps>
HWY_NOINLINE bool compute_span_coverage(const PlaneJob job, bool is_minified, int count,
                                        SpanCoordinates& HWY_RESTRICT source) {
  int valid_count = 0;
  for (int i = 0; i < kSpanLength; ++i) {
    const Point<float> extent = is_minified
                                    ? Footprint(job, source.at(i), source.get_jacobian(i)).extent
                                    : Point<float>{0, 0};
    source.coverage[i] = compute_coverage<kTaps>(job, source.at(i), extent);
    valid_count += source.is_valid[i] = int{source.coverage[i] > 0} & int{i < count};
  }
  return valid_count > 0;
}

}  // namespace cudavision::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
