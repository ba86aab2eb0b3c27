#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cudavision::media {

// Parses a basic CSS color name, "#rgb", "#rrggbb" or "#rrggbbaa", to 0xAARRGGBB.
std::optional<uint32_t> parse_color(const std::string& text);

}  // namespace cudavision::media
