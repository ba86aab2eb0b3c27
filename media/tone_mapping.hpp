#pragma once

#include <gst/video/video.h>

namespace cudavision::media {

constexpr const char* kHdrLoss = "HDR, which is tone-mapped to BT.709";

// Adds an element that maps PQ and HLG frames to BT.709 in their own format, and passes any others.
// `is_image` selects the sRGB transfer function instead of BT.1886.
GstElement* add_tone_mapper(GstElement* pipeline, bool is_image);

}  // namespace cudavision::media
