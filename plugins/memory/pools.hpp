#pragma once

#include <gst/cuda/gstcuda.h>

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "common/gst_ptr.hpp"
#include "cuda/stream.hpp"
#include "plugins/memory/video_frame.hpp"

namespace cudavision {

// The source of a pool's memory. Either member may be null.
struct PoolMemory {
  GstCudaStream* stream;
  GstAllocator* allocator;
};

// Returns the first pool of an allocation query, or null.
Ptr<GstBufferPool> get_proposed_pool(GstQuery* result);

// Configures `pool` for `caps` and returns the size of its buffers. Throws if memory runs out.
guint configure_pool(GstBufferPool* pool, GstCaps* caps, PoolMemory memory);

// A pool that is active for the object's lifetime. It is hidden from GstBaseTransform, which would
// deactivate it when any one element stops or renegotiates.
class FramePool {
 public:
  FramePool(Ptr<GstBufferPool> pool, const GstVideoInfo& info, PoolMemory memory);
  FramePool(const FramePool&) = delete;
  FramePool& operator=(const FramePool&) = delete;
  ~FramePool() { gst_buffer_pool_set_active(pool_.get(), FALSE); }

  const GstVideoInfo& info() const { return info_; }
  Ptr<GstBuffer> acquire();

  // Elements on other streams may release a frame while their kernels still read it.
  // wait_for_readers() makes later work on `stream` wait for the streams added here.
  void add_readers(std::span<const Ptr<GstCudaStream>> streams);
  void wait_for_readers(gpu::Stream& stream);

 private:
  Ptr<GstBufferPool> pool_;
  GstVideoInfo info_;
  std::mutex readers_mutex_;
  std::vector<Ptr<GstCudaStream>> readers_;
};

// A buffer from a pool, mapped as a frame of `info`.
class PooledFrame {
 public:
  PooledFrame(FramePool& pool, const GstVideoInfo& info, int flags);

  const Frame& view() const { return view_; }

  // Unmaps the buffer and transfers its ownership.
  Ptr<GstBuffer> release();

 private:
  Ptr<GstBuffer> buffer_;
  std::optional<MappedFrame> mapping_;
  Frame view_;
};

// Returns the pool that all elements on `stream` share for this format and size. If GStreamer
// cannot allocate the format, the pool uses another whose planes are large enough.
std::shared_ptr<FramePool> get_shared_cuda_pool(GstCudaStream* stream, const GstVideoInfo& info);

}  // namespace cudavision
