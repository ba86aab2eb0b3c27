#include "common/error.hpp"
#include "cuda/check.hpp"
#include "cuda/device_info.hpp"

namespace cudavision::gpu {
namespace {

__global__ void probe_kernel() {}

int get_device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check(cudaGetDevice(&device), "getting the current device");
  check(cudaDeviceGetAttribute(&value, attribute, device), "querying the GPU");
  return value;
}

}  // namespace

DeviceInfo DeviceInfo::query() {
  cudaFuncAttributes kernel{};
  const cudaError_t status = cudaFuncGetAttributes(&kernel, probe_kernel);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
      status == cudaErrorJitCompilationDisabled || status == cudaErrorUnsupportedPtxVersion) {
    cudaGetLastError();
    throw Error(
        Error::Kind::kDevice,
        format_unsupported_arch_error(get_device_attribute(cudaDevAttrComputeCapabilityMajor) * 10 +
                                      get_device_attribute(cudaDevAttrComputeCapabilityMinor)));
  }
  check(status, "loading the kernels");
  return {get_device_attribute(cudaDevAttrMultiProcessorCount),
          get_device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin), kernel.ptxVersion,
          get_device_attribute(cudaDevAttrMemoryPoolsSupported) != 0};
}

}  // namespace cudavision::gpu
