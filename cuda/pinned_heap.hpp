#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>

namespace cudavision::gpu {

// A cache of one CUDA context's pinned host memory. cudaFreeHost synchronizes every stream, so
// freed blocks are kept for the next allocation of the same size. It is thread-safe. Its context
// must be current to allocate, to free a block and to destroy the heap.
class PinnedHeap {
 public:
  struct Deleter {
    PinnedHeap* heap;
    size_t bytes;

    void operator()(void* data) const { heap->deallocate(data, bytes); }
  };
  // The GPU must have finished with a block before it is destroyed. The heap must outlive it.
  using Block = std::unique_ptr<void, Deleter>;

  // Throws Error with kOutOfMemory if no more memory can be pinned.
  Block allocate(size_t bytes);

 private:
  struct Free {
    void operator()(void* data) const;
  };
  struct FreeBlock {
    std::unique_ptr<void, Free> data;
    size_t bytes;
  };

  void deallocate(void* data, size_t bytes);

  std::mutex mutex_;
  std::list<FreeBlock> free_blocks_;  // oldest first
  size_t free_bytes_ = 0;
};

}  // namespace cudavision::gpu
