#pragma once

#include <array>
#include <span>
#include <tuple>
#include <vector>

#include "common/warp/map.hpp"

namespace cudavision::warp {

// The memory layout of the samples that are warped together. A pixel is passed as one word, with
// the first channel in its low bits.
template <int Channels, int Step, int ChannelStep, int Bytes>
struct SampleLayout {
  static constexpr int kChannels = Channels;
  static constexpr int kStep = Step;                // bytes from one pixel to the next
  static constexpr int kChannelStep = ChannelStep;  // bytes from one channel to the next
  static constexpr int kBytes = Bytes;              // of one sample
  static constexpr int kFirstOffset =
      ChannelStep - Bytes;  // YUY2's chroma starts a byte into its word

  static constexpr int get_channel(uint32_t pixel, int index) {
    return static_cast<int>(pixel >> 8 * Bytes * index & ((1U << 8 * Bytes) - 1));
  }
};

template <Layout L>
using FirstPlaneLayout = SampleLayout<is_rgb(L) ? get_pixel_step(L) : 1, get_pixel_step(L),
                                      get_sample_bytes(L), get_sample_bytes(L)>;

template <Layout L>
using ChromaLayout =
    SampleLayout<get_chroma_step(L) == get_sample_bytes(L) ? 1 : 2, get_chroma_step(L),
                 L == Layout::kYUY2 ? 2 : get_sample_bytes(L), get_sample_bytes(L)>;

constexpr int get_job_count(Layout layout) {
  return layout == Layout::kYUY2 ? 2 : get_plane_count(layout);
}

// The frame's outer edges along one axis of a plane.
struct AxisBounds {
  float first, last;
  float min_ramp;  // half a pixel of the frame

  HOST_DEVICE float compute_distance_outside(float position) const {
    return max(first - position, position - last);
  }

  // Returns the input's coverage of an output pixel that spans `extent` of the plane. It is 1
  // inside the edges, and falls to 0 over half an input or output pixel, whichever is larger.
  HOST_DEVICE float coverage(float position, float extent) const {
    const float ramp = max(min_ramp, min(min_ramp * extent, last - first));
    return clamp(1 - compute_distance_outside(position) * fast_reciprocal(ramp), 0.0F, 1.0F);
  }
};

// The warp of one SampleLayout of one field, in that plane's coordinates.
struct PlaneJob {
  Plane in, out;
  Size in_size, out_size;
  Homography map;  // output to input or, with a lens, to normalized camera coordinates
  Optics optics;
  LensMap lens;
  AxisBounds horizontal, vertical;
  uint32_t border;
  bool replicate;
  bool is_alpha_weighted;
  bool may_minify;         // whether any pixel may need box filtering
  bool has_integer_steps;  // along both axes
  Size probe_spacing;      // in output pixels, for may_minify_within()
  int depth, shift;        // as in Format

  HOST_DEVICE LocalMap get_local_map(int x, int y) const {
    return {map, optics == Optics::kNone ? in_size : Size{}, x, y};
  }
};

// Whether any pixel of the block at `local` may need box filtering. A grid of `threads` can divide
// the probes.
template <Optics kOptics>
HOST_DEVICE bool may_minify_within(const PlaneJob& job, const LocalMap& local, Size block,
                                   Size threads = {1, 1}, Point<int> thread = {0, 0}) {
  if (!job.may_minify) return false;
  const Projection<kOptics> projection{local, job.lens};
  const auto [horizontal, vertical] = job.probe_spacing;
  for (int y = thread.y * vertical; y < block.height + vertical; y += threads.height * vertical) {
    for (int x = thread.x * horizontal; x < block.width + horizontal;
         x += threads.width * horizontal) {
      if (projection.may_minify(static_cast<float>(min(x, block.width)),
                                static_cast<float>(min(y, block.height))))
        return true;
    }
  }
  return false;
}

// The first get_job_count() entries are used: the first plane, then chroma.
using FieldJobs = std::array<PlaneJob, 3>;

// Caches the jobs while only the frames' addresses change.
class JobPlanner {
 public:
  // Returns the jobs of each field, or of the one progressive frame.
  std::span<const FieldJobs> plan_jobs(const Frame& in, const Frame& out, const WarpParams& params);

 private:
  std::tuple<WarpParams, Format, Colorimetry, Size, Size> cache_key_{};
  std::vector<FieldJobs> fields_;
};

// Calls `body.operator()<L, kTaps>()`, where kTaps is the number of pixels read along each axis.
template <class Body>
void dispatch_variant(Layout layout, Interpolation interpolation, Body&& body) {
  dispatch_layout(layout, [&]<Layout L>() {
    switch (interpolation) {
      case Interpolation::kNearest: return body.template operator()<L, 1>();
      case Interpolation::kLinear: return body.template operator()<L, 2>();
      case Interpolation::kCubic: return body.template operator()<L, 4>();
    }
  });
}

// Calls `body.operator()<kOptics>()`.
template <class Body>
HOST_DEVICE void dispatch_optics(Optics optics, Body&& body) {
  switch (optics) {
    case Optics::kNone: return body.template operator()<Optics::kNone>();
    case Optics::kPinhole: return body.template operator()<Optics::kPinhole>();
    case Optics::kFisheye: return body.template operator()<Optics::kFisheye>();
  }
}

}  // namespace cudavision::warp
