#include "cpu/motion/downscale.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/motion/downscale.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudavision::cpu::HWY_NAMESPACE {

using namespace motion;

void sum_columns(const Plane& plane, SourceRange rows, const Format& format,
                 std::vector<int>& columns) {
  std::ranges::fill(columns, 0);
  int* HWY_RESTRICT sums = columns.data();
  const auto count = static_cast<ptrdiff_t>(columns.size());
  const int shift = format.shift_to_8bit();
  for (int y = rows.begin; y < rows.end; ++y) {
    const uint8_t* HWY_RESTRICT row = plane.row(y);
    if (is_high_bit_depth(format.layout)) {
      for (ptrdiff_t x = 0; x < count; ++x) sums[x] += load_sample<2>(row + 2 * x) >> shift & 0xff;
    } else {
      for (ptrdiff_t x = 0; x < count; ++x) sums[x] += row[x];
    }
  }
}

// A component's column sums are `step` apart.
void average_horizontally(const int* HWY_RESTRICT columns, ptrdiff_t step, int rows, int factor,
                          int length, int shift, std::vector<int>& means) {
  int* HWY_RESTRICT out = means.data();
  const int width = static_cast<int>(means.size());
  for (int x = 0; x < width; ++x) {
    const SourceRange x_range(x, factor, length, shift);
    int sum = columns[x_range.begin * step];
    for (int i = x_range.begin + 1; i < x_range.end; ++i) sum += columns[i * step];
    out[x] = sum;
  }
  for (int x = 0; x < width; ++x)
    out[x] = compute_rounded_mean(out[x], rows * SourceRange(x, factor, length, shift).count());
}

void convert_colors(const std::array<std::vector<int>, 3>& means, ColorConverter converter,
                    uint32_t* HWY_RESTRICT colors) {
  const auto& [first, second, third] = means;
  for (size_t x = 0, width = first.size(); x < width; ++x)
    colors[x] = converter.convert(first[x], second[x], third[x]);
}

}  // namespace cudavision::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudavision::cpu {

using namespace motion;

HWY_EXPORT(sum_columns);
HWY_EXPORT(average_horizontally);
HWY_EXPORT(convert_colors);

Downscaler::Downscaler(const Frame& frame, const ModelSize& model_size)
    : frame_(frame), model_size_(model_size) {
  const Layout layout = frame.format.layout;
  for (int i = 0; i < get_plane_count(layout); ++i)
    columns_[i].resize(frame.get_plane_extent(i).width / get_sample_bytes(layout));
  for (std::vector<int>& means : means_) means.resize(model_size.size.width);
}

void Downscaler::write_row(int y, uint32_t* colors) {
  const Layout layout = frame_.format.layout;
  for (int i = 0; i < frame_.component_count(); ++i) {
    const Component component = frame_.get_component(i);
    const SourceRange rows(y, model_size_.factor, frame_.size.height, component.shift_y);
    const int plane = min(i, get_plane_count(layout) - 1);
    if (plane == i)
      HWY_DYNAMIC_DISPATCH(sum_columns)(frame_.planes[i], rows, frame_.format, columns_[i]);
    const ptrdiff_t first =
        (component.plane.data - frame_.planes[plane].data) / get_sample_bytes(layout);
    HWY_DYNAMIC_DISPATCH(average_horizontally)(
        &columns_[plane][first], component.step / get_sample_bytes(layout), rows.count(),
        model_size_.factor, frame_.size.width, component.shift_x, means_[i]);
  }
  HWY_DYNAMIC_DISPATCH(convert_colors)(means_, ColorConverter(frame_), colors);
}

}  // namespace cudavision::cpu
#endif
