#pragma once

#include "cuda/stream.hpp"
#include "tests/bench/work.hpp"

// Separate from peers.hpp, so that nvcc does not parse OpenCV's headers.
namespace cudavision::bench {

// 25x25 bins of an RGBA frame with unpadded rows. The conversion is fused in, with our tables.
Work make_cub_histogram(gpu::Stream& stream);

// 40x40 tiles of a GRAY8 frame whose sides are multiples of 40.
Work make_cub_tiles(gpu::Stream& stream);

}  // namespace cudavision::bench
