#include <nppi.h>

#include "common/text.hpp"
#include "common/warp/geometry.hpp"
#include "tests/bench/peers.hpp"

namespace cudavision::bench {
namespace {

void check_npp(NppStatus status) {
  if (status < NPP_SUCCESS) {
    throw std::runtime_error(format_text("NPP error {}", static_cast<int>(status)));
  }
}

NppStreamContext make_npp_context(gpu::Stream& stream) {
  cudaDeviceProp gpu{};
  gpu::check(cudaGetDeviceProperties(&gpu, 0), "querying the GPU");
  return {stream.handle(),
          0,
          gpu.multiProcessorCount,
          gpu.maxThreadsPerMultiProcessor,
          gpu.maxThreadsPerBlock,
          gpu.sharedMemPerBlock,
          gpu.major,
          gpu.minor};
}

FrameCall warp_perspective(const Case& bench_case, int interpolation,
                           const NppStreamContext& context) {
  const Size size = bench_case.size;
  const cv::Matx33d forward =
      cv::Matx33d(
          warp::Geometry{kWarpQuad, "", ""}.solve(size, size).output_to_input.entries.data())
          .inv();
  auto function = nppiWarpPerspective_8u_C4R_Ctx;
  if (bench_case.format == kRGB) function = nppiWarpPerspective_8u_C3R_Ctx;
  if (bench_case.format == kGRAY8) function = nppiWarpPerspective_8u_C1R_Ctx;
  return [=](const Frame& in, const Frame& out) {
    const NppiRect whole{0, 0, size.width, size.height};
    check_npp(function(in.planes[0].data, {size.width, size.height}, in.planes[0].stride, whole,
                       out.planes[0].data, out.planes[0].stride, whole,
                       reinterpret_cast<const double (*)[3]>(forward.val), interpolation, context));
  };
}

}  // namespace

std::optional<Peer> find_npp_peer(const Case& bench_case, gpu::Stream& stream) {
  const std::string& job = bench_case.job->name;
  if (bench_case.format != kRGBA && bench_case.format != kRGB && bench_case.format != kGRAY8)
    return {};
  if (job == "warp") {
    return Peer{
        "NPP", {warp_perspective(bench_case, NPPI_INTER_LINEAR, make_npp_context(stream))}, 1.5};
  }
  if (job == "warp-nearest") {
    return Peer{
        "NPP", {warp_perspective(bench_case, NPPI_INTER_NN, make_npp_context(stream))}, 1.5};
  }
  if (job == "warp-cubic") {
    return Peer{
        "NPP", {warp_perspective(bench_case, NPPI_INTER_CUBIC, make_npp_context(stream))}, 1.5};
  }
  return {};
}

}  // namespace cudavision::bench
