#include <bit>

#include "cuda/algorithms.hpp"
#include "cuda/launch.cuh"
#include "cuda/memory.hpp"
#include "cuda/pixels.cuh"
#include "cuda/tilestats/detail.hpp"

// A block first reduces down pixel columns, which gives aligned loads for any grid, and then across
// the columns of each cell. A cell is a tile or, if tiles are larger than a block, part of one.
namespace cudavision::gpu {
namespace {

constexpr int kThreadColumns = 64;
constexpr int kBlockColumns = 4 * kThreadColumns;
constexpr int kMaxCellWidth = kBlockColumns - 3;  // a cell may start mid-word
constexpr int kSlabs = 4;                         // rows of threads
constexpr int kSlabRows = 10;                     // all loaded before the first is used
constexpr int kThreads = kThreadColumns * kSlabs;

struct CellAxis {
  int parts;  // cells in a tile
  int cell_count, max_cell_size, length;
  // Between cell edges, in 32.32 fixed point: a division would dominate a thread's time.
  uint64_t step;

  CellAxis(const TileAxis& tiles, int limit)
      : parts(divide_up(tiles.max_tile_size(), limit)),
        cell_count(tiles.count() * parts),
        max_cell_size(divide_up(tiles.max_tile_size(), parts)),
        length(tiles.get_edge(tiles.count())),
        step((static_cast<uint64_t>(tiles.span()) << 32) / cell_count + 1) {}

  constexpr int count() const { return cell_count; }
  __device__ int get_edge(int index) const {
    return min(static_cast<int>(index * step >> 32), length);
  }
};

struct Cells {
  CellAxis x, y;
  int columns_per_block;  // cells
  int slab_shift;         // log2 of the slabs in a cell
  int lane_shift;         // log2 of the threads that reduce a cell

  explicit Cells(const TileGrid& grid)
      : x(grid.x, kMaxCellWidth),
        y(grid.y, kSlabs * kSlabRows),
        columns_per_block(kMaxCellWidth / x.max_cell_size),
        slab_shift(std::bit_width(divide_up(y.max_cell_size, kSlabRows) - 1U)),
        lane_shift(clamp<int>(
            std::bit_width(kThreads / (columns_per_block * rows_per_block()) + 0U) - 1, 0, 5)) {}

  constexpr int rows_per_block() const { return kSlabs >> slab_shift; }
  constexpr int cells_per_tile() const { return x.parts * y.parts; }

  // The cells of one tile are stored together.
  __device__ int index(int column, int row) const {
    if (cells_per_tile() == 1) return row * x.count() + column;
    return (row / y.parts * x.count() + column) * y.parts + row % y.parts;
  }
};

// Two 16-bit values in each word: pixels 0 and 2 in `[0]`, 1 and 3 in `[1]`.
struct FourColumns {
  uint32_t sum[2] = {0, 0};
  uint32_t low[2] = {0x00ff00ff, 0x00ff00ff};
  uint32_t high[2] = {0, 0};

  __device__ void add(uint32_t bytes) {
    for (int i = 0; i < 2; ++i) {
      const uint32_t pair = __byte_perm(bytes, 0, i == 0 ? 0x4240 : 0x4341);
      sum[i] += pair;
      low[i] = __vminu2(low[i], pair);
      high[i] = __vmaxu2(high[i], pair);
    }
  }

  // Each column as sum << 16 | min << 8 | max.
  __device__ uint4 pack() const {
    const uint32_t even = low[0] << 8 | high[0];
    const uint32_t odd = low[1] << 8 | high[1];
    return {__byte_perm(even, sum[0], 0x5410), __byte_perm(odd, sum[1], 0x5410),
            __byte_perm(even, sum[0], 0x7632), __byte_perm(odd, sum[1], 0x7632)};
  }
};

template <Layout L, bool kDifference>
__device__ FourColumns reduce_slab(const Frame& frame, const Plane& previous, Rect slab, int x) {
  FourPixels<L> pixels[kSlabRows];
  uint32_t previous_rows[kSlabRows];
#pragma unroll
  for (int i = 0; i < kSlabRows; ++i) {
    if (i >= slab.height) continue;
    pixels[i] = load_pixels<L>(frame, x, slab.y + i);
    if constexpr (kDifference) {
      previous_rows[i] = get_four_pixels<Layout::kGray>(previous, x, slab.y + i).word[0];
    }
  }
  FourColumns columns;
#pragma unroll
  for (int i = 0; i < kSlabRows; ++i) {
    if (i >= slab.height) continue;
    const uint32_t luma = compute_luma<L>(pixels[i], frame.format);
    if constexpr (kDifference) {
      store_bytes(previous.row(slab.y + i) + x, luma,
                  make_byte_mask(slab.x - x, slab.x + slab.width - x));
    }
    columns.add(kDifference ? __vabsdiffu4(luma, previous_rows[i]) : luma);
  }
  return columns;
}

struct ReductionJob {
  Frame frame;
  Plane previous;
  Cells cells;
  TileTotals* totals;
};

// The block's cells, and the pixels that one thread loads.
struct ThreadTile {
  int first_column, cell_row;  // in cells
  int origin, x;               // the first pixel columns that the block and the thread load
  Rect area;
};

__device__ ThreadTile find_thread_tile(const ReductionJob& job) {
  const Cells& cells = job.cells;
  const int first_column = static_cast<int>(blockIdx.x) * cells.columns_per_block;
  const int left = cells.x.get_edge(first_column);
  const int right = cells.x.get_edge(first_column + cells.columns_per_block);
  const int origin = left & ~3;
  const int x = origin + 4 * static_cast<int>(threadIdx.x);
  const int slab = static_cast<int>(threadIdx.y);
  const int cell_row =
      static_cast<int>(blockIdx.y) * cells.rows_per_block() + (slab >> cells.slab_shift);
  const int top = cells.y.get_edge(cell_row) + (slab & ((1 << cells.slab_shift) - 1)) * kSlabRows;
  return {first_column,
          cell_row,
          origin,
          x,
          {left, top, right - left, x < right ? cells.y.get_edge(cell_row + 1) - top : 0}};
}

template <Layout L, bool kDifference>
__device__ void reduce_cells(const ThreadTile& thread_tile, const ReductionJob& job) {
  __shared__ alignas(16) uint32_t columns[kSlabs][kBlockColumns];
  const auto& [first_column, cell_row, origin, x, area] = thread_tile;
  const Cells& cells = job.cells;
  const int right = area.x + area.width;
  const int slab = static_cast<int>(threadIdx.y);
  reinterpret_cast<uint4*>(columns[slab])[threadIdx.x] =
      reduce_slab<L, kDifference>(job.frame, job.previous, area, x).pack();
  __syncthreads();

  // The threads that loaded a row of cells now divide its cells among themselves.
  const int row_threads = kThreadColumns << cells.slab_shift;
  const int thread = (slab * kThreadColumns + static_cast<int>(threadIdx.x)) & (row_threads - 1);
  const int lanes = 1 << cells.lane_shift;
  const int first_slab = slab >> cells.slab_shift << cells.slab_shift;
  for (int done = 0; done < cells.columns_per_block; done += row_threads >> cells.lane_shift) {
    const int column = first_column + done + (thread >> cells.lane_shift);
    const int end = min(cells.x.get_edge(column + 1), right);
    uint32_t sum = 0;
    uint32_t extremes = 0;  // 255 - min and max, so that one instruction tracks both
    for (int pixel_column = cells.x.get_edge(column) + (thread & (lanes - 1)); pixel_column < end;
         pixel_column += lanes) {
#pragma unroll
      for (int i = 0; i < kSlabs; ++i) {
        if (i >> cells.slab_shift != 0) break;
        const uint32_t packed = columns[first_slab + i][pixel_column - origin];
        sum += packed >> 16;
        extremes = __vmaxu2(extremes, __byte_perm(packed ^ 0xff00, 0, 0x4140));
      }
    }
    for (int lane_offset = 1; lane_offset < lanes; lane_offset *= 2) {
      sum += __shfl_xor_sync(kFullWarpMask, sum, lane_offset);
      extremes = __vmaxu2(extremes, __shfl_xor_sync(kFullWarpMask, extremes, lane_offset));
    }
    if ((thread & (lanes - 1)) == 0 && cell_row < cells.y.count() &&
        column < min(first_column + cells.columns_per_block, cells.x.count())) {
      job.totals[cells.index(column, cell_row)] = {sum, 255 - (extremes >> 16), extremes & 0xff};
    }
  }
}

template <Layout L, bool kDifference>
void launch_reduction(Stream& stream, const ReductionJob& job) {
  // With this many blocks on each SM, a 4K frame of planar luma runs in one wave.
  constexpr int kResidentBlocks = get_pixel_step(L) > 2                   ? 2
                                  : get_pixel_step(L) == 2 || kDifference ? 4
                                                                          : 8;
  const Cells& cells = job.cells;
  const dim3 blocks(divide_up(cells.x.count(), cells.columns_per_block),
                    divide_up(cells.y.count(), cells.rows_per_block()));
  launch<reduce_cells<L, kDifference>, kThreads, kResidentBlocks, find_thread_tile>(
      stream, {blocks, dim3(kThreadColumns, kSlabs)}, job);
}

// `lanes` threads for each tile.
__device__ void merge_cells(const TileTotals* cells, int cells_in_tile, int lanes,
                            TileTotals* tiles, int tile_count) {
  const int tile = get_grid_x() / lanes;
  const int lane = get_grid_x() % lanes;
  TileTotals total;
#pragma unroll 16
  for (int i = lane; tile < tile_count && i < cells_in_tile; i += lanes) {
    total = total.merge(cells[tile * cells_in_tile + i]);
  }
  for (int lane_offset = 1; lane_offset < lanes; lane_offset *= 2) {
    total = total.merge({__shfl_xor_sync(kFullWarpMask, total.sum(), lane_offset),
                         __shfl_xor_sync(kFullWarpMask, total.min(), lane_offset),
                         __shfl_xor_sync(kFullWarpMask, total.max(), lane_offset)});
  }
  if (tile < tile_count && lane == 0) tiles[tile] = total;
}

class GpuTileStats final : public TileStats {
 public:
  explicit GpuTileStats(Stream& stream) : stream_(stream) {}

  void run(const Frame& in, const TileParams& params) override {
    const TileGrid tiles(params, in.size);
    const Frame frame =
        params.source == TileSource::kDetail ? measure_detail(stream_, in, detail_) : in;
    const Cells cells(tiles);
    tile_count_ = tiles.count();
    const int cell_count = cells.x.count() * cells.y.count();
    TileTotals* totals = tiles_.reserve(stream_, tile_count_);
    TileTotals* parts = cell_count > tile_count_ ? parts_.reserve(stream_, cell_count) : totals;

    const bool difference = params.source == TileSource::kDifference;
    const ReductionJob job{frame, difference ? get_previous_luma(frame.size) : Plane{}, cells,
                           parts};
    dispatch_layout(frame.format.layout, [&]<Layout L>() {
      if (difference) return launch_reduction<get_luma_layout(L), true>(stream_, job);
      launch_reduction<get_luma_layout(L), false>(stream_, job);
    });
    if (parts == totals) return;
    const int lanes = min<int>(std::bit_floor<unsigned>(cells.cells_per_tile()), kWarpSize);
    launch<merge_cells>(stream_, {dim3(divide_up(tile_count_ * lanes, kThreads)), dim3(kThreads)},
                        parts, cells.cells_per_tile(), lanes, totals, tile_count_);
  }

  std::span<const TileTotals> get_result() override {
    return readback_.read(stream_, tiles_.data(), tile_count_);
  }

 private:
  Plane get_previous_luma(Size size) {
    const int stride = round_up(size.width, 32);
    const size_t bytes = static_cast<size_t>(stride) * size.height;
    if (bytes > previous_.capacity())
      clear_async(stream_, previous_.reserve(stream_, bytes), bytes);
    return {previous_.data(), stride};
  }

  Stream& stream_;
  int tile_count_ = 0;
  DeviceScratch<uint8_t> previous_, detail_;
  DeviceScratch<TileTotals> tiles_, parts_;
  ReadbackBuffer readback_;
};

}  // namespace

template <>
std::unique_ptr<TileStats> make(Stream& stream) {
  return std::make_unique<GpuTileStats>(stream);
}

}  // namespace cudavision::gpu
