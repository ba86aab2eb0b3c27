#include "cuda/launch.cuh"
#include "cuda/meanshift/tile_components.hpp"
#include "cuda/union_find.cuh"

namespace cudavision::gpu {
namespace {

using namespace meanshift;
using enum PixelGraph::Direction;

// A warp processes one row of the tile at a time.
constexpr int kSide = kWarpSize;
constexpr int kRowsPerThread = kSide / Grid::kRows;

// In shared memory. A node is a pixel's index in the tile.
struct Tile {
  uint32_t links[kSide + 1][kDirectionCount];  // a bit for each pixel; the last row has none
  uint32_t parents[kSide * kSide];
  uint32_t areas[kSide * kSide];
  uint32_t component_indices[kSide * kSide];
  TileComponents::Counts counts, base_indices;
};

struct TileForest {
  uint32_t* parents;

  __device__ uint32_t* parent(uint32_t node) const { return &parents[node]; }
};

// One of the calling thread's pixels.
struct ThreadPixel {
  int column, row;
  uint32_t node;
  int x, y;

  __device__ explicit ThreadPixel(int index)
      : column(static_cast<int>(threadIdx.x)),
        row(static_cast<int>(threadIdx.y) * kRowsPerThread + index),
        node(row * kSide + column),
        x(static_cast<int>(blockIdx.x) * kSide + column),
        y(static_cast<int>(blockIdx.y) * kSide + row) {}

  __device__ bool is_inside(Size size) const { return x < size.width && y < size.height; }
};

// Finds the row's links within the tile, and parents each run of linked pixels to its first pixel.
__device__ void initialize_runs(const PixelGraph& graph, const ThreadPixel& pixel, Tile& tile) {
  uint32_t links[kDirectionCount];
#pragma unroll
  for (int direction = 0; direction < kDirectionCount; ++direction) {
    const int column = pixel.column + PixelGraph::dx(direction);
    const bool is_in_tile =
        column >= 0 && column < kSide && pixel.row + PixelGraph::dy(direction) < kSide;
    links[direction] =
        __ballot_sync(kFullWarpMask, graph.is_linked(pixel.x, pixel.y, direction) && is_in_tile);
    if (pixel.column == 0) tile.links[pixel.row][direction] = links[direction];
  }
  const int start = kSide - __clz(static_cast<int>(~links[kRight] & ((1U << pixel.column) - 1)));
  tile.parents[pixel.node] = pixel.row * kSide + start;
  tile.areas[pixel.node] = 0;
}

// Skips links that others imply, which in a flat area is nearly all.
__device__ void merge_row_below(const ThreadPixel& pixel, Tile& tile) {
  const uint32_t* links = tile.links[pixel.row];
  const uint32_t right_below = tile.links[pixel.row + 1][kRight];
  const uint32_t down_then_right = links[kDown] & right_below;
  const auto merge = [&](int direction, uint32_t implied) {
    if (((links[direction] & ~implied) >> pixel.column & 1) == 0) return;
    unite_roots(TileForest{tile.parents}, pixel.node,
                pixel.node + kSide + PixelGraph::dx(direction));
  };
  merge(kDown, (links[kRight] & down_then_right) << 1);
  merge(kDownLeft, (links[kDown] & right_below << 1) | (links[kDown] & links[kRight]) << 1);
  merge(kDownRight, down_then_right | (links[kRight] & links[kDown] >> 1));
}

// Returns the pixel's root, to which the first pixel of a run adds the run's area.
__device__ uint32_t add_area_to_root(const ThreadPixel& pixel, Tile& tile) {
  const uint32_t root = find_root(TileForest{tile.parents}, pixel.node);
  const uint32_t right = tile.links[pixel.row][kRight];
  if ((right << 1 >> pixel.column & 1) == 0)
    atomicAdd(&tile.areas[root], __ffs(static_cast<int>(~right >> pixel.column)));
  return root;
}

__device__ void label_tile(const TileComponents& components) {
  __shared__ Tile tile;
  const Size size = components.graph.colors.size;
  const bool is_leader = threadIdx.x == 0 && threadIdx.y == 0;
  if (is_leader) tile.counts = {}, tile.links[kSide][kRight] = 0;
#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) initialize_runs(components.graph, ThreadPixel(i), tile);
  __syncthreads();
  for (int i = 0; i < kRowsPerThread; ++i) merge_row_below(ThreadPixel(i), tile);
  __syncthreads();
  uint32_t roots[kRowsPerThread];
#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) roots[i] = add_area_to_root(ThreadPixel(i), tile);
  __syncthreads();

  constexpr uint32_t kUnlisted = ~0U;
  uint32_t list_indices[kRowsPerThread];
#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) {
    const ThreadPixel pixel(i);
    if (!pixel.is_inside(size)) break;
    if (roots[i] == pixel.node)
      tile.component_indices[pixel.node] = atomicAdd(&tile.counts.components, 1);
    const bool is_small = tile.areas[roots[i]] < components.min_area;
    list_indices[i] = is_small ? atomicAdd(&tile.counts.small_pixels, 1) : kUnlisted;
  }
  __syncthreads();
  if (is_leader) {
    tile.base_indices = {atomicAdd(&components.counts->components, tile.counts.components),
                         atomicAdd(&components.counts->small_pixels, tile.counts.small_pixels)};
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) {
    const ThreadPixel pixel(i);
    if (!pixel.is_inside(size)) break;
    const uint32_t component = tile.base_indices.components + tile.component_indices[roots[i]];
    components.pixel_components[components.graph.index(pixel.x, pixel.y)] = component;
    if (list_indices[i] != kUnlisted) {
      components.small_pixels[tile.base_indices.small_pixels + list_indices[i]] = {
          static_cast<uint16_t>(pixel.x), static_cast<uint16_t>(pixel.y)};
    }
    if (roots[i] != pixel.node) continue;
    components.parents[component] = component;
    components.areas[component] = tile.areas[pixel.node];
  }
}

// The edges that leave a tile: three directions at its bottom, two at its right and one at its
// left.
constexpr int kBoundaryEdgeKinds = 6;

// One warp for each kind of edge.
__device__ void merge_tiles(const TileComponents& components) {
  const int edge_offset = static_cast<int>(threadIdx.x);
  const int kind = static_cast<int>(threadIdx.y);
  const int direction = kind < 3    ? kDownLeft + kind
                        : kind == 3 ? kRight
                        : kind == 4 ? kDownRight
                                    : kDownLeft;
  const int x = static_cast<int>(blockIdx.x) * kSide + (kind < 3   ? edge_offset
                                                        : kind < 5 ? kSide - 1
                                                                   : 0);
  const int y = static_cast<int>(blockIdx.y) * kSide + (kind < 3 ? kSide - 1 : edge_offset);
  const PixelGraph& graph = components.graph;
  if (!graph.is_linked(x, y, direction)) return;
  const uint32_t a = components.pixel_components[graph.index(x, y)];
  const uint32_t b = components.pixel_components[graph.index(x, y) + graph.offset(direction)];
  if (KeyGroup(static_cast<unsigned long long>(a) << 32 | b).is_leader())
    unite_roots(components, a, b);
}

}  // namespace

void label_tile_components(Stream& stream, const TileComponents& components) {
  const Size size = components.graph.colors.size;
  const dim3 tiles(divide_up(size.width, kSide), divide_up(size.height, kSide));
  launch<label_tile>(stream, {tiles, dim3(kSide, Grid::kRows)}, components);
  launch<merge_tiles>(stream, {tiles, dim3(kSide, kBoundaryEdgeKinds)}, components);
}

}  // namespace cudavision::gpu
