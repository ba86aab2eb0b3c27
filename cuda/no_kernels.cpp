// Replaces the .cu files in a build with -Dcuda=disabled. No Stream can then be constructed.

#include "common/error.hpp"
#include "cuda/device_info.hpp"

namespace cudavision::gpu {

DeviceInfo DeviceInfo::query() {
  throw Error(Error::Kind::kDevice, "this build has no CUDA kernels; rebuild with -Dcuda=enabled");
}

}  // namespace cudavision::gpu
