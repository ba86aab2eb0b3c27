#pragma once

#include <gst/gst.h>

namespace cudavision::media {

struct PreparationOptions {
  bool keeps_both_fields = false;  // interlaced video gives a frame for each field
  bool allows_cuda_caps = false;   // NVDEC selects them at any format if they are listed at all
  bool rotates = true;             // if false, the orientation tag is left to the chain
  bool converts_to_srgb = false;   // for an image with a profile
  bool tone_maps = false;
};

// Adds an element that makes such frames progressive and upright. The orientation is that of their
// tags.
GstElement* add_preparation(GstElement* pipeline, const GstCaps* decoded, bool needs_rotation,
                            bool uses_gpu, const PreparationOptions& options);

// Adds an element that converts decoded frames to a format that downstream accepts.
GstElement* add_format_converter(GstElement* pipeline);

}  // namespace cudavision::media
