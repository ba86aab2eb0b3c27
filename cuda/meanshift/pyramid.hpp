#pragma once

#include "common/meanshift/arithmetic.hpp"
#include "cuda/stream.hpp"

namespace cudavision::gpu {

// Equals cv::pyrDown.
void pyr_down(Stream& stream, const ColorImage& fine, const ColorImage& coarse);

// Equals cv::pyrUp of a filtered level. A nonzero high byte marks a fine pixel to filter again.
void pyr_up(Stream& stream, const meanshift::PyramidLevel& coarse_level, const ColorImage& coarse,
            const ColorImage& fine);

}  // namespace cudavision::gpu
