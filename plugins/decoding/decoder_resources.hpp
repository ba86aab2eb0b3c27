#pragma once

#include <gst/gst.h>

#include <cstdint>

namespace cudavision {

struct DecoderResources {
  unsigned engine_count = 1;
  uint64_t free_host_memory = 0, free_gpu_memory = 0;  // in bytes
};

// For a decoder in the READY state. Only an NVDEC decoder has several engines and GPU memory.
DecoderResources query_decoder_resources(GstElement* decoder);

}  // namespace cudavision
