#include "cuda/check.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

namespace cudavision::gpu {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears it for the thread's next CUDA user
  throw Error(
      status == cudaErrorMemoryAllocation ? Error::Kind::kOutOfMemory : Error::Kind::kDevice,
      format_text("CUDA failed while {}: {}", action, cudaGetErrorString(status)));
}

}  // namespace cudavision::gpu
