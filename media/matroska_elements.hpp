#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace cudavision::media {

// Returns the image-orientation tag for the first projection in the untrusted start of a Matroska
// file, or "" if it is upright or not a quarter turn.
std::string read_matroska_orientation(std::span<const uint8_t> start);

}  // namespace cudavision::media
