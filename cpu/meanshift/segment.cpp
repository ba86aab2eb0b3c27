#include "cpu/meanshift/segment.hpp"

#include <span>
#include <vector>

#include "cpu/parallel.hpp"

namespace cudavision::cpu {
namespace {

using namespace meanshift;

// Merges across the linked edges that start in row `y` and have these directions.
void link_row(const PixelGraph& graph, int y, int first_direction, int end_direction,
              DisjointSets& sets) {
  for (int x = 0, pixel = graph.index(0, y); x < graph.colors.size.width; ++x, ++pixel) {
    for (int direction = first_direction; direction < end_direction; ++direction) {
      const int other = pixel + graph.offset(direction);
      if (graph.has_edge(x, y, direction) && sets.parents()[pixel] != sets.parents()[other] &&
          graph.is_linked(x, y, direction))
        sets.unite(pixel, other);
    }
  }
}

// Bands of rows are linked on all cores, and then to each other.
void link_pixels(const PixelGraph& graph, DisjointSets& sets) {
  constexpr int kBandRows = 32;
  const auto [width, height] = graph.colors.size;
  sets.resize(width * height);
  const auto link_bands = [&](int begin, int end) {
    for (int top = begin * kBandRows; top < end * kBandRows; top += kBandRows) {
      const int last = min(top + kBandRows, graph.colors.size.height) - 1;
      sets.make_singletons(graph.index(0, top), graph.index(0, last + 1));
      for (int y = top; y <= last; ++y) {
        link_row(graph, y, PixelGraph::kRight,
                 y < last ? PixelGraph::kDirectionCount : PixelGraph::kDownLeft, sets);
      }
    }
  };
  parallel_for_ranges(divide_up(height, kBandRows), width * kBandRows * PixelGraph::kDirectionCount,
                      link_bands);
  for (int y = kBandRows - 1; y < height; y += kBandRows)
    link_row(graph, y, PixelGraph::kDownLeft, PixelGraph::kDirectionCount, sets);
  sets.compress_paths(0, width * height);
}

// Each round visits only the pixels of regions that are still small. Other pixels' parents may be
// stale, but never equal a small region's root.
void merge_small_regions(const PixelGraph& graph, int min_region_area, DisjointSets& sets) {
  const std::vector<int>& regions = sets.parents();
  std::vector<int> areas(regions.size());
  for (const int region : regions) ++areas[region];
  std::vector<int> pixels;
  for (int pixel = 0; pixel < std::ssize(regions); ++pixel) {
    if (areas[regions[pixel]] < min_region_area) pixels.push_back(pixel);
  }
  std::vector<PixelGraph::EdgeKey> min_edges(regions.size());
  const int width = graph.colors.size.width;
  while (!pixels.empty() && areas[0] < graph.colors.size.area()) {
    parallel_for_ranges(static_cast<int>(pixels.size()), 16, [&](int begin, int end) {
      for (const int pixel : std::span(pixels).subspan(begin, end - begin))
        min_edges[pixel] = graph.find_min_edge(regions.data(), pixel % width, pixel / width);
    });
    std::vector<int> roots;
    for (const int pixel : pixels) {
      min_edges[regions[pixel]] = min(min_edges[regions[pixel]], min_edges[pixel]);
      if (regions[pixel] == pixel) roots.push_back(pixel);
    }
    for (const int root : roots) {
      const int joined = sets.unite(PixelGraph::get_first_pixel(min_edges[root]),
                                    graph.get_second_pixel(min_edges[root]));
      if (joined >= 0) areas[sets.find(joined)] += areas[joined];
    }
    std::erase_if(pixels, [&](int pixel) { return areas[sets.find(pixel)] >= min_region_area; });
    for (const int pixel : pixels) sets.compress_paths(pixel, pixel + 1);
  }
  sets.compress_paths(0, graph.colors.size.area());
}

int fill_regions(const std::vector<int>& regions, const ColorImage& source,
                 const ColorImage& output) {
  struct Totals {
    uint64_t red, green, blue, area;
  };
  std::vector<Totals> totals;
  std::vector<int> region_indices(regions.size());
  for (int y = 0, pixel = 0; y < source.size.height; ++y) {
    for (int x = 0; x < source.size.width; ++x, ++pixel) {
      if (regions[pixel] == pixel) {
        region_indices[pixel] = static_cast<int>(totals.size());
        totals.emplace_back();
      }
      const Rgb color = unpack_color(source.at(x, y));
      Totals& sum = totals[region_indices[regions[pixel]]];
      sum = {sum.red + color.r, sum.green + color.g, sum.blue + color.b, sum.area + 1};
    }
  }
  std::vector<uint32_t> means;
  means.reserve(totals.size());
  for (const Totals& sum : totals) {
    means.push_back(compute_mean_color(sum.red, sum.green, sum.blue, sum.area));
  }
  for_each_pixel(source.size, 1, [&](int x, int y) {
    output.at(x, y) =
        means[region_indices[regions[y * source.size.width + x]]] | (source.at(x, y) & kAlphaMask);
  });
  return static_cast<int>(totals.size());
}

}  // namespace

int segment_image(const PixelGraph& graph, const ColorImage& source, int min_region_area,
                  DisjointSets& sets) {
  link_pixels(graph, sets);
  merge_small_regions(graph, min_region_area, sets);
  return fill_regions(sets.parents(), source, graph.colors);
}

}  // namespace cudavision::cpu
