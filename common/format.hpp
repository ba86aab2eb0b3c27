#pragma once

#include <array>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "common/arithmetic.hpp"

namespace cudavision {

// The memory layout of samples. Formats that differ only in component order or bit usage share a
// layout, and so share compiled loops. The 16-bit layouts are little-endian.
enum class Layout {
  kNV12,
  kI420,
  kY444,
  kYUY2,
  kPacked4,
  kPacked3,
  kGray,
  kNV12_16,
  kI420_16,
  kY444_16,
  kGray16
};

enum class ColorModel { kYuv, kRgb, kGray };

struct LayoutInfo {
  ColorModel model;
  int planes;
  int sample_bytes;
  int pixel_step;        // bytes from one pixel to the next in the first plane
  int chroma_step;       // bytes from one U or V sample to the next
  int shift_x, shift_y;  // chroma has one sample for 2^shift pixels
};

// A switch, because device code cannot index a host array.
constexpr LayoutInfo get_layout_info(Layout layout) {
  switch (layout) {
    case Layout::kNV12: return {ColorModel::kYuv, 2, 1, 1, 2, 1, 1};
    case Layout::kI420: return {ColorModel::kYuv, 3, 1, 1, 1, 1, 1};
    case Layout::kY444: return {ColorModel::kYuv, 3, 1, 1, 1, 0, 0};
    case Layout::kYUY2: return {ColorModel::kYuv, 1, 1, 2, 4, 1, 0};
    case Layout::kPacked4: return {ColorModel::kRgb, 1, 1, 4, 1, 0, 0};
    case Layout::kPacked3: return {ColorModel::kRgb, 1, 1, 3, 1, 0, 0};
    case Layout::kGray: return {ColorModel::kGray, 1, 1, 1, 1, 0, 0};
    case Layout::kNV12_16: return {ColorModel::kYuv, 2, 2, 2, 4, 1, 1};
    case Layout::kI420_16: return {ColorModel::kYuv, 3, 2, 2, 2, 1, 1};
    case Layout::kY444_16: return {ColorModel::kYuv, 3, 2, 2, 2, 0, 0};
    case Layout::kGray16: return {ColorModel::kGray, 1, 2, 2, 2, 0, 0};
  }
  return {};
}

constexpr bool is_rgb(Layout layout) { return get_layout_info(layout).model == ColorModel::kRgb; }
constexpr bool is_yuv(Layout layout) { return get_layout_info(layout).model == ColorModel::kYuv; }
constexpr bool is_gray(Layout layout) { return get_layout_info(layout).model == ColorModel::kGray; }
constexpr int get_plane_count(Layout layout) { return get_layout_info(layout).planes; }
constexpr int get_sample_bytes(Layout layout) { return get_layout_info(layout).sample_bytes; }
constexpr bool is_high_bit_depth(Layout layout) { return get_sample_bytes(layout) == 2; }
constexpr int get_pixel_step(Layout layout) { return get_layout_info(layout).pixel_step; }
constexpr int get_chroma_step(Layout layout) { return get_layout_info(layout).chroma_step; }
constexpr int get_chroma_shift_x(Layout layout) { return get_layout_info(layout).shift_x; }
constexpr int get_chroma_shift_y(Layout layout) { return get_layout_info(layout).shift_y; }

// The layout of the first plane alone, for loops that read only luma.
constexpr Layout get_luma_layout(Layout layout) {
  if (get_plane_count(layout) == 1) return layout;
  return is_high_bit_depth(layout) ? Layout::kGray16 : Layout::kGray;
}

// Calls `body.operator()<L>()` with the layout as a compile-time constant.
template <class Body>
void dispatch_layout(Layout layout, Body&& body) {
  switch (layout) {
    case Layout::kNV12: return body.template operator()<Layout::kNV12>();
    case Layout::kI420: return body.template operator()<Layout::kI420>();
    case Layout::kY444: return body.template operator()<Layout::kY444>();
    case Layout::kYUY2: return body.template operator()<Layout::kYUY2>();
    case Layout::kPacked4: return body.template operator()<Layout::kPacked4>();
    case Layout::kPacked3: return body.template operator()<Layout::kPacked3>();
    case Layout::kGray: return body.template operator()<Layout::kGray>();
    case Layout::kNV12_16: return body.template operator()<Layout::kNV12_16>();
    case Layout::kI420_16: return body.template operator()<Layout::kI420_16>();
    case Layout::kY444_16: return body.template operator()<Layout::kY444_16>();
    case Layout::kGray16: return body.template operator()<Layout::kGray16>();
  }
}

// A pixel format. A sample has `depth` significant bits above `shift` padding bits. Statistics and
// thresholds use its 8-bit value, the top eight significant bits. For example, white is 235 in
// NV12, 940 in I420_10LE and 940 << 6 in P010_10LE, and its 8-bit value is 235 in all three.
struct Format {
  const char* name;  // as in GStreamer's caps
  Layout layout;
  int depth = 8;
  int shift = 0;
  bool is_blue_first = false;
  bool has_alpha = false;

  constexpr int shift_to_8bit() const { return shift + depth - 8; }
  // Multiplies an 8-bit value into a sample. White in GRAY16_LE is 65535.
  constexpr uint32_t scale_from_8bit() const {
    return layout == Layout::kGray16 ? 257 : 1U << shift_to_8bit();
  }

  constexpr bool operator==(const Format& other) const {
    return std::string_view(name) == other.name;
  }
};

// The supported formats, in the order of the pad templates.
inline constexpr auto kFormats = std::to_array<Format>({
    {.name = "NV12", .layout = Layout::kNV12},
    {.name = "I420", .layout = Layout::kI420},
    {.name = "Y444", .layout = Layout::kY444},
    {.name = "YUY2", .layout = Layout::kYUY2},
    {.name = "RGBA", .layout = Layout::kPacked4, .has_alpha = true},
    {.name = "BGRA", .layout = Layout::kPacked4, .is_blue_first = true, .has_alpha = true},
    {.name = "RGBx", .layout = Layout::kPacked4},
    {.name = "BGRx", .layout = Layout::kPacked4, .is_blue_first = true},
    {.name = "RGB", .layout = Layout::kPacked3},
    {.name = "BGR", .layout = Layout::kPacked3, .is_blue_first = true},
    {.name = "GRAY8", .layout = Layout::kGray},
    {.name = "P010_10LE", .layout = Layout::kNV12_16, .depth = 10, .shift = 6},
    {.name = "P012_LE", .layout = Layout::kNV12_16, .depth = 12, .shift = 4},
    {.name = "P016_LE", .layout = Layout::kNV12_16, .depth = 16},
    {.name = "I420_10LE", .layout = Layout::kI420_16, .depth = 10},
    {.name = "Y444_16LE", .layout = Layout::kY444_16, .depth = 16},
    {.name = "GRAY16_LE", .layout = Layout::kGray16, .depth = 16},
});

template <int kBytes>
using Sample =
    std::conditional_t<kBytes == 1, uint8_t, std::conditional_t<kBytes == 2, uint16_t, uint32_t>>;

// On the host, load_sample() and store_sample() accept unaligned addresses: a stride may be odd.
template <int kBytes>
HOST_DEVICE Sample<kBytes> load_sample(const uint8_t* address) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const Sample<kBytes>*>(address);
#else
  Sample<kBytes> sample = 0;
  std::memcpy(&sample, address, kBytes);
  return sample;
#endif
}

template <int kBytes>
HOST_DEVICE void store_sample(uint8_t* address, uint32_t value) {
  const auto sample = static_cast<Sample<kBytes>>(value);
#ifdef __CUDA_ARCH__
  *reinterpret_cast<Sample<kBytes>*>(address) = sample;
#else
  std::memcpy(address, &sample, kBytes);
#endif
}

// Returns null if the table has no such format.
constexpr const Format* find_format(std::string_view name) {
  for (const Format& format : kFormats) {
    if (name == format.name) return &format;
  }
  return nullptr;
}

}  // namespace cudavision
