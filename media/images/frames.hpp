#pragma once

#include "common/gst_ptr.hpp"
#include "media/images/codecs.hpp"

// Conversions between still images and video frames.
namespace cudavision::media {

// Returns a frame in a format of the plugin's: GRAY8, GRAY16_LE, RGB, RGBA or Y444_16LE. The last
// has no alpha, so 16 bits with transparency become RGBA.
Ptr<GstSample> convert_page_to_frame(const Page& page, int frame_rate);

// What a frame keeps of the page that it came from, in a meta.
struct PageProperties {
  std::vector<uint8_t> icc_profile;
  int depth = 0;
};

// Returns the defaults for a frame of a video.
PageProperties get_page_properties(GstBuffer* frame);

// Returns a frame of any format with square pixels, in 8 or 16 bits. It may share the buffer's
// memory.
Bitmap convert_frame_to_bitmap(GstBuffer* buffer, const GstVideoInfo& info, int depth);

}  // namespace cudavision::media
