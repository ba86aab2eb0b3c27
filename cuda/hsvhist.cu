#include "common/hsvhist/arithmetic.hpp"
#include "cuda/algorithms.hpp"
#include "cuda/launch.cuh"
#include "cuda/memory.hpp"
#include "cuda/pixels.cuh"

namespace cudavision::gpu {
namespace {

using namespace hsvhist;

// One large block for each SM, because each block ends with a global atomic for every used bin.
constexpr int kThreads = 1024;
constexpr int kBatchSize = 3;       // rows that are loaded before the first is used
constexpr int kMaxStackRows = 128;  // so that LumaColumns' 16-bit sums cannot overflow
//
// The totals are the luma sums, then the colorful count of each hue bin, then the histogram.

// Counts are the colorful pixels of each hue bin, then the histogram. The luma sums precede them.
constexpr int kMaxTotals = shots::kCells + kHueRange * (kSaturationRange + 1);
constexpr int kNoBin = kMaxTotals;  // beyond every slice

struct Tables {
  int saturation_scale[256];
  int hue_scale[256];
  int hue_bin[kBiasedHues];
  uint32_t luma_sums[shots::kCells];
};

struct HueBins {
  uint8_t bins[kBiasedHues];
};

// Counts that do not fit shared memory are split into slices, one for each blockIdx.y.
struct CountJob {
  Frame frame;
  HistogramParams params;
  HueBins hue_bins;
  int slice_size;
  // A thread processes stacks: four pixels in each of `stack_rows` rows, within one row of cells.
  int stack_rows, stacks_per_row, stacks_per_cell, stacks_per_block;
  uint32_t *totals, *next_totals;
};

// A block's shared memory.
struct SharedHistogram {
  Tables& tables;
  uint32_t* counts;
};

__device__ SharedHistogram initialize_histogram(const CountJob& job) {
  __shared__ Tables tables;
  extern __shared__ uint32_t counts[];
  const int thread = static_cast<int>(threadIdx.x);
  if (thread < 256) {
    tables.saturation_scale[thread] = compute_saturation_scale(thread);
    tables.hue_scale[thread] = compute_hue_scale(thread);
    if (thread < kBiasedHues) tables.hue_bin[thread] = job.hue_bins.bins[thread];
  }
  for (int i = thread; i < job.slice_size; i += kThreads) counts[i] = 0;
  for (int i = thread; i < shots::kCells; i += kThreads) tables.luma_sums[i] = 0;
  __syncthreads();
  return {tables, counts};
}

// The luma of a stack's four columns, as 16-bit sums: 0 and 2 in `even`, 1 and 3 in `odd`.
struct LumaColumns {
  uint32_t even = 0, odd = 0;

  template <Layout L>
  __device__ void add(const FourColors<L>& colors, const Frame& frame) {
    uint32_t luma = compute_luma<L>(colors.pixels, frame.format);
    for (int i = 0; i < 4; ++i) luma &= colors.is_transparent(frame, i) ? ~(0xffU << 8 * i) : ~0U;
    even += __byte_perm(luma, 0, 0x4240);
    odd += __byte_perm(luma, 0, 0x4341);
  }

  __device__ void add_to_cells(uint32_t* cells, int x, int width) const {
    int cell = shots::get_cell_index(x, shots::kColumns, width);
    if (x + 4 <= shots::get_cell_edge(cell + 1, shots::kColumns, width)) {
      atomicAdd(&cells[cell], __dp2a_lo(even + odd, 0x101U, 0U));
      return;
    }
    for (int i = 0; i < 4 && x + i < width; ++i) {
      while (x + i >= shots::get_cell_edge(cell + 1, shots::kColumns, width)) ++cell;
      atomicAdd(&cells[cell], (i % 2 == 0 ? even : odd) >> i / 2 * 16 & 0xffff);
    }
  }
};

template <Layout L>
__device__ void count_pixels(const SharedHistogram& histogram, const CountJob& job) {
  const Frame& frame = job.frame;
  Tables& tables = histogram.tables;
  const int slice_start = static_cast<int>(blockIdx.y) * job.slice_size;
  // Indices outside this slice increment a dummy counter, which is faster than a branch.
  const auto increment = [&](int index) {
    atomicAdd(&histogram.counts[min<unsigned>(index - slice_start, job.slice_size)], 1);
  };
  const auto count_four_pixels = [&](const FourColors<L>& colors, int x) {
    int colorful_hues[4];
    int cells[4];
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const Pixel pixel(colors.color(frame, j));
      const int bin = tables.hue_bin[pixel.compute_biased_hue(tables.hue_scale[pixel.chroma])];
      const bool is_counted = x + j < frame.size.width && !colors.is_transparent(frame, j);
      const int hue = is_counted ? bin : kNoBin;
      colorful_hues[j] = pixel.is_colorful() ? hue : kNoBin;
      cells[j] = hue * job.params.saturation_bins +
                 pixel.compute_saturation_bin(tables.saturation_scale[pixel.value],
                                              job.params.saturation_bins);
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      increment(kHueRange + cells[j]);
      increment(colorful_hues[j]);
    }
  };

  const int first = static_cast<int>(blockIdx.x) * job.stacks_per_block;
  const int end =
      min(first + job.stacks_per_block, job.stacks_per_row * job.stacks_per_cell * shots::kRows);
  for (int stack = first + static_cast<int>(threadIdx.x); stack < end; stack += kThreads) {
    const int x = stack % job.stacks_per_row * 4;
    const int cell_row = stack / job.stacks_per_row / job.stacks_per_cell;
    const int top = shots::get_cell_edge(cell_row, shots::kRows, frame.size.height) +
                    stack / job.stacks_per_row % job.stacks_per_cell * job.stack_rows;
    const int bottom = min(top + job.stack_rows,
                           shots::get_cell_edge(cell_row + 1, shots::kRows, frame.size.height));
    LumaColumns luma;
    for (int y = top; y < bottom; y += kBatchSize) {
      FourColors<L> loaded[kBatchSize];
#pragma unroll
      for (int i = 0; i < kBatchSize; ++i) {
        if (y + i < bottom) loaded[i].load(frame, x, y + i);
      }
#pragma unroll
      for (int i = 0; i < kBatchSize; ++i) {
        if (y + i >= bottom) break;
        luma.add(loaded[i], frame);
        count_four_pixels(loaded[i], x);
      }
    }
    luma.add_to_cells(&tables.luma_sums[cell_row * shots::kColumns], x, frame.size.width);
  }

  // Clearing the next frame's totals here saves that frame a launch.
  for (int i = get_grid_x(); i < kMaxTotals; i += gridDim.x * kThreads) job.next_totals[i] = 0;
  __syncthreads();
  for (int i = static_cast<int>(threadIdx.x); i < job.slice_size; i += kThreads) {
    if (histogram.counts[i] != 0)
      atomicAdd(&job.totals[shots::kCells + slice_start + i], histogram.counts[i]);
  }
  for (int i = static_cast<int>(threadIdx.x); i < shots::kCells && blockIdx.y == 0; i += kThreads) {
    if (tables.luma_sums[i] != 0) atomicAdd(&job.totals[i], tables.luma_sums[i]);
  }
}

class GpuHsvHistogram final : public HsvHistogram {
 public:
  explicit GpuHsvHistogram(Stream& stream)
      : stream_(stream),
        totals_(both_totals_.reserve(stream_, 2 * kMaxTotals)),
        next_(totals_ + kMaxTotals) {
    clear_async(stream_, totals_, 2 * kMaxTotals);
  }

  void run(const Frame& frame, const HistogramParams& params) override {
    if (params != params_) {
      params_ = params;
      for (int hue = 0; hue < kBiasedHues; ++hue)
        hue_bins_.bins[hue] = compute_hue_bin(hue, params.hue_bins);
    }
    std::swap(totals_, next_);
    const int available_bytes =
        stream_.device().max_shared_bytes - static_cast<int>(sizeof(Tables)) - 16;
    const int slice_count = divide_up(get_counter_count(), available_bytes / 4 - 1);
    const int slice_size = divide_up(get_counter_count(), slice_count);
    const int stacks_per_row = divide_up(frame.size.width, 4);
    // At most one stack for each thread: a second iteration for a few would delay the whole kernel.
    const int cell_rows = divide_up(frame.size.height, shots::kRows);
    const int max_stacks_per_cell =
        stream_.device().multiprocessor_count * kThreads / (stacks_per_row * shots::kRows);
    const int rows = min(divide_up(cell_rows, max(max_stacks_per_cell, 1)), kMaxStackRows);
    const int stacks_per_cell = divide_up(cell_rows, rows);
    const int stack_count = stacks_per_row * stacks_per_cell * shots::kRows;
    const int block_count =
        min(stream_.device().multiprocessor_count, divide_up(stack_count, kThreads / 4));
    const Grid grid{dim3(block_count, slice_count), dim3(kThreads),
                    (slice_size + 1) * sizeof(uint32_t)};
    const CountJob job{frame,
                       params,
                       hue_bins_,
                       slice_size,
                       rows,
                       stacks_per_row,
                       stacks_per_cell,
                       round_up(divide_up(stack_count, block_count), kWarpSize),
                       totals_,
                       next_};
    dispatch_layout(frame.format.layout, [&]<Layout L>() {
      launch<count_pixels<L>, kThreads, 0, initialize_histogram>(stream_, grid, job);
    });
  }

  Histogram get_result() override {
    const std::span<const uint32_t> totals =
        readback_.read(stream_, totals_, shots::kCells + get_counter_count());
    const auto counts = totals.subspan(shots::kCells);
    return {counts.subspan(kHueRange), counts.first(params_.hue_bins), totals.first(shots::kCells)};
  }

 private:
  int get_counter_count() const { return kHueRange + params_.cell_count(); }

  Stream& stream_;
  HistogramParams params_{0, 0};
  HueBins hue_bins_{};
  DeviceScratch<uint32_t> both_totals_;
  uint32_t* totals_;
  uint32_t* next_;
  ReadbackBuffer readback_;
};

}  // namespace

template <>
std::unique_ptr<HsvHistogram> make(Stream& stream) {
  return std::make_unique<GpuHsvHistogram>(stream);
}

}  // namespace cudavision::gpu
