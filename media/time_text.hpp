#pragma once

#include <gst/gst.h>

#include <optional>
#include <string>

namespace cudavision::media {

// Parses "90", "1.5", "1,5", "2s", "500ms", "5min", "2h", "1:30" or "1:02:03.5". A bare number is
// in seconds. Returns nothing for other text, and for more than 10^9 seconds.
std::optional<GstClockTime> parse_time(std::string text);

}  // namespace cudavision::media
