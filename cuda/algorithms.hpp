#pragma once

#include <cstdlib>
#include <memory>

#include "common/draw/draw.hpp"
#include "common/holefill/holefill.hpp"
#include "common/hsvhist/hsvhist.hpp"
#include "common/meanshift/meanshift.hpp"
#include "common/motion/model.hpp"
#include "common/tilestats/tilestats.hpp"
#include "common/warp/warp.hpp"

namespace cudavision::gpu {

class Stream;

#if HAVE_CUDA_KERNELS

// Creates an algorithm that takes device frames for which is_aligned() holds, and enqueues its work
// on `stream`. The stream must outlive it.
template <class Interface>
std::unique_ptr<Interface> make(Stream& stream) = delete;

template <>
std::unique_ptr<MeanShift> make(Stream& stream);
template <>
std::unique_ptr<HsvHistogram> make(Stream& stream);
template <>
std::unique_ptr<HoleFill> make(Stream& stream);
template <>
std::unique_ptr<TileStats> make(Stream& stream);
template <>
std::unique_ptr<Warp> make(Stream& stream);
template <>
std::unique_ptr<motion::Model> make(Stream& stream);
template <>
std::unique_ptr<OverlayRenderer> make(Stream& stream);

#else

template <class Interface>
std::unique_ptr<Interface> make(Stream&) {
  std::abort();  // no Stream exists without kernels
}

#endif

}  // namespace cudavision::gpu
