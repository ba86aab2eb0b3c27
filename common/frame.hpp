#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "common/color.hpp"
#include "common/format.hpp"

namespace cudavision {

constexpr int kMaxFrameSide = 16384;

struct Size {
  int width = 0, height = 0;

  constexpr int area() const { return width * height; }
  bool operator==(const Size&) const = default;
};

template <class Real>
struct Point {
  Real x, y;

  bool operator==(const Point&) const = default;
};

struct Rect {
  int x = 0, y = 0, width = 0, height = 0;

  bool operator==(const Rect&) const = default;
};

struct Plane {
  uint8_t* data = nullptr;
  int stride = 0;

  constexpr uint8_t* row(int y) const { return data + static_cast<ptrdiff_t>(y) * stride; }
};

// The samples of one of R, G, B or Y, U, V. They are `step` bytes apart, with one for every 2^shift
// pixels.
struct Component {
  Plane plane;
  int step, shift_x, shift_y;
};

// A non-owning view of a video frame in host or device memory.
struct Frame {
  Format format{};
  Size size;
  std::array<Plane, 3> planes{};
  Colorimetry colorimetry;

  constexpr Size chroma_size() const {
    return {divide_up(size.width, 1 << get_chroma_shift_x(format.layout)),
            divide_up(size.height, 1 << get_chroma_shift_y(format.layout))};
  }

  // The width of a plane in bytes, and its height in rows.
  constexpr Size get_plane_extent(int plane) const {
    if (plane == 0 && format.layout != Layout::kYUY2) {
      return {size.width * get_pixel_step(format.layout), size.height};
    }
    return {chroma_size().width * get_chroma_step(format.layout), chroma_size().height};
  }

  constexpr int component_count() const { return is_gray(format.layout) ? 1 : 3; }

  constexpr Component get_component(int index) const {
    const Layout layout = format.layout;
    const auto offset = [](Plane plane, int bytes) {
      return Plane{plane.data + bytes, plane.stride};
    };
    if (is_rgb(layout)) {
      return {offset(planes[0], format.is_blue_first ? 2 - index : index), get_pixel_step(layout),
              0, 0};
    }
    if (index == 0) return {planes[0], get_pixel_step(layout), 0, 0};
    Plane chroma = index == 1 ? planes[1] : planes[2];
    if (get_plane_count(layout) == 2)
      chroma = offset(planes[1], (index - 1) * get_sample_bytes(layout));
    if (layout == Layout::kYUY2) chroma = offset(planes[0], 2 * index - 1);
    return {chroma, get_chroma_step(layout), get_chroma_shift_x(layout),
            get_chroma_shift_y(layout)};
  }

  // Converts `color` to the 8-bit value of each component.
  constexpr std::array<int, 3> to_component_values(Rgb color) const {
    if (is_yuv(format.layout)) return colorimetry.matrix.to_yuv(color);
    if (is_rgb(format.layout)) return {color.r, color.g, color.b};
    return {to_gray(color), 0, 0};
  }
};

// A view of a two-dimensional array in host or device memory.
template <class T>
struct Image {
  T* data = nullptr;
  int pitch = 0;  // in elements
  Size size;

  constexpr T* row(int y) const { return data + static_cast<ptrdiff_t>(y) * pitch; }
  constexpr T& at(int x, int y) const { return row(y)[x]; }
};

constexpr Frame make_gray_frame(const Image<uint8_t>& image) {
  constexpr Format kGray = *find_format("GRAY8");
  return {kGray, image.size, {Plane{image.data, image.pitch}}, {}};
}

// Each element is a packed color.
using ColorImage = Image<uint32_t>;

// Sums the four colors that chroma sample (x, y) covers. If it covers fewer, they are repeated.
template <Layout L>
constexpr Rgb sum_chroma_footprint(const ColorImage& colors, int x, int y) {
  Rgb sum{};
  for (int corner = 0; corner < 4; ++corner) {
    const int column = (x << get_chroma_shift_x(L)) + (corner & get_chroma_shift_x(L));
    const int row = (y << get_chroma_shift_y(L)) + (corner >> 1 & get_chroma_shift_y(L));
    const Rgb color = unpack_color(
        colors.at(min(column, colors.size.width - 1), min(row, colors.size.height - 1)));
    sum = {sum.r + color.r, sum.g + color.g, sum.b + color.b};
  }
  return sum;
}

}  // namespace cudavision
