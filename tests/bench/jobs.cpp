#include "tests/bench/jobs.hpp"

#include <map>
#include <opencv2/imgproc.hpp>

#include "common/motion/detector.hpp"
#include "common/text.hpp"
#include "common/warp/geometry.hpp"
#include "cuda/algorithms.hpp"
#include "tests/support/motion_detector.hpp"
#include "tools/demo/road_scene.hpp"

namespace cudavision::bench {
namespace {

using Prepare = decltype(Job::prepare);

constexpr Size k1080p{1920, 1080};
constexpr Size k4K{3840, 2160};

Prepare prepare_mean_shift(const MeanShiftParams& params) {
  return [=](gpu::Stream* stream, Size) {
    const std::shared_ptr algorithm = make_algorithm<MeanShift>(stream);
    return Work{[=](const Frame& in, const Frame& out) { algorithm->run(in, out, params); }};
  };
}

Prepare prepare_histogram(const HistogramParams& params) {
  return [=](gpu::Stream* stream, Size) {
    const std::shared_ptr algorithm = make_algorithm<HsvHistogram>(stream);
    return Work{[=](const Frame& in, const Frame&) { algorithm->run(in, params); },
                [=] {
                  const std::span counts = algorithm->get_result().counts;
                  return std::vector<double>(counts.begin(), counts.end());
                }};
  };
}

Prepare prepare_tiles(const TileParams& params) {
  return [=](gpu::Stream* stream, Size) {
    const std::shared_ptr algorithm = make_algorithm<TileStats>(stream);
    return Work{[=](const Frame& in, const Frame&) { algorithm->run(in, params); },
                [=] {
                  std::vector<double> numbers;
                  for (const TileTotals& tile : algorithm->get_result()) {
                    numbers.insert(numbers.end(), {static_cast<double>(tile.sum()),
                                                   1.0 * tile.min(), 1.0 * tile.max()});
                  }
                  return numbers;
                }};
  };
}

Prepare prepare_hole_fill(const HoleFillParams& params, bool needs_result) {
  return [=](gpu::Stream* stream, Size) {
    const std::shared_ptr algorithm = make_algorithm<HoleFill>(stream);
    return Work{
        [=](const Frame& in, const Frame& out) { algorithm->run(in, out, params, needs_result); },
        [=] {
          std::vector<double> numbers;
          for (const Blob& blob :
               needs_result ? algorithm->get_result().blobs : std::vector<Blob>()) {
            numbers.insert(numbers.end(), {1.0 * blob.area, blob.centroid_x, blob.centroid_y});
          }
          return numbers;
        }};
  };
}

Job make_warp_job(const std::string& name, const warp::Geometry& geometry,
                  Interpolation interpolation, bool varies_format, int downscale_factor = 1) {
  const char* mode = std::array{"nearest", "linear", "cubic"}[static_cast<int>(interpolation)];
  // The back ends may break a tie between nearest pixels differently.
  return {
      name,
      downscale_factor > 1 ? ""
                           : format_text(R"(cudawarp src-quad="{}" dst-quad="{}" interpolation={})",
                                         geometry.src_quad, geometry.dst_quad, mode),
      kRGBA,
      varies_format,
      {},
      interpolation == Interpolation::kNearest ? -1 : 1,
      [=](gpu::Stream* stream, Size size) {
        const std::shared_ptr algorithm = make_algorithm<Warp>(stream);
        const WarpParams params{
            geometry.solve(size, {size.width / downscale_factor, size.height / downscale_factor}),
            interpolation};
        return Work{[=](const Frame& in, const Frame& out) { algorithm->run(in, out, params); }};
      },
      downscale_factor};
}

Prepare prepare_undistort(warp::LensModel model) {
  return [=](gpu::Stream* stream, Size size) {
    const double focal = kFocalLength * size.width;
    warp::Geometry geometry{.camera_matrix = format_text("{0} 0 {1} 0 {0} {2} 0 0 1", focal,
                                                         size.width / 2, size.height / 2),
                            .lens_model = model};
    for (const double k : std::span(kDistortion).first(model == warp::LensModel::kFisheye ? 4 : 5))
      geometry.distortion += format_text("{} ", k);
    const std::shared_ptr algorithm = make_algorithm<Warp>(stream);
    const WarpParams params{geometry.solve(size, size)};
    return Work{[=](const Frame& in, const Frame& out) { algorithm->run(in, out, params); }};
  };
}

// The most expensive default overlay: a tint over every pixel of a copy.
Work prepare_tile_overlay(gpu::Stream* stream, Size size) {
  const std::shared_ptr renderer = make_algorithm<OverlayRenderer>(stream);
  const auto draw_list = std::make_shared<std::optional<DrawList>>();
  return {[=](const Frame& in, const Frame& out) {
    if (!*draw_list) {
      draw_list->emplace(out);
      const TileGrid grid({}, size);
      for (int i = 0; i < grid.count(); ++i) {
        (*draw_list)
            ->fill(grid.get_tile(i % grid.x.count(), i / grid.x.count()),
                   (*draw_list)->make_color({i % 256, 90, 0}, 96));
      }
    }
    renderer->run(in, out, **draw_list);
  }};
}

// The background is learned with sixteen boxes on it, so that every frame has sixteen blobs.
Work prepare_motion(gpu::Stream* stream, Size size) {
  const auto detector = std::make_shared<OwningDetector>(stream);
  const std::shared_ptr renderer = make_algorithm<OverlayRenderer>(stream);
  const motion::Params params{.absorb_time = UINT64_MAX};
  return {[=, now = uint64_t{0}](const Frame& in, const Frame& out) mutable {
            if (now == 0) {
              DrawList boxes(out);
              for (int i = 0; i < 16; ++i) {
                boxes.fill({(i % 4 * 5 + 1) * size.width / 20, (i / 4 * 5 + 1) * size.height / 20,
                            size.width / 20, size.height / 8},
                           boxes.make_color({250, 0, 250}));
              }
              renderer->run(in, out, boxes);
              for (; now < kSecond; now += kSecond / 4) (*detector)->run(out, params, now);
            }
            (*detector)->run(in, params, now += kSecond / 30);
          },
          [=] {
            const motion::Result result = (*detector)->get_result();
            return std::vector<double>{result.moving_fraction, 1.0 * result.blob_count};
          }};
}

const std::vector<Job>& get_jobs() {
  using enum Interpolation;
  const std::vector<std::string> images{"flat", "noise"};
  const std::vector<std::string> masks{"flat", "noise", "spiral", "checkerboard"};
  const std::string specks = format_text("cudaholefill max-speck-area={}", kSpeckArea);
  static const std::vector<Job> all{
      {"meanshift", "cudameanshift", kRGBA, true, images, 0, prepare_mean_shift({})},
      {"meanshift-5-20",
       "cudameanshift spatial-radius=5",
       kRGBA,
       false,
       {},
       0,
       prepare_mean_shift({5, 20})},
      {"meanshift-20-40",
       "cudameanshift spatial-radius=20 color-radius=40",
       kRGBA,
       false,
       {},
       0,
       prepare_mean_shift({20, 40})},
      {"meanshift-pyramid",
       "cudameanshift pyramid-levels=1",
       kRGBA,
       false,
       {},
       0,
       prepare_mean_shift({10, 20, 1})},
      {"segment", "cudameanshift mode=segment", kRGBA, false, images, 0,
       prepare_mean_shift({.mode = MeanShiftMode::kSegment})},
      {"hsvhist", "cudahsvhist packed=true", kRGBA, true, images, 0, prepare_histogram({})},
      {"hsvhist-180x256",
       "cudahsvhist packed=true hue-bins=180 saturation-bins=256",
       kRGBA,
       false,
       {},
       0,
       prepare_histogram({180, 256})},
      {"specks", specks + " max-hole-area=0 post-messages=false", kGRAY8, true, masks, 0,
       prepare_hole_fill({.max_hole_area = 0, .max_speck_area = kSpeckArea}, false)},
      {"holes-specks-blobs", specks, kGRAY8, true, masks, 0,
       prepare_hole_fill({.max_speck_area = kSpeckArea}, true)},
      {"blobs-4", "cudaholefill max-hole-area=0 connectivity=4", kGRAY8, false, masks, 0,
       prepare_hole_fill({.max_hole_area = 0, .connectivity = 4}, true)},
      {"hue-blobs",
       specks + " channel=hue hue=210",
       kRGBA,
       true,
       {},
       0,
       prepare_hole_fill({.channel = MaskChannel::kHue, .max_speck_area = kSpeckArea, .hue = 210},
                         true)},
      {"motion", "cudamotion", kRGBA, true, {}, 0, prepare_motion},
      {"tiles", "cudatilestats packed=true", kGRAY8, true, images, 0, prepare_tiles({})},
      {"tiles-8x8",
       "cudatilestats packed=true tile-width=8 tile-height=8",
       kGRAY8,
       false,
       {},
       0,
       prepare_tiles({8, 8})},
      {"tiles-130x70",
       "cudatilestats packed=true tile-width=130 tile-height=70",
       kGRAY8,
       false,
       {},
       0,
       prepare_tiles({130, 70})},
      {"tiles-whole",
       "cudatilestats packed=true columns=1 rows=1",
       kGRAY8,
       false,
       {},
       0,
       prepare_tiles({.columns = 1, .rows = 1})},
      {"tiles-difference",
       "cudatilestats packed=true source=difference",
       kGRAY8,
       false,
       {},
       0,
       prepare_tiles({.source = TileSource::kDifference})},
      {"tiles-detail",
       "cudatilestats packed=true source=detail",
       kGRAY8,
       false,
       {},
       0,
       prepare_tiles({.source = TileSource::kDetail})},
      make_warp_job("warp", {kWarpQuad, "", ""}, kLinear, true),
      make_warp_job("warp-nearest", {kWarpQuad, "", ""}, kNearest, true),
      make_warp_job("warp-cubic", {kWarpQuad, "", ""}, kCubic, true),
      make_warp_job("warp-turn",
                    {"21.875%,100% 21.875%,0% 78.125%,0% 78.125%,100%",
                     "21.875%,0% 78.125%,0% 78.125%,100% 21.875%,100%"},
                    kLinear, false),
      make_warp_job("warp-shrink", {"", "0%,0% 25%,0% 25%,25% 0%,25%", ""}, kLinear, false),
      make_warp_job("warp-half", {kWarpQuad}, kLinear, true, 2),
      make_warp_job("warp-quarter", {kWarpQuad}, kLinear, false, 4),
      make_warp_job("warp-twentieth", {kWarpQuad}, kLinear, false, 20),
      make_warp_job("warp-cubic-half", {kWarpQuad}, kCubic, false, 2),
      {"warp-lens", "", kRGBA, true, {}, 1, prepare_undistort(warp::LensModel::kPinhole)},
      {"warp-fisheye", "", kRGBA, false, {}, 1, prepare_undistort(warp::LensModel::kFisheye)},
      {"display", "", kRGBA, true, {}, 0, prepare_tile_overlay},
  };
  return all;
}

}  // namespace

std::string Case::name() const {
  return format_text("{} {} {}x{} {}", job->name, format.name, size.width, size.height, content);
}

std::vector<Case> list_cases(bool quick) {
  std::vector<Case> cases;
  for (const Job& job : get_jobs()) {
    const auto add = [&](Format format, std::initializer_list<Size> sizes,
                         const std::string& content = "photo") {
      for (const Size size : sizes) cases.push_back({&job, format, size, content});
    };
    if (quick) {
      if (job.varies_format) add(job.format, {k1080p});
      continue;
    }
    add(job.format, {k1080p, k4K});
    add(kNV12, {k1080p, k4K});
    add(job.format, {{854, 480}, {1365, 767}});
    // 8K would exceed kMaxTiles.
    if (job.name != "tiles-8x8") add(job.format, {{7680, 4320}});
    for (const std::string& content : job.contents) add(job.format, {k1080p, k4K}, content);
    for (const Format& format : kFormats) {
      if (!job.varies_format || format == job.format || format == kNV12) continue;
      add(format, {k1080p});
      if (format == kP010 || (job.name == "warp" && (format == kGRAY8 || format == kRGB))) {
        add(format, {k4K});
      }
    }
  }
  return cases;
}

double get_target(const Case& bench_case) {
  static const std::map<std::string, std::pair<double, double>> targets{
      {"meanshift RGBA photo", {371, 1200}},
      {"meanshift-5-20 RGBA photo", {200, 650}},
      {"meanshift-20-40 RGBA photo", {1150, 3500}},
      {"segment RGBA photo", {800, 3000}},
      {"hsvhist RGBA photo", {18, 30}},
      {"hsvhist NV12 photo", {18, 30}},
      {"motion NV12 photo", {70, 85}},
      {"specks GRAY8 photo", {17, 27}},
      {"specks GRAY8 noise", {56, 158}},
      {"holes-specks-blobs GRAY8 photo", {32, 52}},
      {"tiles GRAY8 photo", {4.5, 7}},
      {"tiles NV12 photo", {4.5, 7}},
      {"warp RGBA photo", {9.5, 27}},
      {"warp GRAY8 photo", {5.9, 16}},
      {"warp NV12 photo", {8, 24}},
      {"warp-cubic RGBA photo", {20, 70}},
      {"warp P010_10LE photo", {13, 40}},
      {"warp-half RGBA photo", {0, 24}},
      {"warp-quarter RGBA photo", {0, 24}},
      {"warp-lens RGBA photo", {12, 36}},
      {"display RGBA photo", {30, 0}},
  };
  const auto found = targets.find(
      format_text("{} {} {}", bench_case.job->name, bench_case.format.name, bench_case.content));
  if (found == targets.end()) return 0;
  if (bench_case.size == k1080p) return found->second.first;
  return bench_case.size == k4K ? found->second.second : 0;
}

test::HostFrame make_input(const Case& bench_case, const cv::Mat& photo) {
  const cv::Size size(bench_case.size.width, bench_case.size.height);
  if (bench_case.content == "flat") return {bench_case.format, cv::Mat3b(size, {200, 150, 90})};
  if (bench_case.content == "spiral")
    return {bench_case.format, test::make_spiral_mask(bench_case.size)};
  if (bench_case.content == "checkerboard")
    return {bench_case.format, test::make_checkerboard_mask(bench_case.size)};
  if (bench_case.content == "noise" && bench_case.format == kGRAY8) {
    return {bench_case.format, test::make_noise_mask(bench_case.size, 0.5, 1)};
  }
  // Opaque, since the peers would count transparent pixels.
  if (bench_case.content == "noise")
    return {bench_case.format,
            test::make_noise_image(bench_case.size, 1) | cv::Scalar(0, 0, 0, 255)};
  static const cv::Mat source = photo.empty() ? RoadScene({1280, 720}).render(30) : photo;
  cv::Mat resized;
  cv::resize(source, resized, size, 0, 0, cv::INTER_CUBIC);
  return {bench_case.format, resized};
}

}  // namespace cudavision::bench
