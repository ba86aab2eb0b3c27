#include <bit>

#include "cuda/launch.cuh"
#include "cuda/meanshift/segment.hpp"
#include "cuda/meanshift/tile_components.hpp"
#include "cuda/union_find.cuh"

namespace cudavision::gpu {

struct Segmenter::Counters {
  // A Borůvka round at least doubles the smallest region, so the host knows the round count.
  static constexpr int kMaxRounds = std::bit_width(static_cast<unsigned>(square(kMaxFrameSide)));

  TileComponents::Counts component_counts;
  uint32_t regions;
  uint32_t round_has_work[kMaxRounds];
};

namespace {

using namespace meanshift;

// Between rounds, each component's parent is its region's root. Only roots have areas, and those
// stop accumulating at min_area.
struct Regions : TileComponents {
  Segmenter::Counters* counters;
  unsigned long long*
      sums;  // red, green and blue planes; the first holds minimum edges while merging

  __device__ uint32_t operator[](int pixel) const { return parents[pixel_components[pixel]]; }
  __device__ PixelGraph::EdgeKey& min_edge(uint32_t root) const { return sums[root]; }
  __device__ unsigned long long& sum(int channel, uint32_t root) const {
    return sums[static_cast<size_t>(channel) * graph.colors.size.area() + root];
  }
};

constexpr int kListThreads = 256;

// A grid-stride loop, because the host does not know `count`.
template <class Visit>
__device__ void for_each_index(uint32_t count, Visit visit) {
  for (uint32_t i = get_grid_x(); i < count; i += gridDim.x * kListThreads) visit(i);
}

// Points every component at its root, and moves the areas of former roots there.
__device__ void compress_paths(const Regions& regions, int round) {
  if (round >= 0 && regions.counters->round_has_work[round] == 0) return;
  for_each_index(regions.counts->components, [&](uint32_t component) {
    const uint32_t parent = regions.parents[component];
    const uint32_t area = regions.areas[component];
    if (parent == component) {
      regions.min_edge(component) = PixelGraph::kNoEdge;
      return;
    }
    const uint32_t root = regions.parents[parent] == parent ? parent : find_root(regions, parent);
    if (root != parent) regions.parents[component] = root;
    if (area == 0) return;
    regions.areas[component] = 0;
    if (regions.areas[root] < regions.min_area) atomicAdd(&regions.areas[root], area);
  });
}

__device__ void find_min_edges(const Regions& regions, int round) {
  uint32_t* has_work = &regions.counters->round_has_work[round];
  if (round > 0 && has_work[-1] == 0) return;
  for_each_index(regions.counts->small_pixels, [&](uint32_t index) {
    const auto [x, y] = regions.small_pixels[index];
    const uint32_t root = regions[regions.graph.index(x, y)];
    if (regions.areas[root] >= regions.min_area) return;
    const PixelGraph::EdgeKey min_edge = regions.graph.find_min_edge(regions, x, y);
    if (min_edge >= regions.min_edge(root)) return;
    atomicMin(&regions.min_edge(root), min_edge);
    if (*has_work == 0) *has_work = 1;
  });
}

__device__ void merge_min_edges(const Regions& regions, int round) {
  if (regions.counters->round_has_work[round] == 0) return;
  for_each_index(regions.counts->components, [&](uint32_t component) {
    if (regions.areas[component] == 0 || regions.areas[component] >= regions.min_area) return;
    const PixelGraph::EdgeKey min_edge = regions.min_edge(component);
    unite_roots(regions, regions.pixel_components[PixelGraph::get_first_pixel(min_edge)],
                regions.pixel_components[regions.graph.get_second_pixel(min_edge)]);
  });
}

__device__ void clear_sums(const Regions& regions) {
  for_each_index(regions.counts->components, [&](uint32_t component) {
    if (regions.parents[component] != component) return;
    atomicAdd(&regions.counters->regions, 1);
    regions.areas[component] = 0;
    for (int channel = 0; channel < 3; ++channel) regions.sum(channel, component) = 0;
  });
}

constexpr int kRowsSummed = 8;

// A thread accumulates down a column until the region changes.
__device__ void sum_colors(const Regions& regions, const ColorImage& source) {
  const int x = get_grid_x();
  if (x >= source.size.width) return;
  const int bottom = min((get_grid_y() + 1) * kRowsSummed, source.size.height);
  uint32_t red_blue = 0;
  uint32_t green_area = 0;
  for (int y = get_grid_y() * kRowsSummed; y < bottom; ++y) {
    const uint32_t root = regions[regions.graph.index(x, y)];
    const uint32_t color = source.at(x, y);
    red_blue += color & 0x00ff00ffU;
    green_area += get_byte(color, 1) | 1U << 16;
    if (y + 1 < bottom && regions[regions.graph.index(x, y + 1)] == root) continue;
    static_assert(kRowsSummed * kWarpSize * 255 <= UINT16_MAX);
    const KeyGroup region(root);
    red_blue = region.reduce_sum(red_blue);
    green_area = region.reduce_sum(green_area);
    if (region.is_leader()) {
      atomicAdd(&regions.sum(0, root), red_blue & 0xffff);
      atomicAdd(&regions.sum(1, root), green_area & 0xffff);
      atomicAdd(&regions.sum(2, root), red_blue >> 16);
      atomicAdd(&regions.areas[root], green_area >> 16);
    }
    red_blue = green_area = 0;
  }
}

// Replaces each root's area with its color, so that the 64-bit division runs once for each region.
__device__ void average_colors(const Regions& regions) {
  for_each_index(regions.counts->components, [&](uint32_t root) {
    if (regions.parents[root] != root) return;
    regions.areas[root] = compute_mean_color(regions.sum(0, root), regions.sum(1, root),
                                             regions.sum(2, root), regions.areas[root]);
  });
}

__device__ void fill_regions(const Regions& regions, const ColorImage& source) {
  if (!is_in_grid(source.size)) return;
  const uint32_t root = regions[regions.graph.index(get_grid_x(), get_grid_y())];
  regions.graph.colors.at(get_grid_x(), get_grid_y()) =
      regions.areas[root] | (source.at(get_grid_x(), get_grid_y()) & kAlphaMask);
}

__device__ void replace_components_with_roots(Size size, uint32_t* pixel_components,
                                              const uint32_t* parents) {
  if (!is_in_grid(size)) return;
  uint32_t& component = pixel_components[get_grid_y() * size.width + get_grid_x()];
  component = parents[component];
}

}  // namespace

void Segmenter::run(Stream& stream, const PixelGraph& graph, const ColorImage& source,
                    int min_region_area) {
  size_ = source.size;
  const int pixel_count = size_.area();
  Counters* counters = counters_.reserve(stream, 1);
  clear_async(stream, counters, 1);
  unsigned long long* sums = sums_.reserve(stream, size_t{3} * pixel_count);
  // The small-pixel list is dead before the green plane is used, so they share memory.
  const Regions regions{
      {graph, static_cast<uint32_t>(clamp(min_region_area, 1, pixel_count)),
       &counters->component_counts, pixel_components_.reserve(stream, pixel_count),
       parents_.reserve(stream, pixel_count), areas_.reserve(stream, pixel_count),
       reinterpret_cast<Position*>(sums + pixel_count)},
      counters,
      sums};
  const Grid list_grid{
      dim3(min(divide_up(pixel_count, kListThreads), 8 * stream.device().multiprocessor_count)),
      dim3(kListThreads)};
  label_tile_components(stream, regions);
  launch<compress_paths>(stream, list_grid, regions, -1);
  for (int round = 0; 1U << round < regions.min_area; ++round) {
    launch<find_min_edges>(stream, list_grid, regions, round);
    launch<merge_min_edges>(stream, list_grid, regions, round);
    launch<compress_paths>(stream, list_grid, regions, round);
  }
  launch<clear_sums>(stream, list_grid, regions);
  launch<sum_colors>(stream,
                     Grid::cover({source.size.width, divide_up(source.size.height, kRowsSummed)}),
                     regions, source);
  launch<average_colors>(stream, list_grid, regions);
  launch<fill_regions>(stream, Grid::cover(source.size), regions, source);
}

int Segmenter::get_region_count(Stream& stream) {
  return static_cast<int>(count_readback_.read(stream, &counters_.data()->regions, 1)[0]);
}

ComponentIds Segmenter::get_region_ids(Stream& stream) {
  launch<replace_components_with_roots>(stream, Grid::cover(size_), size_, pixel_components_.data(),
                                        parents_.data());
  const size_t pixel_count = size_.area();
  return {id_readback_.read(stream, pixel_components_.data(), pixel_count), pixel_count};
}

}  // namespace cudavision::gpu
