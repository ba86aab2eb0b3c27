#include "cuda/memory.hpp"

namespace cudavision::gpu {

void DeviceMemory::operator()(void* data) const {
  if (stream->device().has_memory_pools) {
    cudaFreeAsync(data, stream->handle());
  } else {
    cudaFree(data);
  }
}

std::unique_ptr<void, DeviceMemory> DeviceMemory::allocate(Stream& stream, size_t bytes) {
  void* data = nullptr;
  check(stream.device().has_memory_pools ? cudaMallocAsync(&data, bytes, stream.handle())
                                         : cudaMalloc(&data, bytes),
        "allocating GPU memory");
  return {data, {&stream}};
}

void PinnedMemory::operator()(void* data) const {
  stream->finish();
  deleter(data);
}

std::unique_ptr<void, PinnedMemory> PinnedMemory::allocate(Stream& stream, size_t bytes) {
  PinnedHeap::Block block = stream.pinned_heap().allocate(bytes);
  return {block.release(), {&stream, block.get_deleter()}};
}

}  // namespace cudavision::gpu
