#pragma once

#include <cuda_fp16.h>

#include "cuda/meanshift/color_range.cuh"
#include "cuda/pixels.cuh"

// The pixel operands of the matrix products in docs/mean-shift-method.md.
namespace cudavision::gpu {

constexpr int kBandRows = 4;
constexpr int kBlockColumns = 8;

// Rows are masked by saturation, so a point's terms are scaled to [0, 1]. This bias keeps the high
// part of its norm positive.
constexpr int kNormBias = 768;

// A level's pixels, laid out as the products read them.
struct PixelTerms {
  uint4* score_terms;  // [band][column][t below 3]: a word for each row
  uint2* sum_terms;    // [band][column pair][red, green, blue, one]: a byte for each pixel
  int columns, bands;
  int padding;  // at the left and top; aligns the first window with a block

  static PixelTerms compute_layout(const meanshift::PyramidLevel& level) {
    const int padding = level.even_radius % kBandRows;
    return {nullptr, nullptr, round_up(level.size.width + padding + kBlockColumns, kWarpSize),
            divide_up(level.size.height + padding, kBandRows), padding};
  }
};

__device__ inline uint32_t to_bits(half2 pair) { return *reinterpret_cast<uint32_t*>(&pair); }
__device__ inline half2 to_half2(uint32_t bits) { return *reinterpret_cast<half2*>(&bits); }

__device__ inline uint32_t pack_halves(float low, float high) {
  return to_bits(__floats2half2_rn(low, high));
}

// Converts two 16-bit integers below 1024 to half, times `scale` plus `offset`. With this exponent
// a half's mantissa is its value minus 1024, which is faster than a conversion instruction.
__device__ inline uint32_t convert_to_halves(uint32_t integers, float low_scale, float high_scale,
                                             float low_offset = 0, float high_offset = 0) {
  return to_bits(
      __hfma2(to_half2(integers | 0x64006400U), __floats2half2_rn(low_scale, high_scale),
              __floats2half2_rn(low_offset - 1024 * low_scale, high_offset - 1024 * high_scale)));
}

// Returns the bounding box of the colors in four adjacent lanes.
__device__ inline ColorBox reduce_color_box(const uint32_t (&colors)[kBandRows]) {
  ColorRange range;
  for (const uint32_t color : colors) range.add({color, color});
  for (int lane_offset = 1; lane_offset < ColorBoxes::kSide; lane_offset *= 2)
    range.merge_lane(lane_offset);
  return range.box();
}

// One lane for each column of each band. A warp's terms are staged in shared memory, so that its
// stores are coalesced.
__device__ inline void prepare_terms(ColorImage source, PixelTerms terms, Image<ColorBox> boxes) {
  __shared__ uint4 staged[Grid::kRows][3 * kWarpSize];
  const int lane = static_cast<int>(threadIdx.x);
  const int band = get_grid_y();
  if (band >= terms.bands) return;
  const int x = clamp(get_grid_x() - terms.padding, 0, source.size.width - 1);
  uint32_t colors[kBandRows];
  WordArray<kBandRows> words[3];
#pragma unroll
  for (int row = 0; row < kBandRows; ++row) {
    const int y = clamp(band * kBandRows + row - terms.padding, 0, source.size.height - 1);
    const uint32_t color = colors[row] = source.at(x, y) & ~kAlphaMask;
    words[0].word[row] = convert_to_halves(__byte_perm(color, 0, 0x4140), -32, -32);
    words[1].word[row] = convert_to_halves(color >> 16, -32, 0, 0, 32768);
    words[2].word[row] = convert_to_halves(__byte_perm(__dp4a(color, color, 0U), 0, 0x4021), 16, 16,
                                           -16 * kNormBias);
  }
  const int first = band * terms.columns + get_grid_x() - lane;
  uint4* warp_staging = staged[threadIdx.y];
  for (int t = 0; t < 3; ++t) warp_staging[3 * lane + t] = *reinterpret_cast<uint4*>(&words[t]);
  __syncwarp();
  for (int i = lane; i < 3 * kWarpSize; i += kWarpSize)
    terms.score_terms[3 * first + i] = warp_staging[i];

  static_assert(ColorBoxes::kSide == kBandRows);
  const ColorBox box = reduce_color_box(colors);
  if (lane % ColorBoxes::kSide == 0) boxes.at(get_grid_x() / ColorBoxes::kSide, band) = box;

  // The even column of a pair writes red and green, and the odd one blue and ones.
  const bool even = lane % 2 == 0;
  const uint32_t red = gather_bytes(colors, 0);
  const uint32_t green = gather_bytes(colors, 1);
  const uint32_t blue = gather_bytes(colors, 2);
  const uint32_t other = __shfl_xor_sync(kFullWarpMask, even ? blue : red, 1);
  const uint32_t other_green = __shfl_xor_sync(kFullWarpMask, green, 1);
  const uint32_t left = even ? red : other;
  const uint32_t right = even ? other : blue;
  reinterpret_cast<uint4*>(terms.sum_terms)[first + lane] = {
      __byte_perm(left, right, 0x5140), __byte_perm(left, right, 0x7362),
      even ? __byte_perm(green, other_green, 0x5140) : 0x01010101U,
      even ? __byte_perm(green, other_green, 0x7362) : 0x01010101U};
}

}  // namespace cudavision::gpu
