#pragma once

#include "common/holefill/arithmetic.hpp"
#include "cuda/stream.hpp"

// Conversions between frames of any format and masks, which are GRAY8 frames of 0 and 255.
namespace cudavision::gpu {

void select_hues(Stream& stream, const Frame& frame, const holefill::HueRange& hue_range,
                 const Frame& mask);

// Fills `out` with the mask, upscaled by `factor`.
void render_mask(Stream& stream, const Frame& mask, int factor, const Frame& out);

// Copies a frame with alpha, and makes it transparent where the mask is 0.
void apply_alpha_mask(Stream& stream, const Frame& mask, const Frame& in, const Frame& out);

}  // namespace cudavision::gpu
