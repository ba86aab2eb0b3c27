#include "cuda/meanshift/color_range.cuh"
#include "cuda/meanshift/flat_regions.hpp"
#include "cuda/pixels.cuh"
#include "cuda/warp_reduce.cuh"

// A pixel within the color radius of its whole window does not move. It converges after one
// iteration at the window's mean color, which sliding sums compute.
namespace cudavision::gpu {
namespace {

using namespace meanshift;

constexpr int kCell = ColorBoxes::kSide;
constexpr int kCellsPerRow = kTileSide / kCell;
// A thread has the four pixels of one row of a cell, and a warp has a row of cells.
constexpr int kThreads = kTileSide * kCellsPerRow;

struct ThreadTile {
  int row, left;  // within the tile
  int x, y;

  __device__ ThreadTile()
      : row(static_cast<int>(threadIdx.x) / kCellsPerRow),
        left(static_cast<int>(threadIdx.x) % kCellsPerRow * kCell),
        x(static_cast<int>(blockIdx.x) * kTileSide + left),
        y(static_cast<int>(blockIdx.y) * kTileSide + row) {}
};

// Returns a box that bounds the windows of the thread's cell. The cell's four threads cooperate.
__device__ ColorBox bound_window_colors(const ColorBoxes& boxes, int radius,
                                        const ThreadTile& thread_tile) {
  const int span = divide_up(kCell + 2 * radius, kCell);
  const Size size = boxes.cells.size;
  ColorRange range;
  const int left = thread_tile.x / kCell + boxes.first;
  for (int j = thread_tile.row % kCell; j < span; j += kCell) {
    const ColorBox* row =
        boxes.cells.row(clamp(thread_tile.y / kCell + boxes.first + j, 0, size.height - 1));
#pragma unroll 6
    for (int i = 0; i < span; ++i) range.add(row[clamp(left + i, 0, size.width - 1)]);
  }
  for (int lane_offset = kCellsPerRow; lane_offset < kWarpSize; lane_offset *= 2)
    range.merge_lane(lane_offset);
  return range.box();
}

__device__ int compute_max_corner_distance(uint32_t color, ColorBox box) {
  int sum = 0;
  for (int i = 0; i < 3; ++i) {
    sum += square(
        max(get_byte(color, i) - get_byte(box.low, i), get_byte(box.high, i) - get_byte(color, i)));
  }
  return sum;
}

// Whether the thread's cell spans more than the color diameter, so that no pixel of it is flat.
__device__ bool has_high_contrast(const ColorBoxes& boxes, const ThreadTile& thread_tile,
                                  int color_radius_squared) {
  const ColorBox box = boxes.cells.at(thread_tile.x / kCell,
                                      min(thread_tile.y / kCell, boxes.cells.size.height - 1));
  return compute_color_distance(box.low, box.high) > 4 * color_radius_squared;
}

// For each tile row, the vertical window sums of every column that its windows cover. Red and blue
// share a word, since a column has at most 129 pixels.
class ColumnSums {
 public:
  static size_t get_shared_bytes(int radius) {
    return sizeof(uint2) * kTileSide * get_pitch(radius);
  }

  // The whole block must construct it.
  __device__ ColumnSums(const ColorImage& source, int radius) : radius_(radius) {
    constexpr int kRowsPerThread = 8;  // rows that one thread slides down
    const int columns = kTileSide + 2 * radius;
    for (int job = static_cast<int>(threadIdx.x); job < columns * (kTileSide / kRowsPerThread);
         job += kThreads) {
      const int first_row = job / columns * kRowsPerThread;
      const int column = job % columns;
      const int x = clamp(static_cast<int>(blockIdx.x) * kTileSide + column - radius, 0,
                          source.size.width - 1);
      const int top = static_cast<int>(blockIdx.y) * kTileSide + first_row - radius;
      const auto pixel = [&](int row_offset) {
        const uint32_t color = source.at(x, clamp(top + row_offset, 0, source.size.height - 1));
        return uint2{color & 0x00ff00ffU, __byte_perm(color, 0, 0x4441)};
      };
      uint2 sum{};
#pragma unroll 10
      for (int row_offset = 0; row_offset < 2 * radius; ++row_offset)
        sum = {sum.x + pixel(row_offset).x, sum.y + pixel(row_offset).y};
#pragma unroll
      for (int i = 0; i < kRowsPerThread; ++i) {
        const uint2 entering = pixel(2 * radius + i);
        const uint2 leaving = pixel(i);
        at(first_row + i, column) = sum = {sum.x + entering.x, sum.y + entering.y};
        sum = {sum.x - leaving.x, sum.y - leaving.y};
      }
    }
    __syncthreads();
  }

  // Calls `visit(i, sum)` with the sum of the window of each of the thread's pixels.
  template <class Visit>
  __device__ void for_each_window(const ThreadTile& thread_tile, Visit visit) const {
    Rgb sum{};
    const auto add = [&](int column, int sign) {
      const uint2 part = at(thread_tile.row, thread_tile.left + column);
      sum = {sum.r + sign * static_cast<int>(part.x & 0xffff),
             sum.g + sign * static_cast<int>(part.y),
             sum.b + sign * static_cast<int>(part.x >> 16)};
    };
#pragma unroll 4
    for (int column = 0; column < 2 * radius_; ++column) add(column, 1);
#pragma unroll
    for (int i = 0; i < kCell; ++i) {
      add(2 * radius_ + i, 1);
      visit(i, sum);
      add(i, -1);
    }
  }

 private:
  // Odd, to avoid bank conflicts between a warp's rows.
  static constexpr int get_pitch(int radius) { return kTileSide + 2 * radius + 1; }

  __device__ uint2& at(int row, int column) const {
    extern __shared__ uint2 sums[];
    return sums[row * get_pitch(radius_) + column];
  }

  int radius_;
};

// `cost` is the thread's contribution to the tile's cost, from 0 to 16.
__device__ void list_tile(const TileList& list, const ThreadTile& thread_tile, uint32_t points,
                          int cost) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  uint32_t row = points << thread_tile.left;
  for (int lane_offset = 1; lane_offset < kCellsPerRow; lane_offset *= 2)
    row |= __shfl_xor_sync(kFullWarpMask, row, lane_offset);
  if (thread_tile.left == 0)
    list.points[(blockIdx.y * list.tiles_per_row + blockIdx.x) * kTileSide + thread_tile.row] = row;
  cost = warp_sum(cost);
  __syncthreads();
  if (threadIdx.x % kWarpSize == 0) atomicAdd(&total, cost);
  __syncthreads();
  if (threadIdx.x != 0 || total == 0) return;
  const int class_index = (16 * kThreads - total) * TileList::kClassCount / (16 * kThreads);
  list.tiles[class_index * list.capacity + atomicAdd(&list.class_sizes[class_index], 1)] =
      blockIdx.y << 16 | blockIdx.x;
}

__device__ void classify_pixels(const FilterJob& job, const ColorBoxes& boxes, const TileList& list,
                                uint32_t* next_class_sizes) {
  // Clearing the next launch's counters here saves it a launch of its own.
  if (blockIdx.x == 0 && blockIdx.y == 0 && threadIdx.x < TileList::kClassCount)
    next_class_sizes[threadIdx.x] = 0;
  const ThreadTile thread_tile;
  const PyramidLevel& level = job.level;
  const int radius = level.even_radius;
  const int count =
      thread_tile.y < level.size.height ? clamp(level.size.width - thread_tile.x, 0, kCell) : 0;
  // Rows are padded to four pixels.
  WordArray<kCell> colors{};
  WordArray<kCell> expanded{kAlphaMask, kAlphaMask, kAlphaMask, kAlphaMask};
  if (count > 0)
    colors = *reinterpret_cast<WordArray<kCell>*>(&job.source.at(thread_tile.x, thread_tile.y));
  if (count > 0 && job.only_marked)
    expanded = *reinterpret_cast<WordArray<kCell>*>(&job.result.at(thread_tile.x, thread_tile.y));
  const bool has_boxes = boxes.cells.data != nullptr;
  if (!job.only_marked &&
      (!has_boxes ||
       __syncthreads_and(has_high_contrast(boxes, thread_tile, level.color_radius_squared)) != 0)) {
    return list_tile(list, thread_tile, (1U << count) - 1, 4 * count);
  }
  const ColorBox box =
      has_boxes ? bound_window_colors(boxes, radius, thread_tile) : ColorBox{0, ~0U};

  uint32_t points = 0;
  uint32_t flat = 0;
  int cost = 0;
  const bool fits_vertically = thread_tile.y >= radius &&
                               thread_tile.y + radius < level.size.height &&
                               radius == level.odd_radius;
#pragma unroll
  for (int i = 0; i < kCell; ++i) {
    const int x = thread_tile.x + i;
    const int max_distance = compute_max_corner_distance(colors.word[i], box);
    if (i >= count) break;
    if ((expanded.word[i] & kAlphaMask) == 0) {
      job.write_result(x, thread_tile.y, {x, thread_tile.y, expanded.word[i]});
    } else if (has_boxes && max_distance <= level.color_radius_squared && fits_vertically &&
               x >= radius && x + radius < level.size.width) {
      flat |= 1U << i;
    } else {
      points |= 1U << i;
      // Estimate the cost: a window with more distant colors takes more iterations.
      cost += max_distance < 2 * level.color_radius_squared   ? 1
              : max_distance < 4 * level.color_radius_squared ? 2
              : max_distance < 9 * level.color_radius_squared ? 3
                                                              : 4;
    }
  }
  list_tile(list, thread_tile, points, cost);

  if (__syncthreads_or(flat != 0) == 0) return;
  const ColumnSums columns(job.source, radius);
  if (flat == 0) return;
  columns.for_each_window(thread_tile, [&](int i, Rgb sum) {
    // The area is odd, so no mean is close enough to a half to round differently from OpenCV's.
    const auto area = static_cast<uint32_t>(square(2 * radius + 1));
    const auto mean = [&](uint32_t total) { return static_cast<int>((total + area / 2) / area); };
    if ((flat >> i & 1) != 0)
      job.write_result(
          thread_tile.x + i, thread_tile.y,
          {thread_tile.x + i, thread_tile.y, pack_color({mean(sum.r), mean(sum.g), mean(sum.b)})});
  });
}

}  // namespace

TileList FlatRegionPrepass::run(Stream& stream, const FilterJob& job, const ColorBoxes& boxes) {
  constexpr int kClassCount = TileList::kClassCount;
  if (class_sizes_.capacity() == 0)
    clear_async(stream, class_sizes_.reserve(stream, 2 * kClassCount), 2 * kClassCount);
  const Size tiles{divide_up(job.level.size.width, kTileSide),
                   divide_up(job.level.size.height, kTileSide)};
  counter_offset_ = kClassCount - counter_offset_;
  const TileList list{class_sizes_.data() + counter_offset_,
                      tiles_.reserve(stream, kClassCount * tiles.area()),
                      points_.reserve(stream, kTileSide * tiles.area()), tiles.width, tiles.area()};
  launch<classify_pixels, kThreads>(stream,
                                    {dim3(tiles.width, tiles.height), dim3(kThreads),
                                     ColumnSums::get_shared_bytes(job.level.even_radius)},
                                    job, boxes, list,
                                    class_sizes_.data() + (kClassCount - counter_offset_));
  return list;
}

}  // namespace cudavision::gpu
