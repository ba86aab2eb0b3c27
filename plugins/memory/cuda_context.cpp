#include "plugins/memory/cuda_context.hpp"

#include "common/error.hpp"
#include "plugins/memory/registry.hpp"

namespace cudavision {

ContextScope::ContextScope(GstCudaContext* context) : ContextScope(context, std::nothrow) {
  if (!is_current_) throw Error(Error::Kind::kDevice, "cannot make the CUDA context current");
}

ContextScope::ContextScope(GstCudaContext* context, std::nothrow_t)
    : is_current_(gst_cuda_context_push(context) != FALSE) {
  if (is_current_) cudaThreadExchangeStreamCaptureMode(&capture_mode_);
}

ContextScope::~ContextScope() {
  if (!is_current_) return;
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  gst_cuda_context_pop(nullptr);
}

std::shared_ptr<gpu::PinnedHeap> get_shared_pinned_heap(GstCudaContext* context) {
  static Registry<GstCudaContext*, gpu::PinnedHeap> heaps;
  return heaps.get(context, [&] {
    const auto destroy = [context = ref_object(context).release()](gpu::PinnedHeap* heap) {
      const Ptr<GstCudaContext> reference(context);
      const ContextScope scope(context, std::nothrow);
      delete heap;
    };
    return std::shared_ptr<gpu::PinnedHeap>(new gpu::PinnedHeap, destroy);
  });
}

GstCudaMemory* get_cuda_memory(GstBuffer* buffer) {
  GstMemory* memory =
      gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : nullptr;
  return gst_is_cuda_memory(memory) ? GST_CUDA_MEMORY_CAST(memory) : nullptr;
}

}  // namespace cudavision
