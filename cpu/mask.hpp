#pragma once

#include "common/holefill/arithmetic.hpp"

// Conversions between frames of any format and masks, which are GRAY8 frames of 0 and 255.
namespace cudavision::cpu {

// Writes a byte of `mask` for each pixel of row `y`. `colors` is scratch memory for one row.
void select_hues(const Frame& frame, int y, holefill::HueRange hue_range, uint32_t* colors,
                 uint8_t* mask);

// Fills `out` with the mask, upscaled by `factor`.
void render_mask(const Frame& mask, int factor, const Frame& out);

// Copies a frame with alpha, and makes it transparent where the mask is 0.
void apply_alpha_mask(const Frame& mask, const Frame& in, const Frame& out);

}  // namespace cudavision::cpu
