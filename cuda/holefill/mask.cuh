#pragma once

#include "cuda/holefill/runs.cuh"
#include "cuda/pixels.cuh"

// Conversions between frames and mask bits. For coalesced access, a warp processes a whole tile row
// at a time, with four pixels in each lane.
namespace cudavision::gpu {

constexpr int kWarpRows = 8;

// Each group of 8 lanes holds 8 by 8 nibbles. Turns "four pixels in each of 8 rows" into "32 pixels
// of one row", and back.
__device__ inline uint32_t transpose_nibbles(uint32_t nibbles) {
#pragma unroll
  for (int lane_offset = 1; lane_offset < 8; lane_offset *= 2) {
    const uint32_t low = lane_offset == 1   ? 0x0f0f0f0fU
                         : lane_offset == 2 ? 0x00ff00ffU
                                            : 0x0000ffffU;
    const uint32_t other = __shfl_xor_sync(kFullWarpMask, nibbles, lane_offset);
    nibbles = (threadIdx.x & lane_offset) == 0
                  ? (nibbles & low) | (other & low) << 4 * lane_offset
                  : (nibbles & ~low) | (other & ~low) >> 4 * lane_offset;
  }
  return nibbles;
}

__device__ inline int get_thread_left() {
  return static_cast<int>(blockIdx.x * kTileColumns + threadIdx.x % kWarpSize * 4);
}
__device__ inline int get_thread_top() {
  return static_cast<int>(blockIdx.y * kTileRows + threadIdx.x / kWarpSize * kWarpRows);
}

// Writes a nibble for each of the warp's rows to a GRAY8 frame, as 0 and 255.
__device__ inline void write_nibbles(const Frame& gray, uint32_t nibbles) {
#pragma unroll
  for (int i = 0; i < kWarpRows; ++i) {
    if (get_thread_left() >= gray.size.width || get_thread_top() + i >= gray.size.height) return;
    const uint32_t low_bits = (nibbles >> 4 * i & 0xf) * 0x00204081U & 0x01010101U;
    get_four_pixels<Layout::kGray>(gray.planes[0], get_thread_left(),
                                   get_thread_top() + i) = {low_bits * 255};
  }
}

// A thread's four pixels in each of its warp's rows.
template <Layout L>
struct PixelColumn {
  FourPixels<L> rows[kWarpRows];
  int x, top, height;

  __device__ explicit PixelColumn(const Frame& frame)
      : x(get_thread_left()),
        top(get_thread_top()),
        height(x < frame.size.width ? frame.size.height - top : 0) {
#pragma unroll
    for (int i = 0; i < kWarpRows; ++i) {
      rows[i] = i < height ? load_pixels<L>(frame, x, top + i) : FourPixels<L>{};
    }
  }

  // Returns a nibble of foreground bits for each row.
  __device__ uint32_t threshold_rows(const Format& format,
                                     const holefill::MaskCoding& coding) const {
    uint32_t nibbles = 0;
#pragma unroll
    for (int i = 0; i < kWarpRows; ++i) {
      uint32_t codes = compute_luma<L>(rows[i], format);
      if constexpr (L == Layout::kPacked4) {
        if (coding.in_alpha) codes = gather_bytes(rows[i].word, 3);
      }
      const uint32_t bright = __vsetgeu4(codes, coding.min_bright_code * 0x01010101U);
      nibbles = __funnelshift_r(nibbles, bright * 0x01020408U >> 24, 4);
    }
    return coding.invert ? ~nibbles : nibbles;
  }

  // Writes the pixels to `out`, inverting those whose class differs from `requested`.
  __device__ void write(const Frame& out, const holefill::MaskCoding& coding, uint32_t requested) {
    const uint32_t in_frame = ((1U << clamp(out.size.width - x, 0, 4)) - 1) * 0x11111111U;
    const uint32_t changes = (threshold_rows(out.format, coding) ^ requested) & in_frame;
#pragma unroll
    for (int i = 0; i < kWarpRows; ++i) {
      if (i >= height) break;
      if ((changes >> 4 * i & 0xf) != 0)
        write_changed_pixels(rows[i], coding, changes >> 4 * i, requested >> 4 * i);
      store_pixels<L>(out, x, top + i, rows[i]);
    }
  }

  __device__ static void write_changed_pixels(FourPixels<L>& pixels,
                                              const holefill::MaskCoding& coding, uint32_t changes,
                                              uint32_t requested) {
#pragma unroll
    for (int byte = 0; byte < 4 * get_pixel_step(L); ++byte) {
      const int pixel = byte / get_pixel_step(L);
      if ((changes >> pixel & 1) == 0 || !coding.is_mask_byte(L, byte % get_pixel_step(L)))
        continue;
      const uint32_t code = (requested >> pixel & 1) != 0 ? coding.foreground : coding.background;
      uint32_t& word = pixels.word[byte / 4];
      word = __byte_perm(word, code,
                         0x3210 + ((4 + byte % get_pixel_step(L) - byte % 4) << byte % 4 * 4));
    }
  }
};

// Copies the block's part of the chroma planes.
__device__ inline void copy_chroma(const Frame& in, const Frame& out) {
  const Layout layout = in.format.layout;
  const int tile_chunks =
      (kTileColumns >> get_chroma_shift_x(layout)) * get_chroma_step(layout) / 16;
  const int tile_rows = kTileRows >> get_chroma_shift_y(layout);
  const Size extent = in.get_plane_extent(1);
#pragma unroll
  for (int plane = 1; plane < 3; ++plane) {
    if (plane >= get_plane_count(layout)) break;
    for (int i = static_cast<int>(threadIdx.x); i < tile_chunks * tile_rows; i += kTileThreads) {
      const int x = (static_cast<int>(blockIdx.x) * tile_chunks + i % tile_chunks) * 16;
      const int y = static_cast<int>(blockIdx.y) * tile_rows + i / tile_chunks;
      if (x >= extent.width || y >= extent.height) continue;
      *reinterpret_cast<uint4*>(out.planes[plane].row(y) + x) =
          *reinterpret_cast<const uint4*>(in.planes[plane].row(y) + x);
    }
  }
}

}  // namespace cudavision::gpu
