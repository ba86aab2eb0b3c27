#include "plugins/memory/context_manager.hpp"

#include <utility>

#include "common/error.hpp"
#include "common/text.hpp"
#include "cuda/check.hpp"
#include "plugins/memory/cuda_context.hpp"
#include "plugins/memory/cuda_device.hpp"

namespace cudavision {

bool has_gpu_driver() { return gst_cuda_load_library() != FALSE; }

std::unique_ptr<Device> CudaContextManager::open(int device_id) {
  if (!has_gpu_driver()) {
    throw Error(Error::Kind::kDevice, "no NVIDIA driver is installed (libcuda.so.1 does not load)");
  }
  int gpu_count = 0;
  gpu::check(cudaGetDeviceCount(&gpu_count), "looking for a GPU");
  if (device_id >= gpu_count) {
    throw Error(Error::Kind::kDevice,
                format_text("cuda-device-id: there is no GPU {}; the highest is {}", device_id,
                            gpu_count - 1));
  }
  {
    // A context that was set earlier may be for another GPU, so check it against the new id.
    const std::scoped_lock lock(mutex_);
    device_id_ = device_id;
    gst_clear_object(&context_);
  }
  handle_set_context(adopt(gst_element_get_context(element_, GST_CUDA_CONTEXT_TYPE)).get());
  // Not under the lock: this queries the neighbors and calls back into handle_set_context().
  if (!gst_cuda_ensure_element_context(element_, device_id, &context_)) {
    throw Error(Error::Kind::kDevice,
                "cannot create a CUDA context; the GPU may be out of memory or reserved");
  }
  return make_cuda_device(element_, context_);
}

void CudaContextManager::handle_set_context(GstContext* context) {
  const std::scoped_lock lock(mutex_);
  gst_cuda_handle_set_context(element_, context, device_id_, &context_);
}

bool CudaContextManager::handle_context_query(GstQuery* context_query) {
  const std::scoped_lock lock(mutex_);
  return gst_cuda_handle_context_query(element_, context_query, context_);
}

std::unique_ptr<Device> CudaContextManager::switch_to_buffer_context(GstBuffer* buffer) {
  const GstCudaMemory* memory = get_cuda_memory(buffer);
  if (memory == nullptr) return nullptr;
  {
    const std::scoped_lock lock(mutex_);
    if (context_ == nullptr || context_ == memory->context) return nullptr;
    guint device = 0;
    g_object_get(memory->context, "cuda-device-id", &device, nullptr);
    if (device_id_ >= 0 && std::cmp_not_equal(device, device_id_)) return nullptr;
    gst_object_replace(reinterpret_cast<GstObject**>(&context_), GST_OBJECT_CAST(memory->context));
  }
  return make_cuda_device(element_, memory->context);
}

void CudaContextManager::release() {
  const std::scoped_lock lock(mutex_);
  gst_clear_object(&context_);
}

}  // namespace cudavision
