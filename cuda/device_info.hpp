#pragma once

#include <string>

namespace cudavision::gpu {

// Properties of the current context's GPU.
struct DeviceInfo {
  int multiprocessor_count;
  int max_shared_bytes;   // for one block, with opt-in
  int code_arch;          // the virtual architecture of the loaded kernels, such as 90
  bool has_memory_pools;  // false on some virtual GPUs

  // Throws Error with kDevice if this build has no code for the GPU.
  static DeviceInfo query();
};

// Returns the message for a GPU whose compute capability, such as 61, has no code in this build.
inline std::string format_unsupported_arch_error(int arch) {
  const std::string number = std::to_string(arch);
  if (arch < 75)
    return "the GPU (sm_" + number + ") is too old; the kernels need Turing (sm_75) or later";
  return "this build has no code for the GPU (sm_" + number +
         "); rebuild with -Dgpu_archs=" + number;
}

}  // namespace cudavision::gpu
