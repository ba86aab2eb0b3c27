#pragma once

#include <cmath>
#include <cstdint>

#include "common/meanshift/meanshift.hpp"

// The iteration of cv::pyrMeanShiftFiltering, with its rounding, and the segmentation graph.
namespace cudavision::meanshift {

// The current point of a pixel's trajectory, in position and color.
struct Mode {
  int x, y;
  uint32_t color;  // the high byte is 0
};

struct alignas(4) Position {
  uint16_t x, y;
};

// Inclusive bounds.
struct Window {
  int left, top, right, bottom;
};

// Sums over the pixels of a window that are within the color radius.
struct WindowSums {
  int count, x, y;
  Rgb color;
};

// Returns the squared Euclidean distance, ignoring the high bytes.
HOST_DEVICE int compute_color_distance(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  const uint32_t differences = __vabsdiffu4(a, b);
  return static_cast<int>(__dp4a(differences, differences & ~kAlphaMask, 0U));
#else
  return square(get_byte(a, 0) - get_byte(b, 0)) + square(get_byte(a, 1) - get_byte(b, 1)) +
         square(get_byte(a, 2) - get_byte(b, 2));
#endif
}

// Multiplies by the reciprocal, as OpenCV does: a division would round some halves differently.
HOST_DEVICE Mode compute_mean_in_double(const WindowSums& sums) {
  const double reciprocal = 1.0 / sums.count;
  const auto compute_component_mean = [reciprocal](int sum) {
    return static_cast<int>(rint(sum * reciprocal));
  };
  return {compute_component_mean(sums.x), compute_component_mean(sums.y),
          pack_color({compute_component_mean(sums.color.r), compute_component_mean(sums.color.g),
                      compute_component_mean(sums.color.b)})};
}

// Equals compute_mean_in_double(), given a `base_mode` inside the window. Most GPUs are 32 to 64
// times slower in double, so device code divides in float, which rounds halves to even. It falls
// back to double only for an exact half of at least kMinInexactCount pixels, where they can differ.
HOST_DEVICE Mode compute_mean(const WindowSums& sums, [[maybe_unused]] const Mode& base_mode) {
#ifdef __CUDA_ARCH__
  constexpr int kMinInexactCount = 98;
  constexpr float kRounder = 0x1.8p23F;
  const auto count = static_cast<float>(sums.count);
  const float reciprocal = fast_reciprocal(count);
  float max_distance = 0;
  // An even base keeps the quotient below 256, where float distinguishes exact halves.
  const auto compute_component_mean = [&](int sum, int base) {
    const auto remainder = static_cast<float>(sum - base * sums.count);
    const float estimate = remainder * reciprocal;
    const float quotient = fmaf(fmaf(-estimate, count, remainder), reciprocal, estimate);
    const float rounded = __fadd_rn(quotient, kRounder);
    max_distance = fmaxf(max_distance, fabsf(quotient - (rounded - kRounder)));
    return base + __float_as_int(rounded) - __float_as_int(kRounder);
  };
  const Mode mode{
      compute_component_mean(sums.x, base_mode.x & ~1),
      compute_component_mean(sums.y, base_mode.y & ~1),
      pack_color({compute_component_mean(sums.color.r, 0), compute_component_mean(sums.color.g, 0),
                  compute_component_mean(sums.color.b, 0)})};
  if (max_distance < 0.5F || sums.count < kMinInexactCount) return mode;
#endif
  return compute_mean_in_double(sums);
}

constexpr Size get_coarser_size(Size size) { return {(size.width + 1) / 2, (size.height + 1) / 2}; }

// The parameters at one level of the pyramid.
struct PyramidLevel {
  Size size;
  int even_radius, odd_radius;  // of the window at even and odd coordinates
  int color_radius_squared;
  int max_iterations;
  int min_shift;

  PyramidLevel(const MeanShiftParams& params, int level, Size level_size)
      : size(level_size),
        even_radius(compute_radius(params, level, 0)),
        odd_radius(compute_radius(params, level, 1)),
        color_radius_squared(square(params.color_radius)),
        max_iterations(params.max_iterations),
        min_shift(static_cast<int>(min(params.epsilon, 1e9)) + 1) {}

  // Window bounds round halves to even, so a radius of 2.5 becomes 2 or 3.
  static int compute_radius(const MeanShiftParams& params, int level, int center) {
    const double radius = max(std::ldexp(params.spatial_radius, -level), 1.0);
    return static_cast<int>(std::lrint(center + radius)) - center;
  }

  constexpr Window get_window(const Mode& mode) const {
    const int radius_x = (mode.x & 1) == 0 ? even_radius : odd_radius;
    const int radius_y = (mode.y & 1) == 0 ? even_radius : odd_radius;
    return {max(mode.x - radius_x, 0), max(mode.y - radius_y, 0),
            min(mode.x + radius_x, size.width - 1), min(mode.y + radius_y, size.height - 1)};
  }

  // Moves `mode` to the mean. Returns false if it has converged.
  HOST_DEVICE bool advance(Mode& mode, const WindowSums& sums) const {
    if (sums.count == 0) return false;
    const Mode from = mode;
    mode = compute_mean(sums, from);
    const int shift = std::abs(mode.x - from.x) + std::abs(mode.y - from.y);
    return shift > 0 && shift + compute_color_distance(mode.color, from.color) >= min_shift;
  }

  // Whether the next finer level must filter around (x, y) of this level's result.
  HOST_DEVICE bool is_edge(const ColorImage& filtered, int x, int y) const {
    if (x < 1 || y < 1 || x >= size.width - 1 || y >= size.height - 1) return false;
    int max_distance = 0;
    for (int i = 0; i < 9; ++i) {
      const uint32_t neighbor = filtered.at(x + i % 3 - 1, y + i / 3 - 1);
      max_distance = max(max_distance, compute_color_distance(filtered.at(x, y), neighbor));
    }
    return max_distance >= max(color_radius_squared, 16);
  }
};

// The filtered frame as an 8-connected graph. An edge is identified by its first pixel in raster
// order and one of four directions, which are in the raster order of the second pixel.
struct PixelGraph {
  enum Direction { kRight, kDownLeft, kDown, kDownRight, kDirectionCount };

  // Orders edges by cost, then by their pixels.
  using EdgeKey = unsigned long long;  // the type that atomicMin takes
  static constexpr EdgeKey kNoEdge = ~EdgeKey{0};

  ColorImage colors;
  const Position* positions;  // unpadded rows
  int color_radius, spatial_radius;

  static constexpr int dx(int direction) { return direction == kRight ? 1 : direction - kDown; }
  static constexpr int dy(int direction) { return direction == kRight ? 0 : 1; }

  constexpr int index(int x, int y) const { return y * colors.size.width + x; }
  constexpr int offset(int direction) const { return index(dx(direction), dy(direction)); }

  constexpr bool has_edge(int x, int y, int direction) const {
    const int other_x = x + dx(direction);
    return min(x, other_x) >= 0 && max(x, other_x) < colors.size.width && y >= 0 &&
           y + dy(direction) < colors.size.height;
  }

  HOST_DEVICE bool is_linked(int x, int y, int direction) const {
    return has_edge(x, y, direction) && compute_color_cost(x, y, direction) < color_radius &&
           compute_position_cost(x, y, direction) < spatial_radius;
  }

  // Returns the lowest edge from (x, y) to another region, or kNoEdge.
  template <class Regions>
  HOST_DEVICE EdgeKey find_min_edge(const Regions& regions, int x, int y) const {
    EdgeKey min_edge = kNoEdge;
    for (int i = 0; i < 2 * kDirectionCount; ++i) {
      const int direction = i / 2;
      const int first_x = x - i % 2 * dx(direction);
      const int first_y = y - i % 2 * dy(direction);
      if (!has_edge(first_x, first_y, direction)) continue;
      const int first = index(first_x, first_y);
      if (regions[first] == regions[first + offset(direction)]) continue;
      const auto cost = static_cast<EdgeKey>(compute_color_cost(first_x, first_y, direction)) +
                        compute_position_cost(first_x, first_y, direction);
      min_edge = min(min_edge, cost << 32 | static_cast<EdgeKey>(first) << 2 | direction);
    }
    return min_edge;
  }

  static constexpr int get_first_pixel(EdgeKey edge) {
    return static_cast<int>(edge & 0x7fffffffU) >> 2;
  }
  constexpr int get_second_pixel(EdgeKey edge) const {
    return get_first_pixel(edge) + offset(static_cast<int>(edge & 3U));
  }

  HOST_DEVICE int compute_color_cost(int x, int y, int direction) const {
    return compute_color_distance(colors.at(x, y), colors.at(x + dx(direction), y + dy(direction)));
  }

  constexpr int compute_position_cost(int x, int y, int direction) const {
    const Position a = positions[index(x, y)];
    const Position b = positions[index(x, y) + offset(direction)];
    return square(a.x - b.x) + square(a.y - b.y);
  }
};

// Halves round up.
constexpr uint32_t compute_mean_color(uint64_t red, uint64_t green, uint64_t blue, uint64_t area) {
  const auto compute_component_mean = [area](uint64_t sum) {
    return static_cast<int>((2 * sum + area) / (2 * area));
  };
  return pack_color(
      {compute_component_mean(red), compute_component_mean(green), compute_component_mean(blue)});
}

}  // namespace cudavision::meanshift
