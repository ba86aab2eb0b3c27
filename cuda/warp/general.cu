#include "cuda/launch.cuh"
#include "cuda/warp/samplers.cuh"

// The warp with a lens or with minification. A thread computes one pixel in each of several rows.
namespace cudavision::gpu {
namespace {

using namespace warp;

constexpr int kThreadColumns = 16;
constexpr int kThreadRows = 8;
constexpr int kRowBatchSize = 4;
constexpr int kMaxRows = 32;
constexpr int kResidentBlocks = 8;  // more would spill registers

// Planes with one SampleLayout, one for each blockIdx.z.
struct Planes {
  WarpSource sources[2];
  int rows;  // for each thread
};

struct Block {
  LocalMap local;
  bool is_minified;
};

__device__ Block plan_block(const Planes& planes) {
  const PlaneJob& job = planes.sources[0].job;
  __shared__ LocalMap shared;
  bool is_minified = false;
  if (threadIdx.y == 0) {
    const int lane = static_cast<int>(threadIdx.x);
    const int height = planes.rows * kThreadRows;
    const LocalMap local = job.get_local_map(static_cast<int>(blockIdx.x) * kThreadColumns,
                                             static_cast<int>(blockIdx.y) * height);
    if (lane == 0) shared = local;
    dispatch_optics(job.optics, [&]<Optics kOptics>() {
      is_minified = may_minify_within<kOptics>(job, local, {kThreadColumns, height},
                                               {2, kThreadColumns / 2}, {lane % 2, lane / 2});
    });
  }
  is_minified = __syncthreads_or(is_minified) != 0;
  return {shared, is_minified};
}

// Calls `visit(position, weight)` for each box filter tap of a footprint.
template <class Visit>
__device__ void for_each_tap(const PlaneJob& job, const SourceCoordinate& position,
                             const Footprint& footprint, Visit visit) {
  const BoxFilterTaps horizontal =
      BoxFilterTaps::from_step(job, footprint.jacobian.horizontal, footprint.max_tap_count);
  const BoxFilterTaps vertical =
      BoxFilterTaps::from_step(job, footprint.jacobian.vertical, footprint.max_tap_count);
  // Taps are symmetric, so groups of four share arithmetic and overlap their loads. A central tap
  // is its own mirror image, and gets half weight each time.
  const auto get_mirrored_weight = [](const BoxFilterTaps& filter, int i) {
    return filter.weight(i) * (2 * i + 1 == filter.count ? 0.5F : 1.0F);
  };
  const auto visit_four = [&](float left, float above, float weight) {
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      visit(footprint.jacobian.apply({position.x, position.y}, corner % 2 == 0 ? left : -left,
                                     corner < 2 ? above : -above),
            weight);
    }
  };
  // The common tap counts are unrolled, which folds the loop arithmetic into constants.
  const int max_count = max(horizontal.count, vertical.count);
  if (max_count <= 2) return visit_four(horizontal.offset(0), vertical.offset(0), 0.25F);
  if (max_count == 3) {
    const float edge_weight_x = horizontal.count == 3 ? horizontal.inverse_length : 0.5F;
    const float edge_weight_y = vertical.count == 3 ? vertical.inverse_length : 0.5F;
#pragma unroll
    for (int i = 0; i < 9; ++i) {
      const int column = i % 3 - 1;
      const int row = i / 3 - 1;
      visit(footprint.jacobian.apply({position.x, position.y},
                                     static_cast<float>(column) * horizontal.offset(0),
                                     static_cast<float>(row) * vertical.offset(0)),
            (column == 0 ? 1 - 2 * edge_weight_x : edge_weight_x) *
                (row == 0 ? 1 - 2 * edge_weight_y : edge_weight_y));
    }
    return;
  }
  for (int row = 0; 2 * row < vertical.count; ++row) {
    const float above = vertical.offset(row);
    const float row_weight = get_mirrored_weight(vertical, row);
    for (int column = 0; 2 * column < horizontal.count; ++column)
      visit_four(horizontal.offset(column), above,
                 row_weight * get_mirrored_weight(horizontal, column));
  }
}

template <class S, int kTaps>
__device__ __noinline__ uint32_t sample_out_of_line(const WarpSource& source,
                                                    Point<float> position) {
  return sample_anywhere<S, kTaps>(source, position.x, position.y);
}

template <class S, int kTaps>
__device__ uint32_t apply_box_filter(const WarpSource& source, const SourceCoordinate& position,
                                     const Footprint& footprint) {
  const PlaneJob& job = source.job;
  const auto [extent_x, extent_y] = footprint.extent;
  bool needs_slow_path =
      !kUsesTexture<S, kTaps> &&
      (!has_taps_inside<kTaps>(job.in_size, position.x - extent_x, position.y - extent_y) ||
       !has_taps_inside<kTaps>(job.in_size, position.x + extent_x, position.y + extent_y));
  uint32_t pixel = 0;
  if (!needs_slow_path) {
    if constexpr (kUsesTexels<S, kTaps>) {
      Texel<S> sum;
      for_each_tap(job, position, footprint, [&](Point<float> point, float weight) {
        const float x = kUsesTexture<S, kTaps> ? fmaxf(point.x, 0) : point.x;
        const auto texel = Texel<S>::read(source, x, point.y);
        for (int c = 0; c < S::kChannels; ++c) sum.values[c] += weight * texel.values[c];
      });
      pixel = sum.to_pixel(job, needs_slow_path);
    } else {
      WeightedMean<S> mean;
      for_each_tap(job, position, footprint, [&](Point<float> point, float weight) {
        mean.add(job, sample_inside<S, kTaps>(source, point.x, point.y, needs_slow_path), weight);
      });
      pixel = mean.to_pixel(job);
    }
  }
  if (!needs_slow_path) return pixel;
  WeightedMean<S> mean;
  for_each_tap(job, position, footprint, [&](Point<float> point, float weight) {
    mean.add(job, sample_out_of_line<S, kTaps>(source, point), weight);
  });
  return mean.to_pixel(job);
}

// The calling thread's pixels.
template <class S>
struct Column {
  const PlaneJob& job;
  int x, top, rows;

  __device__ Column(const PlaneJob& job, int max_rows)
      : job(job),
        x(get_grid_x()),
        top(static_cast<int>(blockIdx.y * kThreadRows * max_rows + threadIdx.y)),
        rows(x < job.out_size.width
                 ? min(max_rows, divide_up(job.out_size.height - top, kThreadRows))
                 : 0) {}

  __device__ static float dx() { return static_cast<float>(threadIdx.x); }
  __device__ static float dy(int row) {
    return static_cast<float>(threadIdx.y + row * kThreadRows);
  }

  __device__ void store(int row, uint32_t pixel) const {
    if (row < rows) store_pixel<S>(job.out.row(top + row * kThreadRows) + x * S::kStep, pixel);
  }
};

template <class S, int kTaps>
__device__ void filter_column(const WarpSource& source, const LocalMap& local,
                              const Column<S>& column) {
  const PlaneJob& job = source.job;
#pragma unroll 1
  for (int row = 0; row < column.rows; ++row) {
    SourceCoordinate position;
    Jacobian jacobian;
    dispatch_optics(job.optics, [&]<Optics kOptics>() {
      const Projection<kOptics> projection{local, job.lens};
      position = projection.at(column.dx(), column.dy(row));
      jacobian = projection.compute_jacobian(position, column.dx(), column.dy(row));
    });
    const Footprint footprint(job, position, jacobian);
    column.store(
        row, apply_border<S>(job, compute_coverage<kTaps>(job, position, footprint.extent), [&] {
          return apply_box_filter<S, kTaps>(source, position, footprint);
        }));
  }
}

template <class S, int kTaps>
__device__ void sample_column(const WarpSource& source, const LocalMap& local,
                              const Column<S>& column) {
  const PlaneJob& job = source.job;
  for (int first = 0; first < column.rows; first += kRowBatchSize) {
    SourceCoordinate coordinates[kRowBatchSize];
    dispatch_optics(job.optics, [&]<Optics kOptics>() {
#pragma unroll
      for (int row = 0; row < kRowBatchSize; ++row)
        coordinates[row] =
            Projection<kOptics>{local, job.lens}.at(column.dx(), column.dy(first + row));
    });
    bool needs_slow_path = false;
    for (const SourceCoordinate& position : coordinates)
      needs_slow_path |=
          !position.is_valid() || !has_taps_inside<kTaps>(job.in_size, position.x, position.y);
    uint32_t pixels[kRowBatchSize];
    if (!needs_slow_path) {
#pragma unroll
      for (int row = 0; row < kRowBatchSize; ++row)
        pixels[row] = sample_inside<S, kTaps>(source, coordinates[row].x, coordinates[row].y,
                                              needs_slow_path);
    }
#pragma unroll
    for (int row = 0; row < kRowBatchSize; ++row) {
      const SourceCoordinate& position = coordinates[row];
      if (needs_slow_path) {
        pixels[row] = apply_border<S>(job, compute_coverage<kTaps>(job, position), [&] {
          return sample_out_of_line<S, kTaps>(source, {position.x, position.y});
        });
      }
      column.store(first + row, pixels[row]);
    }
  }
}

template <class S, int kTaps>
__device__ void warp_block(const Block& block, const Planes& planes) {
  const WarpSource& source = planes.sources[S::kChannels == 1 ? blockIdx.z : 0];
  const Column<S> column(source.job, planes.rows);
  if constexpr (kTaps > 1) {
    if (block.is_minified) return filter_column<S, kTaps>(source, block.local, column);
  }
  sample_column<S, kTaps>(source, block.local, column);
}

template <class S, int kTaps>
void launch_warp(Stream& stream, const WarpSource* sources, int count) {
  const Size size = sources[0].job.out_size;
  // More rows for each thread amortize a block's setup. But a small output of a large input has
  // many taps for each pixel, and needs as many threads as possible.
  const int threads = stream.device().multiprocessor_count * 2048;
  const int min_rows = sources[0].job.in_size.area() / 2 < size.area() ? kRowBatchSize : 1;
  const int preferred_rows = clamp(size.area() * count / threads, min_rows, kMaxRows);
  const int rows =
      preferred_rows < kRowBatchSize ? preferred_rows : round_up(preferred_rows, kRowBatchSize);
  const dim3 blocks(divide_up(size.width, kThreadColumns),
                    divide_up(size.height, kThreadRows * rows), count);
  launch<warp_block<S, kTaps>, kThreadColumns * kThreadRows, kResidentBlocks, plan_block>(
      stream, {blocks, dim3(kThreadColumns, kThreadRows)},
      Planes{{sources[0], sources[count - 1]}, rows});
}

}  // namespace

void launch_general_warp(Stream& stream, Layout layout, Interpolation interpolation,
                         const WarpSources& sources) {
  dispatch_variant(layout, interpolation, [&]<Layout L, int kTaps>() {
    launch_warp<FirstPlaneLayout<L>, kTaps>(stream, sources.data(), 1);
    if constexpr (get_job_count(L) > 1)
      launch_warp<ChromaLayout<L>, kTaps>(stream, &sources[1], get_job_count(L) - 1);
  });
}

}  // namespace cudavision::gpu
