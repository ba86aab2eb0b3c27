#include <algorithm>
#include <cuda/std/array>

#include "cuda/algorithms.hpp"
#include "cuda/launch.cuh"
#include "cuda/memory.hpp"
#include "cuda/pixels.cuh"

namespace cudavision::gpu {
namespace {

constexpr int kThreads = 128;
constexpr int kBatchSize = 7;  // rows that a thread loads before it stores any
constexpr int kCopyBytes = sizeof(uint4);

// A plane as rows of words, for any interleaving of components.
struct PlaneLayout {
  Component samples{};
  bool is_yuy2 = false;
  // Selectors for __byte_perm(color, background) that give each byte its blend value. The pattern
  // of RGB repeats every three words.
  std::array<uint16_t, 3> selectors{};

  PlaneLayout() = default;
  PlaneLayout(const Frame& frame, int plane)
      : samples(frame.get_component(plane)), is_yuy2(frame.format.layout == Layout::kYUY2) {
    samples.plane = frame.planes[plane];
    const int last_plane = get_plane_count(frame.format.layout) - 1;
    for (int byte = 0; byte < 12; ++byte) {
      int source = frame.format.has_alpha ? 3 : 4 + byte % 4;
      for (int i = 0; i < frame.component_count(); ++i) {
        const Component component = frame.get_component(i);
        if (min(i, last_plane) == plane &&
            component.plane.data - samples.plane.data == byte % component.step) {
          source = i;
        }
      }
      selectors[byte / 4] |= source << 4 * (byte % 4);
    }
  }

  // Returns a bit for each byte of a word that belongs to the samples in bytes [first, end).
  __device__ unsigned get_byte_mask(int first, int end) const {
    const unsigned bits = make_byte_mask(first, end);
    // V belongs to the first pixel of its pair.
    return is_yuy2 ? (bits & 7) | (bits & 1) << 3 : bits;
  }
};

template <bool kHighBitDepth>
__device__ uint32_t blend_word(const BlendColor& color, uint32_t background, uint32_t values,
                               const Format& format) {
  if constexpr (kHighBitDepth) {
    return color.blend(background & 0xffff, get_byte(values, 0), format) |
           color.blend(background >> 16, get_byte(values, 2), format) << 16;
  } else {
    // BlendColor::blend() on two bytes at once. Adding a sum's high byte to it divides by 255.
    const auto blend_two = [&](int shift) {
      const uint32_t sums = (background >> shift & 0xff00ff) * (255U - color.opacity) +
                            (values >> shift & 0xff00ff) * color.opacity + 0x800080;
      return sums + __byte_perm(sums, 0, 0x4341);
    };
    return __byte_perm(blend_two(0), blend_two(8), 0x7351);
  }
}

// One block for each rectangle and plane.
template <bool kHighBitDepth>
__device__ void fill_rects(const std::array<PlaneLayout, 3>& layouts, const Format& format,
                           const FillRect* rects) {
  const PlaneLayout& layout = layouts[blockIdx.y];
  const FillRect rect = rects[blockIdx.x];
  const Rect area = rect.get_sample_area(layout.samples);
  if (area.width == 0) return;
  const int first = area.x * layout.samples.step;
  const int end = first + area.width * layout.samples.step;
  const int first_word = first / 4;
  const int words = divide_up(end, 4) - first_word;
  const uint32_t packed_color =
      rect.values[0] | rect.values[1] << 8 | rect.values[2] << 16 | 255U << 24;
  // A thread processes one column at a time, so that its selector and mask are loop-invariant.
  const int column_count = min(words, kThreads);
  const int row_count = kThreads / column_count;
  const int thread_row = static_cast<int>(threadIdx.x) / column_count;
  const int thread_word = static_cast<int>(threadIdx.x) - thread_row * column_count;
  if (thread_row >= row_count) return;

  const ptrdiff_t pitch = static_cast<ptrdiff_t>(row_count) * layout.samples.plane.stride;
  for (int x = first_word + thread_word; x < first_word + words; x += column_count) {
    const unsigned selector = layout.selectors[x % 3];
    const unsigned byte_mask = layout.get_byte_mask(first - 4 * x, end - 4 * x);
    for (int y = thread_row; y < area.height; y += kBatchSize * row_count) {
      uint8_t* top = layout.samples.plane.row(area.y + y) + 4 * x;
      uint32_t background[kBatchSize];
#pragma unroll
      for (int i = 0; i < kBatchSize; ++i) {
        if (y + i * row_count < area.height)
          background[i] = *reinterpret_cast<uint32_t*>(top + i * pitch);
      }
#pragma unroll
      for (int i = 0; i < kBatchSize; ++i) {
        if (y + i * row_count >= area.height) break;
        const uint32_t values = __byte_perm(packed_color, background[i], selector);
        store_bytes(top + i * pitch, blend_word<kHighBitDepth>(rect, background[i], values, format),
                    byte_mask);
      }
    }
  }
}

struct PlaneCopy {
  Plane from, to;
  Size extent;
};

// Has lower latency than the copy engine, and copies a frame and its rectangles in one launch.
__device__ void copy_planes(const cuda::std::array<PlaneCopy, 4>& copies) {
  const auto& [from, to, extent] = copies[blockIdx.z];
  const int x = get_grid_x() * kCopyBytes;
  const int top = get_grid_y() * kBatchSize;
  const int rows = x < extent.width ? extent.height - top : 0;
  uint4 bytes[kBatchSize];
#pragma unroll
  for (int i = 0; i < kBatchSize; ++i) {
    if (i < rows) bytes[i] = *reinterpret_cast<const uint4*>(from.row(top + i) + x);
  }
#pragma unroll
  for (int i = 0; i < kBatchSize; ++i) {
    if (i < rows) *reinterpret_cast<uint4*>(to.row(top + i) + x) = bytes[i];
  }
}

class GpuOverlayRenderer final : public OverlayRenderer {
 public:
  explicit GpuOverlayRenderer(Stream& stream) : stream_(stream) {}

  void run(const Frame& in, const Frame& out, const DrawList& draw_list) override {
    const std::span<const FillRect> rects = draw_list.rects();
    const int planes = get_plane_count(out.format.layout);
    cuda::std::array<PlaneCopy, 4> copies{stage_rects(rects)};
    Size largest = copies[0].extent;
    int count = 1;
    for (int i = 0; i < planes && in.planes[i].data != out.planes[i].data; ++i) {
      const Size extent = out.get_plane_extent(i);
      copies[count++] = {in.planes[i], out.planes[i], extent};
      largest = {max(largest.width, extent.width), max(largest.height, extent.height)};
    }
    Grid grid =
        Grid::cover({divide_up(largest.width, kCopyBytes), divide_up(largest.height, kBatchSize)});
    grid.blocks.z = count;
    launch<copy_planes>(stream_, grid, copies);
    if (rects.empty()) return;

    std::array<PlaneLayout, 3> layouts;
    for (int i = 0; i < planes; ++i) layouts[i] = PlaneLayout(out, i);
    const Grid rect_grid{dim3(rects.size(), planes), dim3(kThreads)};
    const auto* uploaded = reinterpret_cast<const FillRect*>(device_rects_.data());
    if (is_high_bit_depth(out.format.layout))
      return launch<fill_rects<true>, kThreads>(stream_, rect_grid, layouts, out.format, uploaded);
    launch<fill_rects<false>, kThreads>(stream_, rect_grid, layouts, out.format, uploaded);
  }

 private:
  // Copies the rectangles to pinned memory, for copy_planes() to upload as a plane.
  PlaneCopy stage_rects(std::span<const FillRect> rects) {
    constexpr int kRowBytes = kWarpSize * kCopyBytes;
    // In bytes. The count varies between frames, and coarse steps avoid reallocation.
    constexpr int kCapacityStep = 1 << 20;
    const int rows = static_cast<int>(rects.size_bytes() / kRowBytes) + 1;
    uint8_t* host = host_rects_.reserve(stream_, round_up(rows * kRowBytes, kCapacityStep));
    uint8_t* device = device_rects_.reserve(stream_, host_rects_.capacity());
    std::ranges::copy(rects, reinterpret_cast<FillRect*>(host));
    return {{host, kRowBytes}, {device, kRowBytes}, {kRowBytes, rows}};
  }

  Stream& stream_;
  PinnedScratch<uint8_t> host_rects_;
  DeviceScratch<uint8_t> device_rects_;
};

}  // namespace

template <>
std::unique_ptr<OverlayRenderer> make(Stream& stream) {
  return std::make_unique<GpuOverlayRenderer>(stream);
}

}  // namespace cudavision::gpu
