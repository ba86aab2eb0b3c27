#pragma once

#include <array>
#include <cstdint>

#include "common/meanshift/arithmetic.hpp"

namespace cudavision::cpu {

// One level's source, with a plane for each channel. Vector loads read past a window's end, so the
// planes need kPlanePadding elements after their last row.
using ChannelPlanes = std::array<Image<uint16_t>, 3>;
constexpr int kPlanePadding = 32;

meanshift::Mode iterate_to_convergence(const ChannelPlanes& source,
                                       const meanshift::PyramidLevel& level, meanshift::Mode start);

}  // namespace cudavision::cpu
