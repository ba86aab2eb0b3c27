#include "cpu/meanshift/iterate.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/meanshift/iterate.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudavision::cpu::HWY_NAMESPACE {

using namespace meanshift;

namespace hn = hwy::HWY_NAMESPACE;

// A lane sums one column of the window: at most 129 * 255, which fits 16 bits.
using Lanes16 = hn::CappedTag<uint16_t, kPlanePadding>;
using Vector = hn::Vec<Lanes16>;

HWY_INLINE Vector broadcast(int value) { return hn::Set(Lanes16(), static_cast<uint16_t>(value)); }

// The square is at most 255 * 255, so wrapping arithmetic gives it exactly.
HWY_INLINE Vector square_difference(Vector a, Vector b) {
  const Vector difference = hn::Sub(a, b);
  return hn::Mul(difference, difference);
}

// Returns a value that is below `limit` exactly where r + g + b is within the color radius.
template <bool kWideRadius>
HWY_INLINE Vector compute_distance_key(Vector r, Vector g, Vector b, int color_radius_squared) {
  if constexpr (!kWideRadius) return hn::SaturatedAdd(hn::SaturatedAdd(r, g), b);
  // The sum needs 18 bits, so compare quarters. A square is 0 or 1 modulo 4.
  const Vector quarters =
      hn::Add(hn::Add(hn::ShiftRight<2>(r), hn::ShiftRight<2>(g)), hn::ShiftRight<2>(b));
  const Vector remainders = hn::And(hn::Add(hn::Add(r, g), b), broadcast(3));
  return hn::Add(quarters,
                 hn::ShiftRight<2>(hn::Add(remainders, broadcast(3 - color_radius_squared % 4))));
}

HWY_INLINE int sum_lanes(Vector lanes) {
  const hn::Repartition<uint32_t, Lanes16> wide;
  const auto pairs = hn::BitCast(wide, lanes);
  const auto sums = hn::Add(hn::And(pairs, hn::Set(wide, 0xffff)), hn::ShiftRight<16>(pairs));
  return static_cast<int>(hn::GetLane(hn::SumOfLanes(wide, sums)));
}

template <bool kWideRadius>
HWY_INLINE WindowSums sum_window(const ChannelPlanes& source, const PyramidLevel& level,
                                 Mode mode) {
  const Lanes16 d;
  const int lanes = static_cast<int>(hn::Lanes(d));
  const Window window = level.get_window(mode);
  const Vector center_r = broadcast(get_byte(mode.color, 0));
  const Vector center_g = broadcast(get_byte(mode.color, 1));
  const Vector center_b = broadcast(get_byte(mode.color, 2));
  WindowSums sums{};
  for (int x = window.left; x <= window.right; x += lanes) {
    const Vector limit = hn::IfThenElseZero(
        hn::FirstN(d, window.right - x + 1),
        broadcast((kWideRadius ? level.color_radius_squared / 4 : level.color_radius_squared) + 1));
    Vector red = hn::Zero(d);
    Vector green = red;
    Vector blue = red;
    Vector count = red;
    Vector rows_to_end = red;  // a running sum of `count` weights each row without a multiply
    for (int y = window.top; y <= window.bottom; ++y) {
      const ptrdiff_t offset = static_cast<ptrdiff_t>(y) * source[0].pitch + x;
      const Vector r = hn::LoadU(d, source[0].data + offset);
      const Vector g = hn::LoadU(d, source[1].data + offset);
      const Vector b = hn::LoadU(d, source[2].data + offset);
      const auto is_in_range =
          hn::Lt(compute_distance_key<kWideRadius>(
                     square_difference(r, center_r), square_difference(g, center_g),
                     square_difference(b, center_b), level.color_radius_squared),
                 limit);
      red = hn::Add(red, hn::IfThenElseZero(is_in_range, r));
      green = hn::Add(green, hn::IfThenElseZero(is_in_range, g));
      blue = hn::Add(blue, hn::IfThenElseZero(is_in_range, b));
      count = hn::Add(count, hn::IfThenElseZero(is_in_range, broadcast(1)));
      rows_to_end = hn::Add(rows_to_end, count);
    }
    const int match_count = sum_lanes(count);
    sums.count += match_count;
    sums.x += match_count * x + sum_lanes(hn::Mul(count, hn::Iota(d, 0)));
    sums.y += match_count * (window.bottom + 1) - sum_lanes(rows_to_end);
    sums.color = {sums.color.r + sum_lanes(red), sums.color.g + sum_lanes(green),
                  sums.color.b + sum_lanes(blue)};
  }
  return sums;
}

Mode run_iterations(const ChannelPlanes& source, const PyramidLevel& level, Mode mode) {
  for (int i = 0; i < level.max_iterations; ++i) {
    const WindowSums sums = level.color_radius_squared < UINT16_MAX
                                ? sum_window<false>(source, level, mode)
                                : sum_window<true>(source, level, mode);
    if (!level.advance(mode, sums)) break;
  }
  return mode;
}

}  // namespace cudavision::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudavision::cpu {

using namespace meanshift;

HWY_EXPORT(run_iterations);

Mode iterate_to_convergence(const ChannelPlanes& source, const PyramidLevel& level, Mode start) {
  return HWY_DYNAMIC_DISPATCH(run_iterations)(source, level, start);
}

}  // namespace cudavision::cpu
#endif
