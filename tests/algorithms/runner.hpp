#pragma once

#include <optional>
#include <unordered_map>

#include "cuda/algorithms.hpp"
#include "cuda/transfer.hpp"
#include "tests/support/buffers.hpp"
#include "tests/support/suite.hpp"

namespace cudavision::test {

// Runs one instance of an algorithm on host frames, on either back end.
template <class Interface>
class Runner {
 public:
  explicit Runner(Backend backend) {
    if (backend == Backend::kCuda) stream_.emplace(cudaStreamPerThread, get_launch_mode());
    algorithm_ = make_algorithm<Interface>(stream_ ? &*stream_ : nullptr);
  }

  Interface* operator->() { return algorithm_.get(); }

  // For an algorithm that only reads a frame.
  template <class... Params>
  void apply(const HostFrame& frame, const Params&... params) {
    if (!stream_) return algorithm_->run(frame.view(), params...);
    const DeviceFrame device(*stream_, frame.view());
    algorithm_->run(device.view(), params...);
    stream_->wait();
  }

  template <class... Params>
  HostFrame transform(const HostFrame& in, Size size, const Params&... params) {
    HostFrame out(in.view().format, size, random_int(0, 9), in.view().colorimetry);
    if (stream_) {
      const DeviceFrame device_in(*stream_, in.view());
      const DeviceFrame device_out(*stream_, out.view());
      algorithm_->run(device_in.view(), device_out.view(), params...);
      gpu::copy_frame(*stream_, device_out.view(), out.view());
      stream_->wait();
    } else {
      algorithm_->run(in.view(), out.view(), params...);
    }
    g_assert_true(out.has_clean_padding());
    return out;
  }

 private:
  std::optional<gpu::Stream> stream_;
  std::unique_ptr<Interface> algorithm_;
};

// In a random format, stride and colorimetry.
inline HostFrame make_random_frame(const cv::Mat& image) {
  const HostFrame frame(random_format(), image, random_int(0, 19), random_colorimetry());
  frame.add_low_bit_noise(g_test_rand_int());
  return frame;
}

inline std::vector<uint32_t> get_labels(const ComponentIds& components) {
  std::vector<uint32_t> labels(components.ids.size());
  number_components(components, labels.data());
  return labels;
}

// Numbers a reference's labels from 1, in the order of their first pixels.
template <class Labels>
std::vector<uint32_t> renumber_labels(const Labels& labels, int background) {
  std::unordered_map<int, uint32_t> numbers{{background, 0}};
  std::vector<uint32_t> result;
  result.reserve(std::distance(labels.begin(), labels.end()));
  for (const int label : labels)
    result.push_back(numbers.try_emplace(label, numbers.size()).first->second);
  return result;
}

inline int max_difference(const cv::Mat& a, const cv::Mat& b) {
  return static_cast<int>(cv::norm(a, b, cv::NORM_INF));
}

}  // namespace cudavision::test
