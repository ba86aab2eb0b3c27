#include "tests/support/suite.hpp"

#include <cuda_runtime_api.h>
#include <gst/gst.h>
#include <hwy/targets.h>

#include <filesystem>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "tests/support/frames.hpp"
#include "tests/support/mock_decoder.hpp"
#include "tests/support/pipeline.hpp"

namespace cudavision::test {
namespace {

constexpr const char* kLaunchModeVariable = "CUDAVISION_LAUNCH_MODE";

std::vector<std::function<void()>>& get_suites() {
  static std::vector<std::function<void()>> all;
  return all;
}

}  // namespace

const char* get_backend_name(Backend backend) { return backend == Backend::kCpu ? "cpu" : "cuda"; }

Suite::Suite(std::function<void()> add_cases) { get_suites().push_back(std::move(add_cases)); }

void add_test(const std::string& path, const std::function<void()>& body) {
  using Body = std::function<void()>;
  g_test_add_data_func_full(
      path.c_str(), new Body(body), [](gconstpointer data) { (*static_cast<const Body*>(data))(); },
      [](gpointer data) { delete static_cast<Body*>(data); });
}

void add_gpu_test(const std::string& path, const std::function<void()>& body) {
  for (const char* mode : {"immediate", "graph"}) {
    add_test(path + "/cuda-" + mode, [body, mode] {
      if (!has_gpu()) {
        if (g_getenv("CUDAVISION_REQUIRE_GPU") == nullptr) return g_test_skip("no GPU");
        return g_test_fail_printf("no GPU, and CUDAVISION_REQUIRE_GPU is set");
      }
      g_setenv(kLaunchModeVariable, mode, TRUE);
      body();
      g_setenv(kLaunchModeVariable, "auto", TRUE);
    });
  }
}

gpu::LaunchMode get_launch_mode() {
  return g_strcmp0(g_getenv(kLaunchModeVariable), "graph") == 0 ? gpu::LaunchMode::kGraph
                                                                : gpu::LaunchMode::kImmediate;
}

void add_algorithm_tests(const std::string& path, const std::function<void(Backend)>& body) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    add_test(path + "/cpu-" + hwy::TargetName(target), [body, target] {
      hwy::SetSupportedTargetsForTest(target);
      body(Backend::kCpu);
      hwy::SetSupportedTargetsForTest(0);
    });
  }
  add_gpu_test(path, [body] { body(Backend::kCuda); });
}

void add_backend_tests(const std::string& path, const std::function<void(Backend)>& body) {
  add_test(path + "/cpu", [body] { body(Backend::kCpu); });
  add_gpu_test(path, [body] { body(Backend::kCuda); });
}

bool has_gpu() {
  int count = 0;
  return HAVE_CUDA_KERNELS && cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

std::string find_media_file(const std::string& name) {
  const char* directory = g_getenv("CUDAVISION_MEDIA");
  if (directory != nullptr && std::filesystem::exists(std::filesystem::path(directory) / name)) {
    return std::filesystem::absolute(directory) / name;
  }
  g_test_skip_printf("no %s in CUDAVISION_MEDIA", name.c_str());
  return "";
}

bool has_element(const char* name) {
  if (adopt(gst_element_factory_find(name))) return true;
  g_test_skip_printf("no %s", name);
  return false;
}

int random_int(int low, int high) { return g_test_rand_int_range(low, high + 1); }
double random_real(double low, double high) { return g_test_rand_double_range(low, high); }

Size random_size(int max_side) {
  const auto side = [max_side] { return random_int(1, random_int(0, 5) == 0 ? 5 : max_side); };
  return {side(), side()};
}

Format random_format() { return kFormats[random_int(0, static_cast<int>(kFormats.size()) - 1)]; }

Colorimetry random_colorimetry() {
  constexpr std::array<std::pair<double, double>, 3> kLumaWeights{
      {{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}}};
  const auto [kr, kb] = kLumaWeights[random_int(0, 2)];
  return {YuvMatrix(kr, kb, g_test_rand_bit()), g_test_rand_bit(), g_test_rand_bit()};
}

cv::Mat make_random_scene(Size size) {
  cv::Mat image;
  const Size coarse{size.width / 24 + 2, size.height / 24 + 2};
  cv::resize(make_noise_image(coarse, g_test_rand_int()), image, {size.width, size.height});
  for (int i = 0; i < 6; ++i) {
    cv::circle(image, {random_int(0, size.width), random_int(0, size.height)}, random_int(2, 30),
               cv::Scalar(random_int(0, 255), random_int(0, 255), random_int(0, 255), 255),
               cv::FILLED);
  }
  cv::addWeighted(image, 1, make_noise_image(size, g_test_rand_int()), 0.05, -6, image);
  return image;
}

int scale_case_count(int quick) { return g_test_slow() ? 10 * quick : quick; }

}  // namespace cudavision::test

int main(int argc, char** argv) {
  // Creating the variable later could reallocate the environment under other threads.
  g_setenv(cudavision::test::kLaunchModeVariable, "auto", TRUE);
  gst_init(nullptr, nullptr);
  cudavision::test::register_mock_decoder();
  g_test_init(&argc, &argv, nullptr);
  for (const auto& add_cases : cudavision::test::get_suites()) add_cases();
  const int status = g_test_run();
  cudavision::test::release_shared_cuda_context();
  gst_deinit();
  return status;
}
