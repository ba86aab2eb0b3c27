#include "plugins/memory/pools.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <tuple>

#include "common/error.hpp"
#include "common/text.hpp"
#include "plugins/memory/registry.hpp"

namespace cudavision {
namespace {

Error make_out_of_memory_error(GstBufferPool* pool) {
  return {Error::Kind::kOutOfMemory, format_text("out of {} memory while allocating a frame",
                                                 GST_IS_CUDA_BUFFER_POOL(pool) ? "GPU" : "system")};
}

gboolean supports_stream_ordered_allocation(GstCudaStream* stream) {
  int device = 0;
  int has_memory_pools = 0;
  g_object_get(stream->context, "cuda-device-id", &device, nullptr);
  cudaDeviceGetAttribute(&has_memory_pools, cudaDevAttrMemoryPoolsSupported, device);
  return has_memory_pools;
}

}  // namespace

Ptr<GstBufferPool> get_proposed_pool(GstQuery* result) {
  GstBufferPool* pool = nullptr;
  if (gst_query_get_n_allocation_pools(result) > 0) {
    gst_query_parse_nth_allocation_pool(result, 0, &pool, nullptr, nullptr, nullptr);
  }
  return adopt(pool);
}

guint configure_pool(GstBufferPool* pool, GstCaps* caps, PoolMemory memory) {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, caps);
  GstStructure* config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, info.size, 0, 0);
  if (memory.allocator != nullptr)
    gst_buffer_pool_config_set_allocator(config, memory.allocator, nullptr);
  if (GstCudaStream* stream = memory.stream) {
    gst_buffer_pool_config_set_cuda_stream(config, stream);
    // Freeing a frame then blocks no other stream. Set by name, because 1.24 has no function for
    // it.
    gst_structure_set(config, "cuda-stream-ordered-alloc", G_TYPE_BOOLEAN,
                      supports_stream_ordered_allocation(stream), nullptr);
  }
  // A CUDA pool allocates a frame here, to learn its pitch.
  if (!gst_buffer_pool_set_config(pool, config)) throw make_out_of_memory_error(pool);
  guint size = 0;
  gst_buffer_pool_config_get_params(adopt(gst_buffer_pool_get_config(pool)).get(), nullptr, &size,
                                    nullptr, nullptr);
  return size;
}

FramePool::FramePool(Ptr<GstBufferPool> pool, const GstVideoInfo& info, PoolMemory memory)
    : pool_(std::move(pool)), info_(info) {
  configure_pool(pool_.get(), adopt(gst_video_info_to_caps(&info)).get(), memory);
  if (!gst_buffer_pool_set_active(pool_.get(), TRUE)) throw make_out_of_memory_error(pool_.get());
}

Ptr<GstBuffer> FramePool::acquire() {
  GstBuffer* buffer = nullptr;
  if (gst_buffer_pool_acquire_buffer(pool_.get(), &buffer, nullptr) != GST_FLOW_OK) {
    throw make_out_of_memory_error(pool_.get());
  }
  return adopt(buffer);
}

void FramePool::add_readers(std::span<const Ptr<GstCudaStream>> streams) {
  const std::scoped_lock lock(readers_mutex_);
  for (const Ptr<GstCudaStream>& stream : streams) {
    if (!std::ranges::contains(readers_, stream))
      readers_.emplace_back(gst_cuda_stream_ref(stream.get()));
  }
}

void FramePool::wait_for_readers(gpu::Stream& stream) {
  const std::scoped_lock lock(readers_mutex_);
  std::erase_if(readers_, [&](const Ptr<GstCudaStream>& reader) {
    const bool is_last_reference = GST_MINI_OBJECT_REFCOUNT_VALUE(reader.get()) == 1;
    stream.wait_for_stream(gst_cuda_stream_get_handle(reader.get()));
    return is_last_reference;
  });
}

PooledFrame::PooledFrame(FramePool& pool, const GstVideoInfo& info, int flags)
    : buffer_(pool.acquire()), view_(make_frame_view(info)) {
  view_.planes = mapping_.emplace(buffer_.get(), pool.info(), flags).view().planes;
}

Ptr<GstBuffer> PooledFrame::release() {
  mapping_.reset();
  return std::move(buffer_);
}

std::shared_ptr<FramePool> get_shared_cuda_pool(GstCudaStream* stream, const GstVideoInfo& info) {
  static Registry<std::tuple<GstCudaStream*, GstVideoFormat, int, int>, FramePool> pools;
  GstVideoFormat format = GST_VIDEO_INFO_FORMAT(&info);
  if (format == GST_VIDEO_FORMAT_GRAY8) format = GST_VIDEO_FORMAT_NV12;
  if (!is_cuda_format(format)) {
    format = GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8 ? GST_VIDEO_FORMAT_Y444_16LE
                                                     : GST_VIDEO_FORMAT_Y444;
  }
  return pools.get({stream, format, info.width, info.height}, [&] {
    GstVideoInfo pool_info;
    gst_video_info_set_format(&pool_info, format, info.width, info.height);
    return std::make_shared<FramePool>(adopt(gst_cuda_buffer_pool_new(stream->context)), pool_info,
                                       PoolMemory{.stream = stream});
  });
}

}  // namespace cudavision
