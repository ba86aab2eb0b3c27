#pragma once

#include <vector>

#include "media/chain.hpp"

namespace cudavision::media {

// The video of one input.
struct Workload {
  double pixel_count;  // of all its frames; infinite if that is unknown
  bool is_compressed_video;
};

// Keeps a file's chain on the CPU unless the GPU would finish sooner, start-up included.
class DeviceSelector {
 public:
  // Call it before the chain starts, because its elements would create a CUDA context then.
  explicit DeviceSelector(const Chain& chain);

  // Returns whether to use the GPU, if there is one, for `input_count` such inputs. The elements
  // with backend=auto are then restarted on it, so call this before any data flows.
  bool select_device(const Workload& workload, size_t input_count) const;

 private:
  std::vector<GstElement*> automatic_elements_;
  bool needs_gpu_;
};

}  // namespace cudavision::media
