#include "common/tilestats/detail.hpp"
#include "cuda/launch.cuh"
#include "cuda/pixels.cuh"
#include "cuda/tilestats/detail.hpp"

namespace cudavision::gpu {
namespace {

constexpr int kRows = 4;  // for each thread

template <Layout L>
__device__ void write_detail(const Frame& frame, const Plane& detail) {
  const auto [width, height] = frame.size;
  const int x = 4 * get_grid_x();
  const int top = kRows * get_grid_y();
  if (x >= width || top >= height) return;

  // The thread's pixels with a one-pixel halo, replicating the frame's edges.
  int values[kRows + 2][6];
#pragma unroll
  for (int row = 0; row < kRows + 2; ++row) {
    const auto load_luma = [&](int column) {
      return compute_luma<L>(load_pixels<L>(frame, column, clamp(top + row - 1, 0, height - 1)),
                             frame.format);
    };
    const uint32_t center = load_luma(x);
    const uint32_t after = load_luma(x + 4 < width ? x + 4 : x);
    values[row][0] = get_byte(load_luma(max(x - 4, 0)), x > 0 ? 3 : 0);
#pragma unroll
    for (int i = 0; i < 5; ++i)
      values[row][i + 1] = x + i < width ? get_byte(i < 4 ? center : after, i % 4) : values[row][i];
  }
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    uint32_t bytes[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      bytes[i] = compute_detail([&](int dx, int dy) { return values[row + 1 + dy][i + 1 + dx]; });
    if (top + row < height)
      get_four_pixels<Layout::kGray>(detail, x, top + row) = {gather_bytes(bytes, 0)};
  }
}

}  // namespace

Frame measure_detail(Stream& stream, const Frame& frame, DeviceScratch<uint8_t>& scratch) {
  const Frame detail = make_gray_frame(scratch.reserve(stream, frame.size));
  const Grid grid =
      Grid::cover({divide_up(frame.size.width, 4), divide_up(frame.size.height, kRows)});
  dispatch_layout(frame.format.layout, [&]<Layout L>() {
    launch<write_detail<get_luma_layout(L)>>(stream, grid, frame, detail.planes[0]);
  });
  return detail;
}

}  // namespace cudavision::gpu
