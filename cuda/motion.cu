#include <algorithm>
#include <cub/block/block_scan.cuh>

#include "common/motion/global_shift.hpp"
#include "cuda/algorithms.hpp"
#include "cuda/launch.cuh"
#include "cuda/mask.hpp"
#include "cuda/memory.hpp"
#include "cuda/warp_reduce.cuh"

// One thread for each model pixel, and one block for four horizontally adjacent cells.
namespace cudavision::gpu {
namespace {

using namespace motion;

static_assert(Grid::kRows == kCellSide);
constexpr int kThreads = kWarpSize * kCellSide;
constexpr int kBlockCells = kWarpSize / kCellSide;

// Passed between kernels in device memory, so that only the first kernel's arguments vary by frame.
struct FrameState {
  uint32_t gain_histogram[kGainBinCount];  // of the cells' gains
  int shift_scores[kShiftCount];
  int shift_index;
  uint32_t now;
};

struct KernelState {
  ModelPlanes planes;
  Image<CellGain> cell_gains;
  FrameState* frame_state;
};

__device__ int get_thread_index() {
  return static_cast<int>(threadIdx.y * kWarpSize + threadIdx.x);
}
__device__ int get_cell_column() {
  return static_cast<int>(blockIdx.x * kBlockCells + threadIdx.x / kCellSide);
}
__device__ bool is_cell_leader(Size cells) {
  return threadIdx.y == 0 && threadIdx.x % kCellSide == 0 && get_cell_column() < cells.width;
}

// Reduces `values` over each cell into its leader thread. All threads of the block must call it.
template <int kCount, class Combine>
__device__ void reduce_cell(uint32_t (&values)[kCount], Combine combine) {
  __shared__ uint32_t rows[kCellSide][kCount][kWarpSize];
  for (int i = 0; i < kCount; ++i) rows[threadIdx.y][i][threadIdx.x] = values[i];
  __syncthreads();
  if (threadIdx.y != 0) return;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    for (int row = 1; row < kCellSide; ++row)
      values[i] = combine(i, values[i], rows[row][i][threadIdx.x]);
    for (int lane_offset = 1; lane_offset < kCellSide; lane_offset *= 2)
      values[i] = combine(i, values[i], __shfl_xor_sync(kFullWarpMask, values[i], lane_offset));
  }
}

__device__ int load_neighbor(const Image<uint8_t>& image, int dx, int dy) {
  return image.at(clamp(get_grid_x() + dx, 0, image.size.width - 1),
                  clamp(get_grid_y() + dy, 0, image.size.height - 1));
}

// The frame's components and the parameters for downscaling them.
struct Source {
  Component components[3];
  int count, factor, shift_to_8bit;
  Size size;
  ColorConverter converter;
};

template <int kBytes>
__device__ int average_component(const Source& source, const Component& component) {
  const SourceRange x_range(get_grid_x(), source.factor, source.size.width, component.shift_x);
  const SourceRange y_range(get_grid_y(), source.factor, source.size.height, component.shift_y);
  // Four rows at a time, so that their loads overlap.
  constexpr int kRows = 4;
  int sum = 0;
  for (int y = y_range.begin; y < y_range.end; y += kRows) {
    const uint8_t* top = component.plane.row(y) + x_range.begin * component.step;
#pragma unroll 4
    for (int x = 0; x < x_range.count(); ++x, top += component.step) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const int sample =
            y + i < y_range.end ? load_sample<kBytes>(top + i * component.plane.stride) : 0;
        sum += kBytes == 1 ? sample : sample >> source.shift_to_8bit & 0xff;
      }
    }
  }
  return compute_rounded_mean(sum, x_range.count() * y_range.count());
}

__device__ void update_background_pixel(const ModelPlanes& planes, int index,
                                        const UpdateParams& update) {
  const Image<uint8_t> mask = planes.mask();
  const bool is_in_dilated_mask =
      (mask.data[index] | load_neighbor(mask, -kDilationRadius, 0) |
       load_neighbor(mask, kDilationRadius, 0) | load_neighbor(mask, 0, -kDilationRadius) |
       load_neighbor(mask, 0, kDilationRadius)) != 0;
  const uint32_t color = planes.colors()[index];
  PixelState pixel_state = planes.load(index);
  const bool can_update = pixel_state.update_background(color, is_in_dilated_mask, update);
  if (update.sample_index >= 0) {
    if (can_update) planes.samples(update.sample_index)[index] = color;
    const int factor = compute_model_gain_step(static_cast<int>(planes.gains()[index]));
    pixel_state.mean = apply_gain_to_mean(pixel_state.mean, factor);
    for (int sample_index = 0; sample_index < kSampleCount && factor != kFixedOne; ++sample_index)
      planes.samples(sample_index)[index] = apply_gain(planes.samples(sample_index)[index], factor);
  }
  planes.store(index, pixel_state);
}

template <int kBytes>
__device__ void downscale_and_update_model(const KernelState& state, const Source& source,
                                           const UpdateParams& update) {
  const ModelPlanes planes =
      with_shift(state.planes, update.is_reset ? kZeroShift : state.frame_state->shift_index);
  const int index = get_grid_y() * planes.pitch + get_grid_x();
  if (index == 0) state.frame_state->now = update.now;
  uint32_t sums[2] = {};  // frame luma | pixel count << 16, and background luma
  if (is_in_grid(planes.size)) {
    int values_8bit[3] = {};
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      if (i < source.count)
        values_8bit[i] = average_component<kBytes>(source, source.components[i]);
    }
    if (!update.is_reset) update_background_pixel(planes, index, update);
    planes.colors()[index] =
        source.converter.convert(values_8bit[0], values_8bit[1], values_8bit[2]);
    if (update.is_reset) initialize_pixel(planes, get_grid_x(), get_grid_y(), update);
    if (update.is_reset || planes.mask().data[index] == 0) {
      sums[0] = get_byte(planes.colors()[index], 0) | 1 << 16;
      sums[1] = round_mean(planes.means()[index]);
    }
  }
  reduce_cell(sums, [](int, uint32_t a, uint32_t b) { return a + b; });
  if (!is_cell_leader(state.cell_gains.size)) return;
  const auto cell_gain = CellGain::from_sums(sums[0] & 0xffff, sums[1], sums[0] >> 16);
  state.cell_gains.at(get_cell_column(), blockIdx.y) = cell_gain;
  if (cell_gain.has_enough_background_pixels())
    atomicAdd(&state.frame_state->gain_histogram[cell_gain.bin()], 1);
}

constexpr int kScoredColumns = 4 * kWarpSize;

// One warp for each candidate shift, in each kScoredColumns segment of each row of cells.
__device__ void score_shifts(const KernelState& state) {
  const int shift_index = static_cast<int>(blockIdx.z * kShiftsPerAxis + threadIdx.y);
  const ModelPlanes planes = with_shift(state.planes, shift_index);
  const int y = static_cast<int>(blockIdx.y) * kCellSide;
  if (y >= planes.size.height - 1) return;
  int score = 0;
#pragma unroll
  for (int i = 0; i < kScoredColumns; i += kWarpSize) {
    const int x = static_cast<int>(blockIdx.x * kScoredColumns + threadIdx.x) + i;
    if (x < planes.size.width - 1) score += score_gradient_match(planes, y * planes.pitch + x);
  }
  score = warp_sum(score);
  if (threadIdx.x == 0) atomicAdd(&state.frame_state->shift_scores[shift_index], score);
}

// Every block computes the median itself, which is faster than another launch.
__device__ int find_median_gain(const uint32_t* gain_histogram) {
  constexpr int kBins = kGainBinCount / kThreads;
  using Scan = cub::BlockScan<uint32_t, kWarpSize, cub::BLOCK_SCAN_WARP_SCANS, kCellSide>;
  __shared__ Scan::TempStorage scan;
  __shared__ int median;
  uint32_t counts[kBins];
  uint32_t prefix_sums[kBins];
  uint32_t total = 0;
  for (int i = 0; i < kBins; ++i) counts[i] = gain_histogram[get_thread_index() * kBins + i];
  Scan(scan).ExclusiveSum(counts, prefix_sums, total);
  for (int i = 0; i < kBins; ++i) {
    if (prefix_sums[i] <= total / 2 && total / 2 < prefix_sums[i] + counts[i])
      median = (get_thread_index() * kBins + i) * kGainBinWidth;
  }
  __syncthreads();
  return total > 0 ? median : kFixedOne;
}

__device__ void compare_pixels(const KernelState& state, int threshold_scale) {
  // The block's cells, and one more on each side.
  constexpr int kCachedColumns = kBlockCells + 2;
  __shared__ int gains[3][kCachedColumns];
  __shared__ int scores[kShiftCount], shift_index;
  __shared__ SubpixelOffsets subpixel_offsets;
  const Size cells = state.cell_gains.size;
  const int left = static_cast<int>(blockIdx.x) * kBlockCells - 1;
  const int top = static_cast<int>(blockIdx.y) - 1;
  if (get_thread_index() < kShiftCount)
    scores[get_thread_index()] = state.frame_state->shift_scores[get_thread_index()];
  const int median = find_median_gain(state.frame_state->gain_histogram);
  if (get_thread_index() == kThreads - 1) {
    shift_index = find_best_shift(scores, cells);
    subpixel_offsets = estimate_subpixel_offsets(scores, shift_index, state.planes.pitch);
  }
  if (const int i = get_thread_index(); i < 3 * kCachedColumns)
    gains[i / kCachedColumns][i % kCachedColumns] =
        smooth_gain(state.cell_gains, left + i % kCachedColumns, top + i / kCachedColumns, median);
  __syncthreads();
  if (!is_in_grid(state.planes.size)) return;
  const LerpTaps x_taps(get_grid_x(), cells.width);
  const LerpTaps y_taps(get_grid_y(), cells.height);
  const auto interpolate_column = [&](int x) {
    return LerpTaps::lerp(gains[y_taps.first - top][x - left], gains[y_taps.second - top][x - left],
                          y_taps.weight);
  };
  const int gain = LerpTaps::lerp(interpolate_column(x_taps.first),
                                  interpolate_column(x_taps.second), x_taps.weight);
  const int index = get_grid_y() * state.planes.pitch + get_grid_x();
  if (index == 0) state.frame_state->shift_index = shift_index;
  compare_pixel(with_shift(state.planes, shift_index), index, gain, median, subpixel_offsets,
                threshold_scale);
}

__device__ void count_votes(const KernelState& state, bool is_warming_up) {
  const ModelPlanes& planes = state.planes;
  for (int i = get_thread_index(); blockIdx.x + blockIdx.y == 0 && i < kGainBinCount;
       i += kThreads) {
    state.frame_state->gain_histogram[i] = 0;
    if (i < kShiftCount) state.frame_state->shift_scores[i] = 0;
  }
  if (!is_in_grid(planes.size)) return;
  const auto row = [&](int dy) {
    const auto vote = [&](int dx) { return load_neighbor(planes.votes(), dx, dy); };
    return sum_weighted_votes(vote(-2), vote(-1), vote(0), vote(1), vote(2));
  };
  const bool is_foreground =
      !is_warming_up && sum_weighted_votes(row(-2), row(-1), row(0), row(1), row(2)) >= kMinVotes;
  planes.raw_mask().at(get_grid_x(), get_grid_y()) =
      is_foreground ? planes.roi_mask().at(get_grid_x(), get_grid_y()) : 0;
}

__device__ void sum_cell_statistics(const KernelState& state, const Image<CellStatistics>& cells) {
  const ModelPlanes planes = with_shift(state.planes, state.frame_state->shift_index);
  // Three words of packed sums, then the maximum and the complemented minimum of the background.
  uint32_t totals[5] = {};
  if (is_in_grid(planes.size)) {
    const uint32_t mean = planes.means()[get_grid_y() * planes.pitch + get_grid_x()];
    totals[3] = mean;
    totals[4] = ~mean;
    if (planes.mask().at(get_grid_x(), get_grid_y()) != 0) {
      const CellStatisticsAccumulator pixel_statistics(planes, get_grid_x(), get_grid_y(),
                                                       state.frame_state->now);
      totals[0] = pixel_statistics.texture_residual | 1 << 16;
      totals[1] = pixel_statistics.frame_edge | pixel_statistics.static_pixel_count << 16;
      totals[2] = pixel_statistics.background_edge;
    }
  }
  reduce_cell(totals, [](int i, uint32_t a, uint32_t b) { return i < 3 ? a + b : max(a, b); });
  if (!is_cell_leader(cells.size)) return;
  CellStatisticsAccumulator cell_totals;
  cell_totals.texture_residual = totals[0] & 0xffff;
  cell_totals.frame_edge = totals[1] & 0xffff;
  cell_totals.static_pixel_count = totals[1] >> 16;
  cell_totals.background_edge = totals[2];
  // A single store, because it goes to pinned host memory.
  reinterpret_cast<uint64_t&>(cells.at(get_cell_column(), blockIdx.y)) =
      std::bit_cast<uint64_t>(cell_totals.to_statistics(totals[0] >> 16, totals[3] - ~totals[4]));
}

__device__ void clear_mask_cells(const Image<uint8_t>& mask, const Image<const uint8_t>& cells) {
  if (is_in_grid(mask.size) && mask.at(get_grid_x(), get_grid_y()) != 0 &&
      cells.at(get_cell_column(), blockIdx.y) != 0)
    mask.at(get_grid_x(), get_grid_y()) = 0;
}

class GpuModel final : public Model {
 public:
  explicit GpuModel(Stream& stream) : stream_(stream) {
    clear_async(stream_, frame_state_.reserve(stream_, 1), 1);
  }

  void configure(const ModelSize& model_size, std::span<const uint8_t> roi_mask) override {
    model_size_ = model_size;
    const size_t plane_length = ModelPlanes(model_size.size).plane_length();
    state_ = {{model_size.size, words_.reserve(stream_, plane_length * ModelPlanes::kWordsPerPixel),
               bytes_.reserve(stream_, plane_length * ModelPlanes::kBytesPerPixel)},
              cell_gains_.reserve(stream_, model_size.cells),
              frame_state_.data()};
    cell_statistics_.reserve(stream_, model_size.cells.area());
    erased_.reserve(stream_, model_size.cells.area());
    const Image<uint8_t> to = state_.planes.roi_mask();
    check(cudaMemcpy2DAsync(to.data, to.pitch, roi_mask.data(), to.size.width, to.size.width,
                            to.size.height, cudaMemcpyHostToDevice, stream_.handle()),
          "uploading the region of interest");
  }

  Frame compare_frame(const Frame& frame, const UpdateParams& update) override {
    Source source{
        {},         frame.component_count(), model_size_.factor, frame.format.shift_to_8bit(),
        frame.size, ColorConverter(frame)};
    for (int i = 0; i < source.count; ++i) source.components[i] = frame.get_component(i);
    constexpr int kResidentBlocks = 5;  // keeps the rare reset path from raising the register count
    if (is_high_bit_depth(frame.format.layout)) {
      launch<downscale_and_update_model<2>, kThreads, kResidentBlocks>(stream_, make_grid(), state_,
                                                                       source, update);
    } else {
      launch<downscale_and_update_model<1>, kThreads, kResidentBlocks>(stream_, make_grid(), state_,
                                                                       source, update);
    }
    const dim3 blocks(divide_up(model_size_.size.width, kScoredColumns), model_size_.cells.height,
                      kShiftsPerAxis);
    launch<score_shifts, kWarpSize * kShiftsPerAxis>(
        stream_, {blocks, dim3(kWarpSize, kShiftsPerAxis)}, state_);
    launch<compare_pixels>(stream_, make_grid(), state_, update.threshold_scale);
    launch<count_votes>(stream_, make_grid(), state_, update.is_warming_up);
    return make_gray_frame(state_.planes.raw_mask());
  }

  Frame mask() override { return make_gray_frame(state_.planes.mask()); }

  void compute_cell_statistics() override {
    launch<sum_cell_statistics>(
        stream_, make_grid(), state_,
        Image<CellStatistics>{cell_statistics_.data(), model_size_.cells.width, model_size_.cells});
  }

  std::span<const CellStatistics> get_cell_statistics() override {
    stream_.wait();
    return {cell_statistics_.data(), static_cast<size_t>(model_size_.cells.area())};
  }

  void erase_cells(std::span<const uint8_t> cells) override {
    std::ranges::copy(cells, erased_.data());
    launch<clear_mask_cells>(
        stream_, make_grid(), state_.planes.mask(),
        Image<const uint8_t>{erased_.data(), model_size_.cells.width, model_size_.cells});
  }

  void render_mask(const Frame& out) override {
    gpu::render_mask(stream_, mask(), model_size_.factor, out);
  }

 private:
  Grid make_grid() const { return Grid::cover(model_size_.size); }

  Stream& stream_;
  ModelSize model_size_;
  KernelState state_{ModelPlanes({}), {}, nullptr};
  DeviceScratch<uint32_t> words_;
  DeviceScratch<FrameState> frame_state_;
  DeviceScratch<uint8_t> bytes_;
  DeviceScratch<CellGain> cell_gains_;
  PinnedScratch<CellStatistics> cell_statistics_;
  PinnedScratch<uint8_t> erased_;
};

}  // namespace

template <>
std::unique_ptr<Model> make(Stream& stream) {
  return std::make_unique<GpuModel>(stream);
}

}  // namespace cudavision::gpu
