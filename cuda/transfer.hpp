#pragma once

#include "common/frame.hpp"
#include "cuda/stream.hpp"

namespace cudavision::gpu {

// Kernels require this of their frames. They load 16 bytes at a time, may access a row's padding,
// and bind planes as textures.
bool is_aligned(const Frame& device_frame);

// Whether the first `plane_count` planes of a host frame are in pinned memory.
bool is_pinned(const Frame& host_frame, int plane_count);

// Enqueues a copy of the first `plane_count` planes between device or pinned frames.
void copy_frame(Stream& stream, const Frame& from, const Frame& to, int plane_count = 3);

}  // namespace cudavision::gpu
