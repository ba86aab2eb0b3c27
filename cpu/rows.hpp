#pragma once

#include <cstdint>

#include "common/frame.hpp"

// Conversions between host frames of any format and rows of packed colors or luma.
namespace cudavision::cpu {

// Writes row `y` as packed colors. The high byte is the pixel's fourth byte, or 0.
void read_colors(const Frame& frame, int y, uint32_t* colors);

// Converts a whole image of packed colors into `frame`.
void write_colors(const ColorImage& colors, const Frame& frame);

// Returns the 8-bit luma of row `y`: the frame's own row if it is contiguous bytes, else `buffer`.
const uint8_t* read_luma(const Frame& frame, int y, uint8_t* buffer);
// Like read_luma(), but always fills `buffer`.
void copy_luma(const Frame& frame, int y, uint8_t* buffer);

}  // namespace cudavision::cpu
