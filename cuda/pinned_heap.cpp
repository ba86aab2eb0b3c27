#include "cuda/pinned_heap.hpp"

#include <algorithm>

#include "cuda/check.hpp"

namespace cudavision::gpu {

void PinnedHeap::Free::operator()(void* data) const { cudaFreeHost(data); }

PinnedHeap::Block PinnedHeap::allocate(size_t bytes) {
  void* data = nullptr;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto free_block = std::ranges::find(free_blocks_, bytes, &FreeBlock::bytes);
        free_block != free_blocks_.end()) {
      data = free_block->data.release();
      free_blocks_.erase(free_block);
      free_bytes_ -= bytes;
    }
  }
  if (data == nullptr) check(cudaMallocHost(&data, bytes), "allocating pinned memory");
  return {data, {this, bytes}};
}

void PinnedHeap::deallocate(void* data, size_t bytes) {
  // Enough for the frames of a few 4K streams.
  constexpr size_t kMaxFreeBytes = 256'000'000;
  std::list<FreeBlock> surplus;  // freed after the lock is released
  const std::scoped_lock lock(mutex_);
  free_blocks_.push_back({std::unique_ptr<void, Free>(data), bytes});
  free_bytes_ += bytes;
  while (free_bytes_ > kMaxFreeBytes) {
    free_bytes_ -= free_blocks_.front().bytes;
    surplus.splice(surplus.end(), free_blocks_, free_blocks_.begin());
  }
}

}  // namespace cudavision::gpu
