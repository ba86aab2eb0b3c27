#pragma once

#include "common/frame.hpp"

namespace cudavision::cpu {

// Copies the first `plane_count` planes between host frames of one format and size.
void copy_frame(const Frame& from, const Frame& to, int plane_count = 3);

// stream_frame() copies with non-temporal stores, which is much faster when a GPU reads `to` next.
// The rows of `to` must be aligned and padded to kStreamingAlignment.
constexpr int kStreamingAlignment = 64;
void stream_frame(const Frame& from, const Frame& to, int plane_count);

}  // namespace cudavision::cpu
