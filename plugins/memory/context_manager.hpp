#pragma once

#include <mutex>

#include "plugins/memory/device.hpp"

struct _GstCudaContext;  // NOLINT(bugprone-reserved-identifier): GStreamer's name

namespace cudavision {

bool has_gpu_driver();

// Implements GStreamer's CUDA context sharing for one element. It is thread-safe.
class CudaContextManager {
 public:
  explicit CudaContextManager(GstElement* element) : element_(element) {}
  CudaContextManager(const CudaContextManager&) = delete;
  CudaContextManager& operator=(const CudaContextManager&) = delete;
  ~CudaContextManager() { release(); }

  // Opens a device on a neighbor's context, the application's or a new one. A `device_id` of -1
  // allows any GPU. Throws if the GPU does not exist or is unusable.
  std::unique_ptr<Device> open(int device_id);

  // If the buffer is in another context on an allowed GPU, opens a device there; else returns null.
  std::unique_ptr<Device> switch_to_buffer_context(GstBuffer* buffer);

  void release();

  void handle_set_context(GstContext* context);
  bool handle_context_query(GstQuery* context_query);

 private:
  GstElement* element_;
  std::mutex mutex_;
  int device_id_ = -1;
  _GstCudaContext* context_ = nullptr;
};

}  // namespace cudavision
