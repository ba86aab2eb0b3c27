#pragma once

#include <glib.h>

#include <functional>
#include <opencv2/core.hpp>
#include <string>

#include "cuda/launch_mode.hpp"
#include "tests/support/assertions.hpp"

// Test files register their cases from a static Suite. suite.cpp has the shared main().
namespace cudavision::test {

enum class Backend { kCpu, kCuda };

const char* get_backend_name(Backend backend);

struct Suite {
  explicit Suite(std::function<void()> add_cases);
};

void add_test(const std::string& path, const std::function<void()>& body);

// Adds PATH/cuda-immediate and PATH/cuda-graph, one for each launch mode. They skip without a GPU,
// or fail if CUDAVISION_REQUIRE_GPU is set.
void add_gpu_test(const std::string& path, const std::function<void()>& body);

// Adds PATH/cpu and the GPU tests.
void add_backend_tests(const std::string& path, const std::function<void(Backend)>& body);

// Like add_backend_tests(), with PATH/cpu-TARGET for each Highway target that the machine supports.
void add_algorithm_tests(const std::string& path, const std::function<void(Backend)>& body);

bool has_gpu();

// The running GPU test's mode, which elements read from CUDAVISION_LAUNCH_MODE.
gpu::LaunchMode get_launch_mode();

// Before OpenCV 4.7, pyrUp is wrong in the last row of an odd height.
constexpr bool has_exact_pyramids() { return CV_VERSION_MAJOR * 100 + CV_VERSION_MINOR >= 407; }

// The path of a file in CUDAVISION_MEDIA. If it is missing, skips the test and returns "".
std::string find_media_file(const std::string& name);

// If the stock element is missing, skips the test and returns false.
bool has_element(const char* name);

// Random values from GLib's test seed, which is printed on failure.
int random_int(int low, int high);
double random_real(double low, double high);
Size random_size(int max_side);
Format random_format();
Colorimetry random_colorimetry();

// RGBA with smooth areas, edges and noise.
cv::Mat make_random_scene(Size size);

// How many random cases to run: `quick` normally, and ten times that under `-m slow`.
int scale_case_count(int quick);

}  // namespace cudavision::test
