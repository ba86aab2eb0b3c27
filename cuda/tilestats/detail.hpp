#pragma once

#include "cuda/memory.hpp"

namespace cudavision::gpu {

// Enqueues a kernel that writes each pixel's detail, and returns it as a GRAY8 frame in `scratch`.
Frame measure_detail(Stream& stream, const Frame& frame, DeviceScratch<uint8_t>& scratch);

}  // namespace cudavision::gpu
