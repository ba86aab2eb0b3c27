#pragma once

#include <gst/gst.h>

#include <string>

#include "common/gst_ptr.hpp"

namespace cudavision::media {

struct EncoderRequest {
  const char* codec = nullptr;  // caps
  std::string description;      // the user's encoder and properties, or ""
  bool is_live = false;
};

// Adds an encoder to `pipeline`, set for constant high quality. Without a description, it is the
// best ranked that takes `raw` caps at their size. A hardware encoder must first encode a test
// frame, because its driver may be incompatible or have no free session. Throws if there is none.
GstElement* add_encoder(GstElement* pipeline, const EncoderRequest& request, GstCaps* raw);

// Returns the description of the elements that turn an encoder's output into what muxers take.
const char* get_parser_description(GstElement* encoder);

}  // namespace cudavision::media
