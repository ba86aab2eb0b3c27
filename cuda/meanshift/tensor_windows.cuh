#pragma once

#include <climits>

#include "cuda/meanshift/products.cuh"
#include "cuda/warp_reduce.cuh"

// Window sums on tensor cores; docs/mean-shift-method.md explains the method and why it is exact.
//
// A warp has 32 points, one in each lane. The upper 16 and lower 16 use separate products, so each
// half skips the rows that only the other needs.
namespace cudavision::gpu {

// A warp's shared memory for converting per-point values to fragments, and back.
union WarpExchange {
  struct {
    uint4 terms[kWarpSize];
    uint2 extra_terms[kWarpSize];  // the norm's low part, then the window's center and half width
  } points;
  int4 sums[2][kWarpSize + 4];  // color and count, then position; padded against bank conflicts
};

class TensorWindows {
 public:
  explicit TensorWindows(const PixelTerms& terms) : terms_(terms) {}

  // The whole warp must call this, with at least one lane active. Active lanes receive their sums
  // in `use`. The products need nearly all registers, so `get_mode` loads the point only when
  // needed.
  template <class GetMode, class Use>
  __device__ void sum_windows(const meanshift::PyramidLevel& pyramid_level, bool is_active,
                              WarpExchange& exchange, GetMode get_mode, Use use) const {
    // Coordinates are summed as bytes, so distant windows are processed in separate batches.
    constexpr int kMaxExtent = 255 - kBlockColumns;
    static_assert(2 * kMaxSpatialRadius + kBandRows <= kMaxExtent);
    bool is_pending = is_active;
    do {
      const meanshift::Mode mode = is_active ? get_mode() : meanshift::Mode{};
      meanshift::Window window =
          translate(pyramid_level.get_window(mode), terms_.padding, terms_.padding);
      const int left = warp_min(is_pending ? window.left : INT_MAX) & ~1;
      const bool fits_horizontally = is_pending && window.right - left <= kMaxExtent;
      const int top = warp_min(fits_horizontally ? window.top : INT_MAX) & -kBandRows;
      const bool is_in_batch = fits_horizontally && window.bottom - top <= kMaxExtent;
      window = is_in_batch ? translate(window, -left, -top) : meanshift::Window{255, 255, 0, 0};
      const meanshift::WindowSums sums =
          sum_batch(pyramid_level.color_radius_squared, mode.color, window, left, top, exchange);
      if (is_in_batch) use(sums);
      is_pending = is_pending && !is_in_batch;
    } while (__any_sync(kFullWarpMask, is_pending));
  }

 private:
  // The most that the registers allow. The default radius needs three or four.
  static constexpr int kPanelBlocks = 4;
  static constexpr int kPanelColumns = kPanelBlocks * kBlockColumns;
  static constexpr int kHalfPoints = kWarpSize / 2;

  // Horizontally adjacent blocks, and the rows of them that each half needs.
  struct Panel {
    int x, blocks;
    int first_row, lower_first_row, upper_last_row, last_row;
    int first_term;
  };

  __device__ static int get_lane() { return static_cast<int>(threadIdx.x % kWarpSize); }

  __device__ static meanshift::Window translate(const meanshift::Window& window, int dx, int dy) {
    return {window.left + dx, window.top + dy, window.right + dx, window.bottom + dy};
  }

  // Returns the lane's rank when the warp is sorted by `row`. Rows from 15 compare equal.
  __device__ static int rank_by_row(int row) {
    const int key = min(row, 15);
    uint32_t above = 0;
    uint32_t equal_lanes = kFullWarpMask;
#pragma unroll
    for (int bit = 8; bit > 0; bit /= 2) {
      const uint32_t set = __ballot_sync(kFullWarpMask, (key & bit) != 0);
      const uint32_t key_bit = (key & bit) != 0 ? kFullWarpMask : 0;
      above |= equal_lanes & ~set & key_bit;
      equal_lanes &= ~(set ^ key_bit);
    }
    return __popc(above | (equal_lanes & ((1U << get_lane()) - 1)));
  }

  // `window` is relative to `left` and `top`.
  __device__ meanshift::WindowSums sum_batch(int color_radius_squared, uint32_t color,
                                             const meanshift::Window& window, int left, int top,
                                             WarpExchange& exchange) const {
    const int rank = rank_by_row(window.top);
    store_point_terms(color_radius_squared, color, window, rank, exchange);
    int sums[2][4] = {};
    uint32_t bounds = window.left | window.top << 8 | window.right << 16 | window.bottom << 24;
    const int width = warp_max(window.right) + 1;
    for (int x = 0; x < width; x += kPanelColumns) {
      asm volatile("" : "+r"(bounds));  // keeps them in one register
      const bool touches = get_byte(bounds, 2) >= x && get_byte(bounds, 0) < x + kPanelColumns;
      const int lane_top = touches ? get_byte(bounds, 1) & -kBandRows : INT_MAX;
      const int lane_bottom = touches ? get_byte(bounds, 3) : -1;
      Panel panel{x,
                  divide_up(width - x, kBlockColumns),
                  warp_min(lane_top),
                  warp_min(rank >= kHalfPoints ? lane_top : INT_MAX),
                  warp_max(rank < kHalfPoints ? lane_bottom : -1),
                  warp_max(lane_bottom)};
      if (panel.last_row < 0) continue;  // a gap between windows
      panel.first_term = (top + panel.first_row) / kBandRows * terms_.columns + left + x;
      sum_panel<kPanelBlocks>(panel, exchange, sums);
    }

    __syncwarp();
    const int t = get_lane() % 4;
    for (int i = 0; i < 4; ++i) {
      const int* pair = &sums[i / 2][i % 2 * 2];
      reinterpret_cast<int2*>(&exchange.sums[t / 2][8 * i + get_lane() / 4])[t % 2] = {pair[0],
                                                                                       pair[1]};
    }
    __syncwarp();
    const int4 colors = exchange.sums[0][rank];
    const int4 position = exchange.sums[1][rank];
    const int count = -colors.w;
    return {count,
            count * (left - terms_.padding) - position.x,
            count * (top - terms_.padding) - position.y,
            {-colors.x, -colors.y, -colors.z}};
  }

  __device__ static void store_point_terms(int color_radius_squared, uint32_t color,
                                           const meanshift::Window& window, int rank,
                                           WarpExchange& exchange) {
    const int norm =
        static_cast<int>(__dp4a(color, color, 0U)) - color_radius_squared - 1 + 256 * kNormBias;
    __syncwarp();
    exchange.points.terms[rank] = {
        convert_to_halves(__byte_perm(color, 0, 0x4140), 0x1p-8F, 0x1p-8F),
        pack_halves(static_cast<float>(color >> 16) * 0x1p-8F,
                    static_cast<float>(norm >> 8) * 0x1p-11F),
        pack_halves(1, 0x1p-8F), convert_to_halves(window.bottom | window.top << 16, -1, 1)};
    exchange.points.extra_terms[rank] = {
        to_bits(to_half2(convert_to_halves(__byte_perm(norm, 0, 0x4040), 0x1p-4F, 0x1p-4F)) +
                __float2half2_rn(0x1p-5F)),
        convert_to_halves((window.left + window.right) | (window.right - window.left) << 16, 0.5F,
                          0.5F)};
    __syncwarp();
  }

  // This lane's fragments: two points of each half.
  template <int kBlocks>
  struct Points {
    half2 terms[2][2];
    uint32_t start[kBlocks][2][2];

    // A score starts at infinity in the columns outside its point's window.
    __device__ Points(const WarpExchange& exchange, int x) {
      const half2 columns =
          to_half2(convert_to_halves((x + get_lane() % 4 * 2) * 0x10001, 1, 1, 0, 1));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        terms[i / 2][i % 2] =
            reinterpret_cast<const half2*>(&exchange.points.terms[8 * i])[get_lane()];
        const uint2 extra_terms = exchange.points.extra_terms[8 * i + get_lane() / 4];
        const half2 span = to_half2(extra_terms.y);
        half2 offsets = columns - __low2half2(span);
#pragma unroll
        for (int block = 0; block < kBlocks; ++block, offsets += __float2half2_rn(kBlockColumns)) {
          const uint32_t inside = __hle2_mask(__habs2(offsets), __high2half2(span));
          start[block][i / 2][i % 2] = (extra_terms.x & inside) | (0x7c007c00U & ~inside);
        }
      }
    }
  };

  // Sums the first kBlocks of the panel's blocks, a band at a time.
  template <int kBlocks>
  __device__ void sum_panel(const Panel& panel, const WarpExchange& exchange,
                            int (&sums)[2][4]) const {
    if constexpr (kBlocks > 1) {
      if (panel.blocks < kBlocks) return sum_panel<kBlocks - 1>(panel, exchange, sums);
    }
    const int g = get_lane() / 4;
    const int t = get_lane() % 4;

    // Lanes with g of 4 and 5 supply the coordinates that are summed.
    constexpr uint32_t kEachByte = 0x01010101U;
    const uint32_t per_band = g == 5 ? kBandRows * kEachByte : 0;
    uint4 pixels[kBlocks];
    uint2 addends[kBlocks];
#pragma unroll
    for (int block = 0; block < kBlocks; ++block) {
      const uint32_t upper =
          g == 4 ? (panel.x + block * kBlockColumns + 2 * t) * kEachByte + 0x01000100U
                 : panel.first_row * kEachByte + 0x01010000U;
      addends[block] = {upper, upper + per_band / 2};
      const uint32_t far_term = pack_halves(32768, 32768);
      pixels[block] = {far_term, far_term, far_term, far_term};
    }
    const uint4* score_terms =
        terms_.score_terms + static_cast<uint32_t>((panel.first_term + g) * 3 + t);
    const uint2* sum_terms =
        terms_.sum_terms + static_cast<uint32_t>(panel.first_term * 2 + t * 4 + g);
    const auto load = [&](int block, bool is_needed) {
      if (is_needed && t < 3) pixels[block] = score_terms[block * kBlockColumns * 3];
      if (is_needed && g < 4) addends[block] = sum_terms[block * kBlockColumns * 2];
    };
#pragma unroll
    for (int block = 0; block < kBlocks; ++block) load(block, true);
    const Points<kBlocks> points(exchange, panel.x);

    // The last two terms are 1 below and above the window.
    const half2 row_slope = to_half2(t == 3 ? pack_halves(1, -1) : 0);
    int row = panel.first_row;
    half2 y = to_half2(convert_to_halves(row * 0x10001, 1, 1));
    const auto sum_band = [&](int half, bool is_last) {
      uint32_t masked[kBandRows][2];
#pragma unroll
      for (int r = 0; r < kBandRows; ++r) {
        const half2 row_position = r == 0 ? y : y + __float2half2_rn(r);
        for (int i = 0; i < 2; ++i)
          masked[r][i] = to_bits(__hfma2_sat(row_position, row_slope, points.terms[half][i]));
      }
#pragma unroll
      for (int block = 0; block < kBlocks; ++block) {
        sum_block(masked, points.start[block][half], pixels[block], addends[block], sums[half]);
        if (!is_last) continue;
        addends[block] = {addends[block].x + per_band, addends[block].y + per_band};
        load(block, row + kBandRows <= panel.last_row);  // into the registers just freed
      }
    };
    const auto sum_rows_until = [&](int last_row, bool upper, bool lower) {
#pragma unroll 1
      for (; row <= last_row; row += kBandRows, y += __float2half2_rn(kBandRows)) {
        score_terms += static_cast<uint32_t>(terms_.columns * 3);
        sum_terms += static_cast<uint32_t>(terms_.columns * 2);
        if (upper) sum_band(0, !lower);
        if (lower) sum_band(1, true);
      }
    };
    sum_rows_until(min(panel.lower_first_row - 1, panel.last_row), true, false);
    sum_rows_until(panel.upper_last_row, true, true);
    sum_rows_until(panel.last_row, false, true);
  }

  PixelTerms terms_;
};

}  // namespace cudavision::gpu
