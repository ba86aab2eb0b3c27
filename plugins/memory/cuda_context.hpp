#pragma once

#include <cuda_runtime_api.h>
#include <gst/cuda/gstcuda.h>

#include <memory>

#include "common/gst_ptr.hpp"
#include "cuda/pinned_heap.hpp"

namespace cudavision {

// Makes a context current for the object's lifetime.
class ContextScope {
 public:
  // Throws if the context cannot be pushed.
  explicit ContextScope(GstCudaContext* context);

  // For destructors, which must continue after a failure.
  ContextScope(GstCudaContext* context, std::nothrow_t);

  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  bool is_current_;
  // The mode to restore. A relaxed thread cannot invalidate the application's graph capture.
  cudaStreamCaptureMode capture_mode_ = cudaStreamCaptureModeRelaxed;
};

// Returns the heap shared by all users of the context. It holds a reference to the context.
std::shared_ptr<gpu::PinnedHeap> get_shared_pinned_heap(GstCudaContext* context);

// Returns the buffer's memory if it is a single GstCudaMemory, else null.
GstCudaMemory* get_cuda_memory(GstBuffer* buffer);

}  // namespace cudavision
