#pragma once

#include <gst/cuda/gstcuda.h>

#include "plugins/memory/pools.hpp"

namespace cudavision {

// Creates a video pool of system memory, pinned if `context` is not null. Its buffers are zeroed,
// so that row padding is deterministic and leaks no heap contents.
Ptr<GstBufferPool> new_host_pool(GstCudaContext* context);

// Returns the allocator that an allocation query requests, or null. One that comes with a pool is
// ignored, because it may work only in that pool.
Ptr<GstAllocator> get_requested_allocator(GstQuery* result);

// The pool for an element's output in system memory, created when a frame first needs it.
class HostOutput {
 public:
  // Frames are pinned if `context` is not null, unless downstream requests an allocator.
  explicit HostOutput(GstCudaContext* context) : context_(context) {}

  void decide_allocation(GstQuery* result);
  FramePool& get_pool(const GstVideoInfo& info);

 private:
  GstCudaContext* context_;
  Ptr<GstAllocator> allocator_;
  std::optional<FramePool> pool_;
};

}  // namespace cudavision
