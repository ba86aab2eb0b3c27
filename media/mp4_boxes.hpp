#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace cudavision::media {

// Zeroes the movie duration in an untrusted `moov` box, if the movie has audio shorter than a fifth
// of it, or no longer video.
void hide_duration_if_needed(std::span<uint8_t> moov_box);

// If the first video track's last edit ends before its media does, this extends that edit. Returns
// the time in seconds at which the track ended.
std::optional<double> extend_trimmed_video(std::span<uint8_t> moov_box);

}  // namespace cudavision::media
