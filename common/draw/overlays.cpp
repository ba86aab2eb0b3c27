#include "common/draw/overlays.hpp"

#include <algorithm>
#include <cmath>

#include "common/draw/rasterizer.hpp"

namespace cudavision {
namespace {

// Returns the fully saturated color of a hue from 0 to 1.
Rgb hue_to_rgb(float hue) {
  const auto channel = [&](float offset) {
    float sector = 6 * hue + offset;
    if (sector >= 6) sector -= 6;
    return static_cast<int>(255 * (1 - clamp(min(sector, 4 - sector), 0.0F, 1.0F)));
  };
  return {channel(5), channel(3), channel(1)};
}

float get_bin_center(int bin, int bins) {
  return (static_cast<float>(bin) + 0.5F) / static_cast<float>(bins);
}

// Interpolates from `from` to `to`; `weight` is in 256ths.
BlendColor mix_colors(BlendColor from, BlendColor to, int weight) {
  for (int i = 0; i < 3; ++i) {
    from.values[i] = (from.values[i] * (256 - weight) + to.values[i] * weight + 128) / 256;
  }
  return from;
}

// A piecewise linear approximation of log2(1 + count).
float approximate_log2(uint32_t count) {
  int exponent = 0;
  const float mantissa = std::frexp(static_cast<float>(count + 1), &exponent);
  return static_cast<float>(exponent - 2) + 2 * mantissa;
}

}  // namespace

// The GPU is idle while this runs, so cell colors are interpolated, not converted one by one.
void draw_histogram(DrawList& draw_list, const Histogram& histogram) {
  const int hue_count = static_cast<int>(histogram.colorful.size());
  const int saturation_count = static_cast<int>(histogram.counts.size()) / hue_count;
  const Size frame = draw_list.size();
  const int side = min(frame.width, frame.height) * 2 / 5;
  const int margin = side / 16;
  const BlendColor black = draw_list.make_color({0, 0, 0});
  const BlendColor white = draw_list.make_color({255, 255, 255});
  const Rect plot =
      draw_list.draw_outline({margin, frame.height - margin - side, side, side}, white);
  std::vector<int> tops(saturation_count + 1);
  for (int i = 0; i <= saturation_count; ++i) {
    tops[i] = plot.y + plot.height - plot.height * i / saturation_count;
  }
  const float gain = 205 / approximate_log2(max(std::ranges::max(histogram.counts), 1U));
  for (int hue = 0; hue < hue_count; ++hue) {
    const int left = plot.x + plot.width * hue / hue_count;
    const int right = plot.x + plot.width * (hue + 1) / hue_count;
    const BlendColor pure = draw_list.make_color(hue_to_rgb(get_bin_center(hue, hue_count)));
    for (int i = 0; i < saturation_count; ++i) {
      // Empty cells are drawn dimly, as a legend.
      const uint32_t count = histogram.counts[hue * saturation_count + i];
      const int value = count == 0 ? 30 : 51 + static_cast<int>(gain * approximate_log2(count));
      const int saturation = static_cast<int>(256 * get_bin_center(i, saturation_count));
      draw_list.fill({left, tops[i + 1], right - left, tops[i] - tops[i + 1]},
                     mix_colors(black, mix_colors(white, pure, saturation), value));
    }
  }
}

void draw_tiles(DrawList& draw_list, const TileStatistics& tiles, TileSource source,
                std::span<const unsigned> active) {
  constexpr int kTintOpacity = 96;
  // The mean that maps to red. Differences and detail are small even in active tiles.
  const double full_scale = source == TileSource::kLuma         ? 255
                            : source == TileSource::kDifference ? 24
                                                                : 4;
  constexpr int kMaxHeat = 63;
  std::array<BlendColor, kMaxHeat + 1> tints{};
  for (int heat = 0; heat <= kMaxHeat; ++heat) {
    tints[heat] = draw_list.make_color(
        hue_to_rgb(static_cast<float>(kMaxHeat - heat) / kMaxHeat * 2 / 3), kTintOpacity);
  }
  const BlendColor white = draw_list.make_color({255, 255, 255});
  tiles.for_each([&](unsigned index, Rect area, double mean) {
    if (!active.empty() && active.front() == index) {
      area = draw_list.draw_outline(area, white);
      active = active.subspan(1);
    }
    draw_list.fill(area, tints[min(static_cast<int>(mean * (kMaxHeat / full_scale)), kMaxHeat)]);
  });
}

void draw_blobs(DrawList& draw_list, std::span<const Blob> blobs) {
  // Mid-gray in luma, so that it shows on both values of a GRAY8 mask.
  for (const Blob& blob : blobs)
    draw_list.draw_outline(blob.box, draw_list.make_color({255, 40, 200}));
}

void draw_tracks(DrawList& draw_list, const track::Tracker& tracker) {
  constexpr int kTotalsScale = 2;
  ShapeRasterizer rasterizer(draw_list, {255, 230, 0});
  const double digit_height = rasterizer.digit_height();
  for (const track::Track& track : tracker.tracks()) {
    if (!track.is_reported) continue;
    const track::Box& box = track.box;
    rasterizer.draw_rect(box.to_rect());
    rasterizer.draw_number(track.id, {box.left, box.top - digit_height});
    for (size_t i = 1; i < track.trail.size(); ++i)
      rasterizer.draw_line(track.trail[i - 1], track.trail[i]);
  }
  const track::Counts& counts = tracker.counts();
  for (size_t i = 0; i < tracker.lines().size(); ++i) {
    const auto [from, to] = tracker.lines()[i];
    rasterizer.draw_line(from, to);
    // Each total is drawn on the side that its crossings lead to.
    const Point2d direction{to.x - from.x, to.y - from.y};
    for (const int side : {1, -1}) {
      const double normal_offset =
          side * kTotalsScale * digit_height / std::hypot(direction.x, direction.y);
      rasterizer.draw_number(
          (side > 0 ? counts.forward : counts.backward)[i],
          {from.x + direction.x / 10 - direction.y * normal_offset - digit_height,
           from.y + direction.y / 10 + direction.x * normal_offset - digit_height},
          kTotalsScale);
    }
  }
  for (size_t i = 0; i < tracker.zones().size(); ++i) {
    const std::vector<Point2d>& corners = tracker.zones()[i].corners;
    for (size_t j = 0; j < corners.size(); ++j)
      rasterizer.draw_line(corners[j], corners[(j + 1) % corners.size()]);
    rasterizer.draw_number(counts.occupancy[i],
                           {corners[0].x + digit_height / 2, corners[0].y + digit_height / 2},
                           kTotalsScale);
  }
}

}  // namespace cudavision
