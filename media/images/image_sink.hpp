#pragma once

#include <gst/video/video.h>

#include <functional>
#include <string>

#include "media/file_types.hpp"

namespace cudavision::media {

// Encodes a frame to the file that `descriptor` is open for reading and writing. `on_loss` is told
// what the file cannot store, as in "transparency". A tone-mapped frame is stored in 8 bits.
void write_image(GstBuffer* frame, const GstVideoInfo& info, const FileType& type, int descriptor,
                 bool is_tone_mapped, const std::function<void(const std::string&)>& on_loss);

}  // namespace cudavision::media
