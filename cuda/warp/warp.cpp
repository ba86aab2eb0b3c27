#include "cuda/algorithms.hpp"
#include "cuda/warp/source.hpp"
#include "cuda/warp/textures.hpp"

namespace cudavision::gpu {
namespace {

using namespace warp;

class GpuWarp final : public Warp {
 public:
  explicit GpuWarp(Stream& stream) : stream_(stream), textures_(stream) {}

  void run(const Frame& in, const Frame& out, const WarpParams& params) override {
    textures_.trim();
    for (const FieldJobs& jobs : planner_.plan_jobs(in, out, params)) {
      WarpSources sources{};
      dispatch_variant(in.format.layout, params.interpolation, [&]<Layout L, int kTaps>() {
        sources[0] = bind_texture<FirstPlaneLayout<L>, kTaps>(jobs[0]);
        for (int i = 1; i < get_job_count(L); ++i)
          sources[i] = bind_texture<ChromaLayout<L>, kTaps>(jobs[i]);
      });
      const bool is_direct = !params.map.lens && !jobs[0].may_minify && !jobs[1].may_minify;
      (is_direct ? launch_direct_warp : launch_general_warp)(stream_, in.format.layout,
                                                             params.interpolation, sources);
    }
  }

 private:
  template <class S, int kTaps>
  WarpSource bind_texture(const PlaneJob& job) {
    if constexpr (!kUsesTexture<S, kTaps>) return {job};
    // The second field starts one row in, which may not meet the texture alignment.
    constexpr uintptr_t kAlignment = 512;
    const auto misalignment =
        static_cast<int>(reinterpret_cast<uintptr_t>(job.in.data) % kAlignment);
    const int columns = misalignment / S::kStep;
    return {job,
            textures_.get({job.in.data - misalignment, job.in.stride},
                          {columns + job.in_size.width, job.in_size.height}, S::kStep),
            static_cast<float>(columns) + 0.5F};
  }

  Stream& stream_;
  JobPlanner planner_;
  TextureCache textures_;
};

}  // namespace

template <>
std::unique_ptr<Warp> make(Stream& stream) {
  return std::make_unique<GpuWarp>(stream);
}

}  // namespace cudavision::gpu
