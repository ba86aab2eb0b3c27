#pragma once

#include "common/gst_ptr.hpp"
#include "tests/support/frames.hpp"

// Conversions between test frames and GStreamer types. Caps are BT.709, a Frame's default.
namespace cudavision::test {

Ptr<GstCaps> make_caps(const Frame& frame);

// Adds a video meta if `padding` widens the rows.
Ptr<GstBuffer> make_buffer(const Frame& frame, int padding = 0);

HostFrame copy_to_host_frame(GstBuffer* buffer, const GstCaps* caps);
HostFrame copy_to_host_frame(GstSample* sample);

// Returns the first frame of a file as RGBA, or an empty matrix if it cannot be decoded.
cv::Mat load_image(const std::string& path);

}  // namespace cudavision::test
