#pragma once

#include <functional>

#include "common/gst_ptr.hpp"

namespace cudavision {

// Copies flags, timestamps and metas to a buffer that replaces `from`. It skips the metas that
// describe the old memory, and those for which `should_copy` returns false.
void copy_metadata(GstBuffer* from, GstBuffer* to,
                   const std::function<bool(const GstMeta&)>& should_copy);

// Returns a writable buffer with the same memory and metadata.
Ptr<GstBuffer> make_shallow_copy(GstBuffer* buffer);

}  // namespace cudavision
