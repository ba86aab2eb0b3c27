#include "cuda/meanshift/filter.hpp"
#include "cuda/meanshift/tensor_windows.cuh"

// A block filters one tile. Before each iteration it sorts the unconverged points by position, so
// that the windows of a warp's 32 points mostly overlap.
namespace cudavision::gpu {
namespace {

using namespace meanshift;

constexpr int kTilePixels = kTileSide * kTileSide;

// More warps would wait longer at the barriers.
constexpr int kThreads = 128;
// For each SM. More would leave too few registers.
constexpr int kResidentBlocks = 5;

// Points are sorted into cells 2 pixels wide, along strips in alternating directions.
constexpr int kStripRows = 8;
constexpr int kStrips = kTileSide / kStripRows;
constexpr int kStripMargin = 8;
constexpr int kStripCells = (kTileSide + 2 * kStripMargin) / 2;
constexpr int kCellsPerLane = divide_up(kStrips * kStripCells, kWarpSize);

// Window sums without tensor cores, with one lane for each point.
struct ScalarWindows {
  ColorImage source;

  template <class GetMode, class Use>
  __device__ void sum_windows(const PyramidLevel& level, bool is_active, WarpExchange&,
                              GetMode get_mode, Use use) const {
    if (!is_active) return;
    const Mode mode = get_mode();
    WindowSums sums{};
    const Window window = level.get_window(mode);
    for (int y = window.top; y <= window.bottom; ++y) {
      // Two 16-bit sums in each word: a row has at most 129 pixels.
      uint32_t red_blue = 0;
      uint32_t green = 0;
      uint32_t count_and_x = 0;
      const uint32_t* row = &source.at(window.left, y);
      for (int i = 0; i <= window.right - window.left; ++i) {
        const uint32_t color = row[i];
        if (compute_color_distance(color, mode.color) > level.color_radius_squared) continue;
        red_blue += color & 0x00ff00ffU;
        green = __dp4a(color, 0x100U, green);
        count_and_x += i << 16 | 1;
      }
      const int count = static_cast<int>(count_and_x & 0xffff);
      sums.count += count;
      sums.x += static_cast<int>(count_and_x >> 16) + count * window.left;
      sums.y += count * y;
      sums.color.r += static_cast<int>(red_blue & 0xffff);
      sums.color.g += static_cast<int>(green);
      sums.color.b += static_cast<int>(red_blue >> 16);
    }
    use(sums);
  }
};

// A block's points, in shared memory.
struct Tile {
  static constexpr uint32_t kConverged = 1U << 31;
  static constexpr int kPixelBits = 10;
  static constexpr int kHashBits = 8;
  static constexpr unsigned long long kEmptyEntry = ~0ULL;
  static_assert(kTilePixels == 1 << kPixelBits && kMaxFrameSide <= 1 << 14);

  uint32_t colors[kTilePixels];
  Position positions[kTilePixels];
  // cell << 16 | index in the cell, or kConverged | the pixel whose result it shares
  uint32_t sort_slots[kTilePixels];
  uint16_t queue[kTilePixels];
  // By hash of the mode, the last point stored in this iteration: its mode, then its pixel.
  unsigned long long mode_hash_table[1 << kHashBits];
  int cell_sizes[kCellsPerLane * kWarpSize];
  int cell_starts[kCellsPerLane * kWarpSize];
  int queue_size, next_in_queue;
  int left, top, rows;

  __device__ Mode get_mode(int pixel) const {
    const Position position = positions[pixel];
    return {position.x, position.y, colors[pixel]};
  }

  __device__ Mode get_final_mode(int pixel) const {
    while (sort_slots[pixel] != (kConverged | pixel))
      pixel = static_cast<int>(sort_slots[pixel] ^ kConverged);
    return get_mode(pixel);
  }

  // Points that have the same mode after the same iteration converge identically, so only one
  // continues. Returns such an earlier point, or `pixel` if none is found.
  __device__ int find_duplicate(int pixel, const Mode& mode) {
    const uint32_t position = mode.y << 14 | mode.x;
    const unsigned long long key = static_cast<unsigned long long>(position) << 24 | mode.color;
    const uint32_t hash = (mode.color * 0x9e3779b1U + position * 0x85ebca6bU) >> (32 - kHashBits);
    const unsigned long long entry = atomicExch(&mode_hash_table[hash], key << kPixelBits | pixel);
    return entry >> kPixelBits == key ? static_cast<int>(entry % kTilePixels) : pixel;
  }

  __device__ void store(int pixel, const Mode& mode, bool is_iterating, int representative) {
    colors[pixel] = mode.color;
    positions[pixel] = {static_cast<uint16_t>(mode.x), static_cast<uint16_t>(mode.y)};
    const int strip = clamp(mode.y - top, 0, rows - 1) / kStripRows;
    const int column = clamp((mode.x - left + kStripMargin) >> 1, 0, kStripCells - 1);
    const int cell = strip * kStripCells + (strip % 2 == 0 ? column : kStripCells - 1 - column);
    sort_slots[pixel] = is_iterating && representative == pixel
                            ? cell << 16 | atomicAdd(&cell_sizes[cell], 1)
                            : kConverged | representative;
  }

  // A block-wide counting sort. Returns the number of unconverged points.
  __device__ int sort() {
    __syncthreads();
    if (threadIdx.x < kWarpSize) scan_cells();
    for (uint32_t i = threadIdx.x; i < 1U << kHashBits; i += kThreads)
      mode_hash_table[i] = kEmptyEntry;
    __syncthreads();
    for (int pixel = static_cast<int>(threadIdx.x); pixel < kTilePixels; pixel += kThreads) {
      const uint32_t sort_slot = sort_slots[pixel];
      if (sort_slot < kConverged)
        queue[cell_starts[sort_slot >> 16] + (sort_slot & 0xffff)] = pixel;
    }
    const int count = queue_size;
    __syncthreads();
    return count;
  }

  __device__ void scan_cells() {
    const int lane = static_cast<int>(threadIdx.x);
    int* sizes = &cell_sizes[lane * kCellsPerLane];
    int lane_sum = 0;
    for (int i = 0; i < kCellsPerLane; ++i) lane_sum += sizes[i];
    int start = warp_exclusive_sum(lane_sum);
    for (int i = 0; i < kCellsPerLane; ++i) {
      cell_starts[lane * kCellsPerLane + i] = start;
      start += sizes[i];
      sizes[i] = 0;
    }
    if (lane == kWarpSize - 1) queue_size = start, next_in_queue = kThreads;
  }
};

// Returns the block's pixels, which may be empty. The slowest tile bounds the frame's time, so with
// fewer than `min_block_count` tiles, the most expensive are split between two blocks.
__device__ Rect get_block_area(const TileList& list, int min_block_count) {
  static_assert(TileList::kClassCount == kWarpSize);
  const int size = static_cast<int>(list.class_sizes[threadIdx.x % kWarpSize]);
  const int tile_count = warp_sum(size);
  const int block = static_cast<int>(blockIdx.x);
  const int split_count = clamp(min_block_count - tile_count, 0, tile_count);
  const bool is_half = block < 2 * split_count;
  const int index = (is_half ? block / 2 : block - split_count) - warp_exclusive_sum(size);
  const int class_index = __ffs(__ballot_sync(kFullWarpMask, index < size)) - 1;
  if (class_index < 0) return {};
  const int entry = static_cast<int>(
      list.tiles[class_index * list.capacity + __shfl_sync(kFullWarpMask, index, class_index)]);
  const int rows = is_half ? kTileSide / 2 : kTileSide;
  return {(entry & 0xffff) * kTileSide, (entry >> 16) * kTileSide + block * rows % kTileSide,
          kTileSide, rows};
}

template <class Windows>
__device__ void filter_tile(const FilterJob& job, const TileList& list, int min_block_count,
                            const Windows& windows) {
  __shared__ Tile tile;
  __shared__ WarpExchange exchanges[kThreads / kWarpSize];
  const Rect area = get_block_area(list, min_block_count);
  if (area.height == 0) return;
  const int thread = static_cast<int>(threadIdx.x);
  for (int cell = thread; cell < kCellsPerLane * kWarpSize; cell += kThreads) {
    tile.cell_sizes[cell] = 0;
  }
  if (thread == 0) tile.left = area.x, tile.top = area.y, tile.rows = area.height;
  __syncthreads();
  // Calls `visit(pixel, x, y, needs_filtering)` for the thread's pixels.
  const auto for_each_pixel = [&](auto visit) {
    const uint32_t* rows = list.points + tile.top / kTileSide * list.tiles_per_row * kTileSide +
                           tile.left + tile.top % kTileSide;
#pragma unroll
    for (int i = 0; i < kTilePixels / kThreads; ++i) {
      const int pixel = i * kThreads + thread;
      const int row = pixel / kTileSide;
      visit(pixel, tile.left + pixel % kTileSide, tile.top + row,
            row < tile.rows && (rows[row] >> pixel % kTileSide & 1) != 0);
    }
  };
  for_each_pixel([&](int pixel, int x, int y, bool) {
    tile.colors[pixel] =
        job.source.at(min(x, job.level.size.width - 1), min(y, job.level.size.height - 1));
  });
  for_each_pixel([&](int pixel, int x, int y, bool needs_filtering) {
    tile.store(pixel, {x, y, tile.colors[pixel] & ~kAlphaMask}, needs_filtering, pixel);
  });

  for (int iteration = 1; iteration <= job.level.max_iterations; ++iteration) {
    const int count = tile.sort();
    if (count == 0) break;

    for (int first = __shfl_sync(kFullWarpMask, thread, 0); first < count;) {
      const bool is_active = first + thread % kWarpSize < count;
      const int pixel = is_active ? tile.queue[first + thread % kWarpSize] : 0;
      const auto advance_point = [&](const WindowSums& sums) {
        Mode mode = tile.get_mode(pixel);
        const bool is_iterating =
            job.level.advance(mode, sums) && iteration < job.level.max_iterations;
        tile.store(pixel, mode, is_iterating,
                   is_iterating ? tile.find_duplicate(pixel, mode) : pixel);
      };
      windows.sum_windows(
          job.level, is_active, exchanges[threadIdx.x / kWarpSize],
          [&] { return tile.get_mode(pixel); }, advance_point);
      __syncwarp();
      if (thread % kWarpSize == 0) first = atomicAdd(&tile.next_in_queue, kWarpSize);
      first = __shfl_sync(kFullWarpMask, first, 0);
    }
  }
  __syncthreads();

  for_each_pixel([&](int pixel, int x, int y, bool was_filtered) {
    if (was_filtered) job.write_result(x, y, tile.get_final_mode(pixel));
  });
}

template <class Windows>
void filter_tiles(Stream& stream, const FilterJob& job, const TileList& list,
                  const Windows& windows) {
  const int min_block_count = 2 * kResidentBlocks * stream.device().multiprocessor_count;
  const dim3 blocks(clamp(min_block_count, list.capacity, 2 * list.capacity));
  launch<filter_tile<Windows>, kThreads, kResidentBlocks>(stream, {blocks, dim3(kThreads)}, job,
                                                          list, min_block_count, windows);
}

}  // namespace

void LevelFilter::run(Stream& stream, const FilterJob& job) {
  // In pixels. A smaller window would fill too little of the tensor core blocks.
  constexpr int kMinTensorRadius = 4;
  if (job.level.even_radius < kMinTensorRadius) {
    return filter_tiles(stream, job, prepass_.run(stream, job, {}), ScalarWindows{job.source});
  }
  PixelTerms terms = PixelTerms::compute_layout(job.level);
  const size_t columns = static_cast<size_t>(terms.columns) * terms.bands;
  terms.score_terms = terms_.reserve(stream, 4 * columns);
  terms.sum_terms = reinterpret_cast<uint2*>(terms.score_terms + 3 * columns);
  const ColorBoxes boxes{
      boxes_.reserve(stream, Size{terms.columns / ColorBoxes::kSide, terms.bands}),
      -(job.level.even_radius / ColorBoxes::kSide)};
  launch<prepare_terms>(stream, Grid::cover({terms.columns, terms.bands}), job.source, terms,
                        boxes.cells);
  filter_tiles(stream, job, prepass_.run(stream, job, boxes), TensorWindows(terms));
}

}  // namespace cudavision::gpu
