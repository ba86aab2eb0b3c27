#include "cpu/algorithms.hpp"
#include "cpu/copy.hpp"
#include "cpu/parallel.hpp"

namespace cudavision::cpu {
namespace {

// Calls `blend(pointer)` for each of the component's samples in `rect`.
template <int kStep, class Blend>
void blend_samples(const FillRect& rect, const Component& component, Blend blend) {
  const Rect area = rect.get_sample_area(component);
  for (int y = area.y; y < area.y + area.height; ++y) {
    uint8_t* row = component.plane.row(y);
    for (ptrdiff_t x = area.x; x < area.x + area.width; ++x) blend(row + x * kStep);
  }
}

// Packed RGB is blended a pixel at a time, so that the loop vectorizes.
template <Layout L>
void fill_rect(const Frame& frame, const FillRect& rect) {
  const BlendColor color = rect;
  if constexpr (is_rgb(L)) {
    std::array values{color.values[0], color.values[1], color.values[2], uint8_t{255}};
    if (frame.format.is_blue_first) std::swap(values[0], values[2]);
    const BlendColor alpha_color{{}, frame.format.has_alpha ? color.opacity : uint8_t{0}};
    const auto blend = [=](uint8_t* pixel) {
      for (int i = 0; i < get_pixel_step(L); ++i) {
        pixel[i] = (i < 3 ? color : alpha_color).blend(pixel[i], values[i]);
      }
    };
    blend_samples<get_pixel_step(L)>(rect, {frame.planes[0], get_pixel_step(L), 0, 0}, blend);
  } else {
    for (int i = 0; i < frame.component_count(); ++i) {
      const auto blend = [color, value = color.values[i], format = frame.format](uint8_t* sample) {
        const int background = load_sample<get_sample_bytes(L)>(sample);
        store_sample<get_sample_bytes(L)>(sample, is_high_bit_depth(L)
                                                      ? color.blend(background, value, format)
                                                      : color.blend(background, value));
      };
      if (i == 0) blend_samples<get_pixel_step(L)>(rect, frame.get_component(i), blend);
      if (i > 0) blend_samples<get_chroma_step(L)>(rect, frame.get_component(i), blend);
    }
  }
}

class CpuOverlayRenderer final : public OverlayRenderer {
 public:
  void run(const Frame& in, const Frame& out, const DrawList& draw_list) override {
    if (in.planes[0].data != out.planes[0].data) copy_frame(in, out);
    const std::span<const FillRect> rects = draw_list.rects();
    const int count = static_cast<int>(rects.size());
    const int cost = min(DrawList::kMaxRectArea, out.size.area() / max(count, 1));
    parallel_for_ranges(count, cost, [&](int begin, int end) {
      dispatch_layout(out.format.layout, [&]<Layout L>() {
        for (const FillRect& rect : rects.subspan(begin, end - begin)) fill_rect<L>(out, rect);
      });
    });
  }
};

}  // namespace

template <>
std::unique_ptr<OverlayRenderer> make() {
  return std::make_unique<CpuOverlayRenderer>();
}

}  // namespace cudavision::cpu
