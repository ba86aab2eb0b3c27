#include "cuda/transfer.hpp"

#include <algorithm>
#include <span>

namespace cudavision::gpu {
namespace {

std::span<const Plane> get_planes(const Frame& frame, int limit = 3) {
  return std::span(frame.planes).first(min(limit, get_plane_count(frame.format.layout)));
}

}  // namespace

bool is_pinned(const Frame& host_frame, int plane_count) {
  return std::ranges::all_of(get_planes(host_frame, plane_count), [](const Plane& plane) {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, plane.data), "inspecting a frame");
    return attributes.type == cudaMemoryTypeHost && plane.stride > 0;
  });
}

bool is_aligned(const Frame& device_frame) {
  return std::ranges::all_of(get_planes(device_frame), [](const Plane& plane) {
    return reinterpret_cast<uintptr_t>(plane.data) % 512 == 0 && plane.stride % 32 == 0;
  });
}

void copy_frame(Stream& stream, const Frame& from, const Frame& to, int plane_count) {
  for (int i = 0; i < min(plane_count, get_plane_count(from.format.layout)); ++i) {
    const Size extent = from.get_plane_extent(i);
    check(cudaMemcpy2DAsync(to.planes[i].data, to.planes[i].stride, from.planes[i].data,
                            from.planes[i].stride, extent.width, extent.height, cudaMemcpyDefault,
                            stream.handle()),
          "copying a frame");
  }
}

}  // namespace cudavision::gpu
