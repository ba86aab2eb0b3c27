#pragma once

#include <gst/cuda/gstcuda.h>

#include "plugins/memory/device.hpp"

namespace cudavision {

// Throws if the context's GPU cannot run this build's kernels.
std::unique_ptr<Device> make_cuda_device(GstElement* element, GstCudaContext* context);

}  // namespace cudavision
