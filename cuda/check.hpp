#pragma once

#include <cuda_runtime_api.h>

namespace cudavision::gpu {

// Throws Error unless `status` is cudaSuccess. `action` completes "CUDA failed while ...".
void check(cudaError_t status, const char* action);

}  // namespace cudavision::gpu
