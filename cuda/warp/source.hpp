#pragma once

#include <cuda_runtime_api.h>

#include "common/warp/plane_job.hpp"

namespace cudavision::gpu {

template <class S, int kTaps>
constexpr bool kUsesTexture = kTaps == 2 && S::kStep != 3 && S::kBytes == 1;

// A job with its input bound as a texture, if it uses one.
struct WarpSource {
  warp::PlaneJob job;
  cudaTextureObject_t texture;
  float first_column_center;  // the texture coordinate of the plane's first column
};

// The first get_job_count() entries are used.
using WarpSources = std::array<WarpSource, 3>;

class Stream;

// Enqueues a warp with no lens and no minification.
void launch_direct_warp(Stream& stream, Layout layout, Interpolation interpolation,
                        const WarpSources& sources);

// Enqueues any warp.
void launch_general_warp(Stream& stream, Layout layout, Interpolation interpolation,
                         const WarpSources& sources);

}  // namespace cudavision::gpu
