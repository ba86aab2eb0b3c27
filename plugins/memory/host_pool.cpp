#include "plugins/memory/host_pool.hpp"

#include <gst/video/video.h>

#include "plugins/log.hpp"
#include "plugins/memory/cuda_context.hpp"

namespace cudavision {
namespace {

struct GstCudaVisionHostPool {
  GstVideoBufferPool parent;
  GstCudaContext* context;
};

struct GstCudaVisionHostPoolClass {
  GstVideoBufferPoolClass parent_class;
};

G_DEFINE_TYPE(GstCudaVisionHostPool, host_pool, GST_TYPE_VIDEO_BUFFER_POOL)

GstCudaVisionHostPool* to_host_pool(gpointer pool) {
  return static_cast<GstCudaVisionHostPool*>(pool);
}

struct PinnedBlock {
  GstCudaContext* context;  // kept alive by `heap`
  std::shared_ptr<gpu::PinnedHeap> heap;
  gpu::PinnedHeap::Block memory;
};

void free_pinned(gpointer pointer) {
  const std::unique_ptr<PinnedBlock> block(static_cast<PinnedBlock*>(pointer));
  const ContextScope scope(block->context, std::nothrow);
  block->memory.reset();
}

// Replaces the buffer's memory with pinned memory, which other elements see as system memory. If
// pinning fails, the pageable memory is kept.
void pin_buffer(GstBuffer* buffer, GstCudaContext* context) try {
  gsize offset = 0;
  gsize capacity = 0;
  const gsize size = gst_buffer_get_sizes(buffer, &offset, &capacity);
  const ContextScope scope(context);
  const std::shared_ptr heap = get_shared_pinned_heap(context);
  auto* block = new PinnedBlock{context, heap, heap->allocate(capacity)};
  gst_buffer_replace_all_memory(
      buffer, gst_memory_new_wrapped(GstMemoryFlags{}, block->memory.get(), capacity, offset, size,
                                     block, free_pinned));
} catch (const std::exception& error) {
  GST_INFO("leaving a frame pageable: %s", error.what());
}

GstFlowReturn alloc_buffer(GstBufferPool* pool, GstBuffer** buffer,
                           GstBufferPoolAcquireParams* params) {
  const GstFlowReturn flow =
      GST_BUFFER_POOL_CLASS(host_pool_parent_class)->alloc_buffer(pool, buffer, params);
  if (flow != GST_FLOW_OK) return flow;
  if (to_host_pool(pool)->context != nullptr) pin_buffer(*buffer, to_host_pool(pool)->context);
  gst_buffer_memset(*buffer, 0, 0, gst_buffer_get_size(*buffer));
  return GST_FLOW_OK;
}

void host_pool_class_init(GstCudaVisionHostPoolClass* klass) {
  GST_BUFFER_POOL_CLASS(klass)->alloc_buffer = alloc_buffer;
  G_OBJECT_CLASS(klass)->finalize = [](GObject* object) {
    gst_clear_object(&to_host_pool(object)->context);
    G_OBJECT_CLASS(host_pool_parent_class)->finalize(object);
  };
}

void host_pool_init(GstCudaVisionHostPool*) {}

}  // namespace

Ptr<GstBufferPool> new_host_pool(GstCudaContext* context) {
  gpointer pool = gst_object_ref_sink(g_object_new(host_pool_get_type(), nullptr));
  to_host_pool(pool)->context = ref_object(context).release();
  return adopt(GST_BUFFER_POOL(pool));
}

Ptr<GstAllocator> get_requested_allocator(GstQuery* result) {
  if (gst_query_get_n_allocation_params(result) == 0 || get_proposed_pool(result)) return nullptr;
  GstAllocator* allocator = nullptr;
  gst_query_parse_nth_allocation_param(result, 0, &allocator, nullptr);
  return adopt(allocator);
}

void HostOutput::decide_allocation(GstQuery* result) {
  Ptr<GstAllocator> requested = get_requested_allocator(result);
  if (requested != allocator_) pool_.reset();
  allocator_ = std::move(requested);
}

FramePool& HostOutput::get_pool(const GstVideoInfo& info) {
  if (!pool_ || !is_same_layout(pool_->info(), info)) {
    pool_.emplace(new_host_pool(allocator_ ? nullptr : context_), info,
                  PoolMemory{.allocator = allocator_.get()});
  }
  return *pool_;
}

}  // namespace cudavision
