#pragma once

#include <gst/video/video.h>

#include "media/images/bitmap.hpp"

namespace cudavision::media {

// Returns a profile with these primaries and sRGB's transfer function. It is empty for primaries
// that viewers take for sRGB's.
std::vector<uint8_t> make_icc_profile(GstVideoColorPrimaries primaries);

// Removes a profile's padding, or all of it unless it is whole and for the bitmap's color model.
void sanitize_profile(Bitmap& bitmap);

// Converts RGB in place from its profile, which is removed.
void convert_to_srgb(Bitmap& bitmap);

// Converts four 8-bit channels of CMYK, in which 255 is no ink if `is_inverted`.
Bitmap convert_cmyk_to_srgb(const Bitmap& cmyk, bool is_inverted);

}  // namespace cudavision::media
