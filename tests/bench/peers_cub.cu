#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "common/hsvhist/arithmetic.hpp"
#include "cuda/memory.hpp"
#include "tests/bench/peers_cub.hpp"

namespace cudavision::bench {
namespace {

constexpr int kBins = 25;
constexpr int kTile = 40;

struct HsvTables {
  int saturation_scale[256], hue_scale[256], first_cell[hsvhist::kBiasedHues];
};

constexpr HsvTables make_tables() {
  HsvTables tables{};
  for (int i = 0; i < 256; ++i) {
    tables.saturation_scale[i] = hsvhist::compute_saturation_scale(i);
    tables.hue_scale[i] = hsvhist::compute_hue_scale(i);
    if (i < hsvhist::kBiasedHues) tables.first_cell[i] = hsvhist::compute_hue_bin(i, kBins) * kBins;
  }
  return tables;
}

__device__ const HsvTables kTables = make_tables();

struct CellOfPixel {
  __device__ int operator()(uint32_t color) const {
    const hsvhist::Pixel pixel(unpack_color(color));
    return kTables.first_cell[pixel.compute_biased_hue(kTables.hue_scale[pixel.chroma])] +
           pixel.compute_saturation_bin(kTables.saturation_scale[pixel.value], kBins);
  }
};

// Sum, minimum and maximum of the pixels, counted tile by tile.
struct TotalsOfPixel {
  Plane plane;
  int columns;

  __host__ __device__ int3 operator()(int i) const {
    const int tile = i / (kTile * kTile);
    const int value =
        plane.row(tile / columns * kTile + i / kTile % kTile)[tile % columns * kTile + i % kTile];
    return {value, value, value};
  }
};

struct MergeTotals {
  __host__ __device__ int3 operator()(int3 a, int3 b) const {
    return {a.x + b.x, min(a.y, b.y), max(a.z, b.z)};
  }
};

struct TileStart {
  __host__ __device__ int operator()(int tile) const { return tile * kTile * kTile; }
};

template <class Function>
auto make_index_iterator(Function function) {
  return thrust::make_transform_iterator(thrust::make_counting_iterator(0), function);
}

// Enough memory for the results and CUB's temporary storage at any size.
struct Workspace {
  gpu::DeviceScratch<int3> results;
  gpu::DeviceScratch<uint8_t> storage;
  gpu::ReadbackBuffer readback;
  int count = 0;  // of the numbers in `results`

  explicit Workspace(gpu::Stream& stream) {
    results.reserve(stream, 1 << 18);
    storage.reserve(stream, 1 << 24);
  }

  std::vector<double> get_numbers(gpu::Stream& stream) {
    const std::span<const int> all = readback.read(stream, &results.data()->x, count);
    return {all.begin(), all.end()};
  }
};

}  // namespace

Work make_cub_histogram(gpu::Stream& stream) {
  const auto workspace = std::make_shared<Workspace>(stream);
  const auto run = [&stream, workspace](const Frame& in, const Frame&) {
    size_t bytes = workspace->storage.capacity();
    workspace->count = kBins * kBins;
    const auto cells = thrust::make_transform_iterator(
        reinterpret_cast<const uint32_t*>(in.planes[0].data), CellOfPixel{});
    gpu::check(cub::DeviceHistogram::HistogramEven(
                   workspace->storage.data(), bytes, cells, &workspace->results.data()->x,
                   kBins * kBins + 1, 0, kBins * kBins, in.size.area(), stream.handle()),
               "running CUB");
  };
  return {run, [&stream, workspace] { return workspace->get_numbers(stream); }};
}

Work make_cub_tiles(gpu::Stream& stream) {
  const auto workspace = std::make_shared<Workspace>(stream);
  const auto run = [&stream, workspace](const Frame& in, const Frame&) {
    size_t bytes = workspace->storage.capacity();
    const int tiles = in.size.area() / (kTile * kTile);
    workspace->count = 3 * tiles;
    const auto starts = make_index_iterator(TileStart{});
    gpu::check(cub::DeviceSegmentedReduce::Reduce(
                   workspace->storage.data(), bytes,
                   make_index_iterator(TotalsOfPixel{in.planes[0], in.size.width / kTile}),
                   workspace->results.data(), tiles, starts, starts + 1, MergeTotals{},
                   int3{0, 255, 0}, stream.handle()),
               "running CUB");
  };
  return {run, [&stream, workspace] { return workspace->get_numbers(stream); }};
}

}  // namespace cudavision::bench
