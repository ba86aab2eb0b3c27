#pragma once

#include <gst/gst.h>

#include <optional>
#include <string>

#include "media/input.hpp"

// Each line has the field `input`, unless that is "".
namespace cudavision::media {

// The time in seconds, then the element's own fields, as in "1.500 motion=true, blob-count=1". The
// message must have a stream-time.
std::string format_text_line(GstMessage* message, const std::string& input);

// `is_live` adds the frame's wall-time.
std::string format_json_line(GstMessage* message, const std::string& input,
                             const FramePosition& frame, bool is_live);

// As in {"status":"offline","wall-time":"2027-01-10T09:30:00.000Z"}, with the current time.
std::string format_status_line(LiveStatus status, const std::string& input);

}  // namespace cudavision::media
