#pragma once

#include <opencv2/core.hpp>
#include <vector>

#include "cpu/algorithms.hpp"
#include "cpu/copy.hpp"
#include "cuda/algorithms.hpp"
#include "cuda/memory.hpp"

namespace cudavision::test {

constexpr Format kNV12 = *find_format("NV12");
constexpr Format kI420 = *find_format("I420");
constexpr Format kY444 = *find_format("Y444");
constexpr Format kYUY2 = *find_format("YUY2");
constexpr Format kRGBA = *find_format("RGBA");
constexpr Format kBGRA = *find_format("BGRA");
constexpr Format kBGRx = *find_format("BGRx");
constexpr Format kRGB = *find_format("RGB");
constexpr Format kBGR = *find_format("BGR");
constexpr Format kP010 = *find_format("P010_10LE");
constexpr Format kGRAY8 = *find_format("GRAY8");

// The factor from an 8-bit value to one at the format's depth.
constexpr int get_depth_scale(const Format& format) {
  return format.layout == Layout::kGray16 ? 65535 / 255 : 1 << (format.depth - 8);
}

// Creates it on the GPU if `stream` is not null, else on the CPU.
template <class Interface>
std::unique_ptr<Interface> make_algorithm(gpu::Stream* stream) {
  return stream != nullptr ? gpu::make<Interface>(*stream) : cpu::make<Interface>();
}

// A frame in host memory. Its rows are followed by `padding` bytes of 255.
class HostFrame {
 public:
  HostFrame(Format format, Size size, int padding = 0, const Colorimetry& colorimetry = {});

  // From an image of one, three (RGB) or four (RGBA) channels.
  HostFrame(Format format, const cv::Mat& image, int padding = 0,
            const Colorimetry& colorimetry = {});

  // A copy of another frame in host memory.
  explicit HostFrame(const Frame& frame);

  const Frame& view() const { return view_; }

  // The bytes of a plane, to read or write.
  cv::Mat1b plane(int index) const;

  // Copies component R, G, B or Y, U, V; index 3 is the fourth byte. copy_samples() keeps the
  // format's depth, and get_component() the top eight bits.
  cv::Mat1i copy_samples(int index) const;
  cv::Mat1b get_component(int index) const;

  // Fills the bits below the top eight of a high-bit-depth frame with noise.
  void add_low_bit_noise(uint64_t seed) const;

  // These use OpenCV and the YUV matrix, but none of the back ends' loops.
  cv::Mat3b to_rgb() const;
  cv::Mat1b to_luma() const;

  bool has_clean_padding() const;

 private:
  Frame view_;
  std::array<cv::Mat1b, 3> planes_;
};

// Returns the largest sample difference in 8-bit units, rounded up.
int max_difference(const HostFrame& a, const HostFrame& b);

// Returns a view at `memory` with the plane alignment that kernels require, and strides that are a
// multiple of `alignment`.
Frame make_device_view(Frame shape, uint8_t* memory, int alignment);
size_t get_device_size(const Frame& shape, int alignment);

size_t get_free_gpu_memory();

// Has the minimum padding that kernels allow, so that an overrun is detected.
class DeviceFrame {
 public:
  DeviceFrame(gpu::Stream& stream, const Frame& contents);

  const Frame& view() const { return view_; }

 private:
  gpu::DeviceScratch<uint8_t> memory_;
  Frame view_;
};

cv::Mat make_noise_image(Size size, uint64_t seed);

// Foreground is 255.
cv::Mat1b make_noise_mask(Size size, double density, uint64_t seed);
cv::Mat1b make_checkerboard_mask(Size size);
cv::Mat1b make_spiral_mask(Size size);

}  // namespace cudavision::test
