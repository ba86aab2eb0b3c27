#include <gst/gst.h>

#include <iostream>
#include <regex>

#include "common/gst_ptr.hpp"
#include "common/text.hpp"
#include "cuda/transfer.hpp"
#include "tests/bench/cameras.hpp"
#include "tests/bench/files.hpp"
#include "tests/bench/peers.hpp"
#include "tests/bench/peers_cub.hpp"
#include "tests/bench/pipelines.hpp"
#include "tests/bench/table.hpp"
#include "tests/bench/tracker.hpp"
#include "tests/support/buffers.hpp"

namespace cudavision::bench {
namespace {

using test::HostFrame;

struct Options {
  gboolean quick = FALSE, json = FALSE, kernels = FALSE;
  gchar* image_path = nullptr;
  gchar* only = nullptr;
};

void check_frame(const Case& bench_case, const HostFrame& frame, const HostFrame& expected) {
  const int tolerance = bench_case.job->tolerance;
  const bool matches = tolerance >= 0
                           ? test::max_difference(frame, expected) <= tolerance
                           : cv::mean(frame.plane(0) != expected.plane(0))[0] < 255 * 0.02;
  if (!matches) throw std::runtime_error(bench_case.name() + ": the back ends' frames differ");
}

size_t get_pooled_gpu_memory() {
  cudaMemPool_t pool = nullptr;
  uint64_t bytes = 0;
  gpu::check(cudaDeviceGetDefaultMemPool(&pool, 0), "measuring memory");
  gpu::check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes),
             "measuring memory");
  return bytes;
}

void check_peer(const Case& bench_case, const Peer& peer, const HostFrame& frame,
                const HostFrame& expected, const std::vector<double>& expected_results) {
  const cv::Mat1b our_plane = expected.plane(0);
  const bool matches = peer.frame_tolerance < 0
                           ? peer.work.results() == expected_results
                           : cv::norm(frame.plane(0), our_plane, cv::NORM_L1) <=
                                 peer.frame_tolerance * static_cast<double>(our_plane.total());
  if (!matches)
    throw std::runtime_error(
        format_text("{}: the result of {} differs from ours", bench_case.name(), peer.name));
}

// Enough frames for about 40 ms.
int choose_frame_count(double microseconds) {
  return std::clamp(static_cast<int>(40e3 / microseconds), 5, 2000);
}

class Benchmark {
 public:
  explicit Benchmark(const Options& options)
      : options_(options), only_(options.only != nullptr ? options.only : "") {
    if (options.image_path != nullptr) photo_ = test::load_image(options.image_path);
    if (options.image_path != nullptr && photo_.empty()) {
      throw std::runtime_error(format_text("cannot read an image from {}", options.image_path));
    }
    int gpu_count = 0;
    if (!HAVE_CUDA_KERNELS || cudaGetDeviceCount(&gpu_count) != cudaSuccess || gpu_count == 0)
      return;
    stream_.emplace(cudaStreamPerThread, gpu::LaunchMode::kImmediate);
    ring_.emplace(*stream_);
  }

  void run() {
    Table table(options_.json != FALSE);
    const std::vector<Case> cases = list_cases(options_.quick != FALSE);
    for (const Case& bench_case : cases) {
      if (std::regex_search(bench_case.name(), only_)) table.print(measure(bench_case));
    }
    if (options_.kernels == FALSE) measure_pipelines(cases.front(), table);
    if (options_.kernels == FALSE && options_.quick == FALSE) measure_files(table);
    if (options_.kernels == FALSE) measure_tracker(table);
    if (options_.kernels == FALSE && (options_.quick == FALSE || options_.only != nullptr))
      measure_cameras(table);
  }

 private:
  Row measure(const Case& bench_case) {
    const HostFrame input = make_input(bench_case, photo_);
    const HostFrame expected(bench_case.format, bench_case.output_size());
    Row row{{"case", bench_case.name()}};
    if (stream_) ring_->fill(input.view(), expected.view());
    const Work on_cpu = bench_case.job->prepare(nullptr, bench_case.size);
    on_cpu.run(input.view(), expected.view());
    if (stream_) measure_kernels(bench_case, input, expected, on_cpu.results(), row);
    if (options_.kernels != FALSE) return row;
    if (stream_ && !bench_case.job->element.empty()) measure_element(bench_case, input, row);

    const double our_time = time_on_cpu([&] { on_cpu.run(input.view(), expected.view()); });
    row["cpu"] = our_time;
    if (const std::optional peer = find_opencv_peer(bench_case)) {
      const HostFrame output(bench_case.format, bench_case.output_size());
      const double peer_time = time_on_cpu([&] { peer->work.run(input.view(), output.view()); });
      check_peer(bench_case, *peer, output, expected, on_cpu.results());
      row["opencv"] = peer_time;
      row["opencv_x"] = peer_time / our_time;
    }
    return row;
  }

  void measure_kernels(const Case& bench_case, const HostFrame& input, const HostFrame& expected,
                       const std::vector<double>& expected_results, Row& row) {
    Work work = bench_case.job->prepare(&*stream_, bench_case.size);
    check_frame(bench_case, ring_->run_once(work.run), expected);
    if (work.results() != expected_results) {
      throw std::runtime_error(bench_case.name() + ": the back ends' results differ");
    }
    row["kernel"] = ring_->time(work.run, true);
    const double our_time = ring_->time(work.run);
    row["alone"] = our_time;
    if (get_target(bench_case) > 0) row["target"] = get_target(bench_case);
    const size_t used = get_pooled_gpu_memory();
    work = {};
    stream_->wait();
    row["gpu_b_px"] = static_cast<double>(used - get_pooled_gpu_memory()) / bench_case.size.area();

    const std::optional peer = options_.kernels != FALSE ? std::nullopt : find_gpu_peer(bench_case);
    if (!peer) return;
    ring_->fill(input.view(), HostFrame(bench_case.format, bench_case.output_size()).view());
    check_peer(bench_case, *peer, ring_->run_once(peer->work.run), expected, expected_results);
    const double peer_time = ring_->time(peer->work.run);
    row["peer"] = peer->name;
    row["peer_us"] = peer_time;
    row["peer_x"] = peer_time / our_time;
  }

  std::optional<Peer> find_gpu_peer(const Case& bench_case) {
#if HAVE_CUDA_KERNELS
    if (bench_case.job->name == "hsvhist" && bench_case.format == kRGBA &&
        bench_case.size.width % 128 == 0) {
      return Peer{"CUB", make_cub_histogram(*stream_)};
    }
    if (bench_case.job->name == "tiles" && bench_case.format == kGRAY8 &&
        bench_case.size.width % 40 == 0 && bench_case.size.height % 40 == 0) {
      return Peer{"CUB", make_cub_tiles(*stream_)};
    }
#endif
#ifdef HAVE_NPP
    return find_npp_peer(bench_case, *stream_);
#else
    return {};
#endif
  }

  static void measure_element(const Case& bench_case, const HostFrame& input, Row& row) {
    const PipelineRun expected =
        run_pipeline(bench_case.job->element + " backend=cpu", input.view(), Memory::kSystem, 0);
    const double kernel = std::get<double>(row["kernel"]);
    for (const Memory memory : {Memory::kCuda, Memory::kSystem}) {
      if (memory == Memory::kCuda && bench_case.format == kGRAY8) continue;
      const double estimate =
          kernel + (memory == Memory::kCuda ? 15 : bench_case.size.area() / 8e3);
      const PipelineRun run = run_pipeline(bench_case.job->element + " backend=cuda", input.view(),
                                           memory, choose_frame_count(estimate));
      check_frame(bench_case, run.last_frame, expected.last_frame);
      if (run.last_message != expected.last_message) {
        throw std::runtime_error(bench_case.name() + ": the back ends' messages differ");
      }
      row[memory == Memory::kCuda ? "on_cuda" : "on_system"] = run.microseconds;
    }
  }

  // Stock elements, and chains of ours.
  void measure_pipelines(Case bench_case, Table& table) {
    const auto time = [&](const std::string& label, Format format, const std::string& elements,
                          const std::string& column, int frames) {
      bench_case.format = format;
      const std::string name = format_text("{} {} 1920x1080", label, format.name);
      if (!std::regex_search(name, only_) || (column != "cpu" && !stream_)) return;
      const HostFrame input = make_input(bench_case, photo_);
      const Memory memory = column == "on_cuda" ? Memory::kCuda : Memory::kSystem;
      table.print({{"case", name},
                   {column, run_pipeline(elements, input.view(), memory, frames).microseconds}});
    };
    const std::string chain = format_text(
        "cudawarp src-quad=\"{}\" dst-quad=0%,0%,100%,0%,100%,100%,0%,100% ! cudameanshift ! "
        "cudahsvhist packed=true ! cudatilestats "
        "packed=true ! cudaholefill",
        kWarpQuad);
    time("chain", kNV12, chain, "on_cuda", 300);
    time("chain", kNV12, chain, "on_system", 200);
    time("stock-perspective", kRGBA, "perspective", "cpu", 20);
    if (options_.quick != FALSE) return;
    time("stock-videoanalyse", kI420, "videoanalyse", "cpu", 50);
    for (const Format& format : {kNV12, kRGBA}) {
      for (const std::string element : {"cudahsvhist", "cudatilestats", "cudaholefill"}) {
        time(element + "-display", format, element + " display=true post-messages=false", "on_cuda",
             2000);
      }
      time("hsvhist-unposted", format, "cudahsvhist events-only=true", "on_cuda", 2000);
      time("tiles-unposted", format, "cudatilestats events-only=true below=1", "on_cuda", 2000);
      time("stock-identity", format, "identity", "on_cuda", 2000);
      time("stock-upload-download", format,
           "cudaupload ! video/x-raw(memory:CUDAMemory) ! cudadownload", "on_system", 100);
    }
  }

  // A compressed file at default settings, with a reader on the bus.
  void measure_files(Table& table) {
    std::optional<CompressedClip> clip;
    const std::string five_elements = format_text(
        R"(cudawarp src-quad="{}" dst-quad=0%,0%,100%,0%,100%,100%,0%,100% ! cudameanshift ! cudahsvhist ! cudatilestats ! cudaholefill)",
        kWarpQuad);
    for (const auto& [label, elements] : std::vector<std::pair<std::string, std::string>>{
             {"decoding", "identity"},
             {"histogram-tiles", "cudahsvhist ! cudatilestats"},
             {"cuts-motion-tracks", kCameraChain},
             {"all-five", five_elements}}) {
      for (const int files : {1, 32}) {
        const std::string name = format_text("file-{} x{} H.264 1920x1080", label, files);
        if (!stream_ || !std::regex_search(name, only_)) continue;
        if (!clip)
          clip.emplace(
              make_input({nullptr, kRGBA, {2304, 1296}, "photo"}, photo_).plane(0).reshape(4));
        const FileRun run = clip->play(elements, files);
        table.print({{"case", name},
                     {"note", format_text("{:.0f} frames a second, {:.1f} cores busy",
                                          run.frames_per_second, run.cores_busy)}});
      }
    }
  }

  void measure_tracker(Table& table) {
    for (const int count : {10, 100, 1000, 10000}) {
      const std::string name = format_text("tracker x{} detections", count);
      if (!std::regex_search(name, only_)) continue;
      table.print({{"case", name}, {"cpu", time_tracker(count)}});
      if (count > 1000) continue;
      table.print({{"case", name + " from cudaholefill"},
                   {"cpu", time_tracker_element(count, Detector::kHoleFill)}});
      table.print({{"case", name + " from another element"},
                   {"cpu", time_tracker_element(count, Detector::kForeign)}});
    }
  }

  void measure_cameras(Table& table) {
    const std::string name = format_text("cameras x{} H.264 1920x1080", kCameras);
    if (!stream_ || !std::regex_search(name, only_)) return;
    const std::vector clip = encode_camera_clip(
        make_input({nullptr, kRGBA, {1920, 1080}, "photo"}, photo_).plane(0).reshape(4));
    const int seconds = options_.quick != FALSE ? 4 : 20;
    for (const std::string elements : {"identity", kCameraChain}) {
      const CameraRun run = run_cameras(clip, elements, seconds);
      table.print(
          {{"case", name + (elements == "identity" ? " decoding" : " counting")},
           {"cpu", run.cpu_per_frame},
           {"note",
            format_text("{:.2f}% late (at most {:.0f} ms), {:.2f}% ({:.0f} ms) while one restarts, "
                        "{:.0f} MB a camera, {} events",
                        100 * run.steady.late, run.steady.max_delay, 100 * run.beside_restarts.late,
                        run.beside_restarts.max_delay, run.bytes_per_camera / 1e6, run.events)}});
    }
  }

  Options options_;
  std::regex only_;
  cv::Mat photo_;
  std::optional<gpu::Stream> stream_;
  std::optional<FrameRing> ring_;
};

}  // namespace
}  // namespace cudavision::bench

int main(int argc, char** argv) try {
  cudavision::bench::Options options;
  const std::array<GOptionEntry, 6> entries{{
      {"quick", 0, 0, G_OPTION_ARG_NONE, &options.quick, "Only the main jobs, at 1080p", nullptr},
      {"json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print JSON", nullptr},
      {"kernels", 0, 0, G_OPTION_ARG_NONE, &options.kernels, "Time only our kernels", nullptr},
      {"picture", 0, 0, G_OPTION_ARG_FILENAME, static_cast<void*>(&options.image_path),
       "Use this photo, not the generated scene", "FILE"},
      {"only", 0, 0, G_OPTION_ARG_STRING, static_cast<void*>(&options.only),
       "Only the cases whose names match", "REGEX"},
      {},
  }};
  g_autoptr(GOptionContext) context = g_option_context_new("- time every element");
  g_option_context_add_main_entries(context, entries.data(), nullptr);
  g_autoptr(GError) error = nullptr;
  if (!g_option_context_parse(context, &argc, &argv, &error)) {
    throw std::runtime_error(error->message);
  }
  if (argc > 1) {
    throw std::runtime_error(
        cudavision::format_text("unexpected argument {}; see --help", argv[1]));
  }
  gst_init(nullptr, nullptr);
  cudavision::bench::Benchmark(options).run();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
