#pragma once

#include <memory>

#include "common/draw/draw.hpp"
#include "common/holefill/holefill.hpp"
#include "common/hsvhist/hsvhist.hpp"
#include "common/meanshift/meanshift.hpp"
#include "common/motion/model.hpp"
#include "common/tilestats/tilestats.hpp"
#include "common/warp/warp.hpp"

namespace cudavision::cpu {

// Creates an algorithm that takes host frames and runs synchronously.
template <class Interface>
std::unique_ptr<Interface> make() = delete;

template <>
std::unique_ptr<MeanShift> make();
template <>
std::unique_ptr<HsvHistogram> make();
template <>
std::unique_ptr<HoleFill> make();
template <>
std::unique_ptr<TileStats> make();
template <>
std::unique_ptr<Warp> make();
template <>
std::unique_ptr<motion::Model> make();
template <>
std::unique_ptr<OverlayRenderer> make();

}  // namespace cudavision::cpu
