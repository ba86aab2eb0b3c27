#pragma once

#include "common/frame.hpp"
#include "cuda/stream.hpp"

// Conversions between frames and images of packed colors. They do nothing for four-byte formats,
// which are used in place.
namespace cudavision::gpu {

void read_colors(Stream& stream, const Frame& frame, const ColorImage& colors);
void write_colors(Stream& stream, const ColorImage& colors, const Frame& frame);

}  // namespace cudavision::gpu
