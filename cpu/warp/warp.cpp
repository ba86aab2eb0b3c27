#include "common/warp/sampling.hpp"
#include "cpu/algorithms.hpp"
#include "cpu/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/warp/warp.cpp"
#include <hwy/foreach_target.h>

#include "cpu/warp/averaging-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace cudavision::cpu::HWY_NAMESPACE {

using namespace warp;

// The output is computed in blocks, so that a rotated input stays in cache. A span is a block's
// row.
constexpr int kBlockRows = 32;

template <class S, int kTaps>
HWY_INLINE void warp_span(const PlaneJob& job, SpanCoordinates& source, bool is_minified, int count,
                          uint8_t* HWY_RESTRICT out) {
  Span<uint32_t> pixels{};
  if (is_minified) clamp_jacobians(job, source);
  if (source.is_covered || compute_span_coverage<min(kTaps, 2)>(job, is_minified, count, source)) {
    if constexpr (kTaps > 1) {
      if (is_minified) apply_box_filter<S, kTaps>(job, source, pixels);
    }
    if (!is_minified) SpanSampler<S, kTaps>::sample(job, source, pixels);
  }
  for (int i = 0; !source.is_covered && i < count; ++i) {
    if (source.coverage[i] == 1) continue;
    pixels[i] = source.is_valid[i] != 0 ? blend_with_border<S>(job, pixels[i], source.coverage[i])
                                        : job.border;
  }
  for (int i = 0; i < count; ++i)
    store_pixel<S>(out + static_cast<ptrdiff_t>(i) * S::kStep, pixels[i]);
}

// A block has too many rows for the hardware prefetcher, so this prefetches the next span to the
// right by extrapolating this one. It saves 10% on a frame that is not in cache.
template <class S>
HWY_INLINE void prefetch_next_span(const PlaneJob& job, const SpanCoordinates& source,
                                   bool is_minified, const uint8_t* out) {
  constexpr int kLineBytes = 64;
  constexpr float kMaxRows = 8;
  const auto prefetch = [](const uint8_t* line) { __builtin_prefetch(line, 0, 2); };
  for (int byte = 0; byte < kSpanLength * S::kStep; byte += kLineBytes) prefetch(out + byte);
  if (!source.is_covered) return;
  const Point<float> displacement{source.x.back() - source.x[0], source.y.back() - source.y[0]};
  const int line_count =
      min(static_cast<int>(std::abs(displacement.x)) * S::kStep / kLineBytes + 1, kSpanLength);
  const float height = is_minified ? std::abs(source.get_jacobian(kSpanLength - 1).vertical.y) : 0;
  const int rows = static_cast<int>(min(height, kMaxRows)) + 1;
  for (int line = 1; line <= line_count; ++line) {
    const float fraction = static_cast<float>(line) / static_cast<float>(line_count);
    const ptrdiff_t x = clamp(static_cast<int>(source.x.back() + fraction * displacement.x), 0,
                              job.in_size.width - 1);
    const int top = max(static_cast<int>(source.y.back() + fraction * displacement.y), 0);
    for (int y = top; y < min(top + rows, job.in_size.height); ++y)
      prefetch(job.in.row(y) + x * S::kStep);
  }
}

// The coordinate function that one block uses.
struct CoordinateMapper {
  bool is_minified = false;
  void (*compute_coordinates)(const PlaneJob&, const LocalMap&, int, SpanCoordinates&) = nullptr;
};

CoordinateMapper select_mapper(const PlaneJob& job, const LocalMap& local) {
  CoordinateMapper chosen;
  dispatch_optics(job.optics, [&]<Optics kOptics>() HWY_ATTR {
    chosen.is_minified = may_minify_within<kOptics>(job, local, {kSpanLength, kBlockRows});
    chosen.compute_coordinates = chosen.is_minified ? compute_coordinates<kOptics, true>
                                                    : compute_coordinates<kOptics, false>;
  });
  return chosen;
}

template <class S, int kTaps>
void warp_plane(const PlaneJob& job) {
  const Size size = job.out_size;
  const int blocks_per_row = divide_up(size.width, kSpanLength);
  const auto warp_blocks = [&](int begin, int end) HWY_ATTR {
    SpanCoordinates source;
    for (int block = begin; block < end; ++block) {
      const int left = block % blocks_per_row * kSpanLength;
      const int top = block / blocks_per_row * kBlockRows;
      const int count = min(kSpanLength, size.width - left);
      const LocalMap local = job.get_local_map(left, top);
      const CoordinateMapper mapper = select_mapper(job, local);
      for (int row = 0; row < min(kBlockRows, size.height - top); ++row) {
        mapper.compute_coordinates(job, local, row, source);
        uint8_t* out = job.out.row(top + row) + static_cast<ptrdiff_t>(left) * S::kStep;
        warp_span<S, kTaps>(job, source, mapper.is_minified, count, out);
        if (left + 2 * kSpanLength <= size.width)
          prefetch_next_span<S>(job, source, mapper.is_minified, out + kSpanLength * S::kStep);
      }
    }
  };
  const int blocks = blocks_per_row * divide_up(size.height, kBlockRows);
  parallel_for_ranges(blocks,
                      max(size.area(), job.may_minify ? job.in_size.area() : 0) / blocks * kTaps,
                      warp_blocks);
}

void warp_field(const FieldJobs& jobs, Layout layout, Interpolation interpolation) {
  dispatch_variant(layout, interpolation, [&]<Layout L, int kTaps>() HWY_ATTR {
    warp_plane<FirstPlaneLayout<L>, kTaps>(jobs[0]);
    for (int i = 1; i < get_job_count(L); ++i) warp_plane<ChromaLayout<L>, kTaps>(jobs[i]);
  });
}

}  // namespace cudavision::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudavision::cpu {
namespace {

HWY_EXPORT(warp_field);

class CpuWarp final : public Warp {
 public:
  void run(const Frame& in, const Frame& out, const WarpParams& params) override {
    for (const warp::FieldJobs& jobs : planner_.plan_jobs(in, out, params))
      HWY_DYNAMIC_DISPATCH(warp_field)(jobs, in.format.layout, params.interpolation);
  }

 private:
  warp::JobPlanner planner_;
};

}  // namespace

template <>
std::unique_ptr<Warp> make() {
  return std::make_unique<CpuWarp>();
}

}  // namespace cudavision::cpu
#endif
