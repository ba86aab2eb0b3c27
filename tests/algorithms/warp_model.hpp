#pragma once

#include "common/warp/warp.hpp"
#include "tests/support/frames.hpp"

namespace cudavision::test {

// Fails the test unless every `row_step`th row of `out` matches a float64 model of the documented
// warp of `in`. `tolerance` is in 8-bit units, or in 10-bit units for a high-bit-depth format.
void check_warp(const HostFrame& in, const HostFrame& out, const WarpParams& params,
                double tolerance, int row_step = 1);

}  // namespace cudavision::test
