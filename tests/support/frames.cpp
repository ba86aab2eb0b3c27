#include "tests/support/frames.hpp"

#include <opencv2/imgproc.hpp>

#include "cpu/rows.hpp"
#include "cuda/transfer.hpp"
#include "plugins/memory/video_frame.hpp"

namespace cudavision::test {
namespace {

constexpr int kMinRowAlignment = 32;

// Returns each plane's offset, followed by the total size.
std::vector<size_t> compute_plane_offsets(const Frame& shape, int alignment) {
  constexpr size_t kPlaneAlignment = 512;
  std::vector<size_t> offsets{0};
  for (int i = 0; i < get_plane_count(shape.format.layout); ++i) {
    offsets.back() = (offsets.back() + kPlaneAlignment - 1) / kPlaneAlignment * kPlaneAlignment;
    const Size extent = shape.get_plane_extent(i);
    offsets.push_back(offsets.back() +
                      static_cast<size_t>(round_up(extent.width, alignment)) * extent.height);
  }
  return offsets;
}

}  // namespace

HostFrame::HostFrame(Format format, Size size, int padding, const Colorimetry& colorimetry)
    : view_{format, size, {}, colorimetry} {
  for (int i = 0; i < get_plane_count(view_.format.layout); ++i) {
    const Size extent = view_.get_plane_extent(i);
    planes_[i] = cv::Mat1b(extent.height, extent.width + padding, 255);
    view_.planes[i] = {planes_[i].data, planes_[i].cols};
    plane(i) = 0xa5;  // reveals unwritten output
  }
}

HostFrame::HostFrame(Format format, const cv::Mat& image, int padding,
                     const Colorimetry& colorimetry)
    : HostFrame(format, Size{image.cols, image.rows}, padding, colorimetry) {
  cv::Mat rgba = image.clone();
  if (image.channels() == 1) cv::cvtColor(image, rgba, cv::COLOR_GRAY2RGBA);
  if (image.channels() == 3) cv::cvtColor(image, rgba, cv::COLOR_RGB2RGBA);
  if (format == kGRAY8) {
    cv::cvtColor(rgba, plane(0), cv::COLOR_RGBA2GRAY);
  } else if (is_gray(format.layout)) {
    cv::Mat gray;
    cv::cvtColor(rgba, gray, cv::COLOR_RGBA2GRAY);
    cv::merge(std::vector{gray, gray}, gray);
    gray.reshape(1).copyTo(plane(0));
  } else {
    cpu::write_colors({rgba.ptr<uint32_t>(), rgba.cols, view_.size}, view_);
  }
}

HostFrame::HostFrame(const Frame& frame)
    : HostFrame(frame.format, frame.size, 0, frame.colorimetry) {
  cpu::copy_frame(frame, view_);
}

cv::Mat1b HostFrame::plane(int index) const {
  return planes_[index].colRange(0, view_.get_plane_extent(index).width);
}

cv::Mat1i HostFrame::copy_samples(int index) const {
  const Component fourth_byte{{view_.planes[0].data + 3, view_.planes[0].stride}, 4, 0, 0};
  const Component samples = index == 3 ? fourth_byte : view_.get_component(index);
  const Size size = index == 1 || index == 2 ? view_.chroma_size() : view_.size;
  cv::Mat1i copy(size.height, size.width);
  for (int y = 0; y < size.height; ++y) {
    for (ptrdiff_t x = 0; x < size.width; ++x) {
      const uint8_t* bytes = samples.plane.row(y) + x * samples.step;
      copy[y][x] =
          view_.format.depth == 8 ? bytes[0] : (bytes[0] + 256 * bytes[1]) >> view_.format.shift;
    }
  }
  return copy;
}

cv::Mat1b HostFrame::get_component(int index) const {
  const cv::Mat1i full_depth = copy_samples(index);
  cv::Mat1b values(full_depth.size());
  const int extra_bits = view_.format.depth - 8;
  std::transform(full_depth[0], full_depth[0] + full_depth.total(), values[0],
                 [=](int sample) { return sample >> extra_bits & 0xff; });
  return values;
}

void HostFrame::add_low_bit_noise(uint64_t seed) const {
  cv::RNG random(seed);
  const Format& format = view_.format;
  for (int i = 0; format.depth > 8 && i < get_plane_count(format.layout); ++i) {
    cv::Mat1b bytes = plane(i);
    for (int y = 0; y < bytes.rows; ++y) {
      for (int x = 0; x < bytes.cols; x += 2)
        bytes(y, x) |= random(1U << (format.depth - 8)) << format.shift;
    }
  }
}

cv::Mat3b HostFrame::to_rgb() const {
  const Layout layout = view_.format.layout;
  const bool gray = is_gray(layout);
  const std::vector<cv::Mat1b> parts{get_component(0), get_component(gray ? 0 : 1),
                                     get_component(gray ? 0 : 2)};
  cv::Mat3b image(parts[0].size());
  for (int y = 0; y < image.rows; ++y) {
    for (int x = 0; x < image.cols; ++x) {
      const cv::Point chroma(x >> get_chroma_shift_x(layout), y >> get_chroma_shift_y(layout));
      Rgb color{parts[0](y, x), parts[1](chroma), parts[2](chroma)};
      if (is_yuv(layout)) color = view_.colorimetry.matrix.to_rgb(color.r, color.g, color.b);
      image(y, x) = cv::Vec3i(color.r, color.g, color.b);
    }
  }
  return image;
}

cv::Mat1b HostFrame::to_luma() const {
  if (!is_rgb(view_.format.layout)) return get_component(0);
  cv::Mat1b gray;
  cv::cvtColor(to_rgb(), gray, cv::COLOR_RGB2GRAY);
  return gray;
}

bool HostFrame::has_clean_padding() const {
  for (int i = 0; i < get_plane_count(view_.format.layout); ++i) {
    const cv::Mat1b padding = planes_[i].colRange(plane(i).cols, planes_[i].cols);
    if (!padding.empty() && cv::countNonZero(padding != 255) > 0) return false;
  }
  return true;
}

int max_difference(const HostFrame& a, const HostFrame& b) {
  double maximum = 0;
  for (int i = 0; i < get_plane_count(a.view().format.layout); ++i) {
    const auto to_words = [&](const cv::Mat& bytes) {
      return is_high_bit_depth(a.view().format.layout)
                 ? cv::Mat(bytes.rows, bytes.cols / 2, CV_16U, bytes.data)
                 : bytes;
    };
    maximum = std::max(maximum, cv::norm(to_words(a.plane(i).clone()), to_words(b.plane(i).clone()),
                                         cv::NORM_INF));
  }
  return divide_up(static_cast<int>(maximum), 1 << a.view().format.shift_to_8bit());
}

Frame make_device_view(Frame shape, uint8_t* memory, int alignment) {
  const std::vector<size_t> offsets = compute_plane_offsets(shape, alignment);
  for (int i = 0; i < get_plane_count(shape.format.layout); ++i) {
    shape.planes[i] = {memory + offsets[i], round_up(shape.get_plane_extent(i).width, alignment)};
  }
  return shape;
}

size_t get_device_size(const Frame& shape, int alignment) {
  return compute_plane_offsets(shape, alignment).back();
}

size_t get_free_gpu_memory() {
  size_t free = 0;
  size_t total = 0;
  gpu::check(cudaMemGetInfo(&free, &total), "measuring memory");
  return free;
}

DeviceFrame::DeviceFrame(gpu::Stream& stream, const Frame& contents)
    : view_(make_device_view(contents,
                             memory_.reserve(stream, get_device_size(contents, kMinRowAlignment)),
                             kMinRowAlignment)) {
  gpu::check(cudaMemsetAsync(memory_.data(), 255, memory_.capacity(), stream.handle()), "padding");
  gpu::copy_frame(stream, contents, view_);
  stream.wait();
}

cv::Mat make_noise_image(Size size, uint64_t seed) {
  cv::Mat image(size.height, size.width, CV_8UC4);
  cv::RNG(seed).fill(image, cv::RNG::UNIFORM, 0, 256);
  return image;
}

cv::Mat1b make_noise_mask(Size size, double density, uint64_t seed) {
  cv::Mat1f probability(size.height, size.width);
  cv::RNG(seed).fill(probability, cv::RNG::UNIFORM, 0, 1);
  return probability < density;
}

cv::Mat1b make_checkerboard_mask(Size size) {
  cv::Mat1b mask(size.height, size.width);
  for (int i = 0; i < size.area(); ++i) {
    mask(i) = (i % size.width + i / size.width) % 2 == 0 ? 255 : 0;
  }
  return mask;
}

cv::Mat1b make_spiral_mask(Size size) {
  cv::Mat1b mask(size.height, size.width, uint8_t{0});
  for (int inset = 0; 2 * inset + 2 < std::min(size.width, size.height); inset += 2) {
    const int right = size.width - 1 - inset;
    const int bottom = size.height - 1 - inset;
    const std::vector<cv::Point> loop{{std::max(inset - 2, 0), inset},
                                      {right, inset},
                                      {right, bottom},
                                      {inset, bottom},
                                      {inset, inset + 2}};
    cv::polylines(mask, loop, false, 255);
  }
  return mask;
}

}  // namespace cudavision::test
