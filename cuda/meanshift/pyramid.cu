#include "common/meanshift/pyramid.hpp"
#include "cuda/launch.cuh"
#include "cuda/meanshift/pyramid.hpp"

namespace cudavision::gpu {
namespace {

using namespace meanshift;

__device__ void downsample(ColorImage fine, ColorImage coarse) {
  if (is_in_grid(coarse.size)) pyr_down_pixel(fine, coarse, get_grid_x(), get_grid_y());
}

__device__ void mark_edges(PyramidLevel level, ColorImage filtered) {
  if (is_in_grid(level.size)) mark_edge(level, filtered, get_grid_x(), get_grid_y());
}

__device__ void upsample(ColorImage coarse, ColorImage fine) {
  if (is_in_grid(coarse.size)) pyr_up_pixel(coarse, fine, get_grid_x(), get_grid_y());
}

}  // namespace

void pyr_down(Stream& stream, const ColorImage& fine, const ColorImage& coarse) {
  launch<downsample>(stream, Grid::cover(coarse.size), fine, coarse);
}

void pyr_up(Stream& stream, const meanshift::PyramidLevel& coarse_level, const ColorImage& coarse,
            const ColorImage& fine) {
  launch<mark_edges>(stream, Grid::cover(coarse.size), coarse_level, coarse);
  launch<upsample>(stream, Grid::cover(coarse.size), coarse, fine);
}

}  // namespace cudavision::gpu
