#pragma once

#include <gst/video/video.h>

#include <functional>
#include <string>

#include "media/encoders.hpp"

namespace cudavision::media {

// Adds the elements that convert and encode frames, and links `source` to them. The
// stream keeps the size and format that suit the `first` frame, even if later frames differ.
// Returns the pad of the encoded stream, which must be linked before data flows. `on_loss` is told
// what the file cannot store, as in "transparency".
GstPad* add_video_encoding(GstElement* pipeline, GstPad* source, const GstVideoInfo& first,
                           const EncoderRequest& request,
                           const std::function<void(const std::string&)>& on_loss);

}  // namespace cudavision::media
