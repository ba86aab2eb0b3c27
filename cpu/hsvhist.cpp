#include <algorithm>
#include <mutex>
#include <numeric>
#include <vector>

#include "common/hsvhist/arithmetic.hpp"
#include "cpu/algorithms.hpp"
#include "cpu/parallel.hpp"
#include "cpu/rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/hsvhist.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudavision::cpu::HWY_NAMESPACE {

using namespace hsvhist;

// Replaces each color with its class: (biased hue * bins + saturation bin) * 2 + colorful, or one
// past the last class if it is transparent.
void classify_row(uint32_t* pixels, int width, int saturation_bins, bool has_alpha) {
  const uint32_t min_visible_color = has_alpha ? 1U << 24 : 0;
  for (int x = 0; x < width; ++x) {
    const Pixel pixel(unpack_color(pixels[x]));
    const int cell =
        pixel.compute_biased_hue(compute_hue_scale(pixel.chroma)) * saturation_bins +
        pixel.compute_saturation_bin(compute_saturation_scale(pixel.value), saturation_bins);
    pixels[x] = pixels[x] < min_visible_color ? 2 * kBiasedHues * saturation_bins
                                              : 2 * cell + (pixel.is_colorful() ? 1 : 0);
  }
}

// `colors` is null if no pixel can be transparent.
void add_luma(const uint8_t* HWY_RESTRICT luma, const uint32_t* HWY_RESTRICT colors, int width,
              uint32_t* HWY_RESTRICT columns) {
  if (colors == nullptr) {
    for (int x = 0; x < width; ++x) columns[x] += luma[x];
  } else {
    for (int x = 0; x < width; ++x) columns[x] += luma[x] * uint32_t{colors[x] >= 1U << 24};
  }
}

}  // namespace cudavision::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudavision::cpu {
namespace {

using namespace hsvhist;

HWY_EXPORT(classify_row);
HWY_EXPORT(add_luma);

class CpuHsvHistogram final : public HsvHistogram {
 public:
  void run(const Frame& frame, const HistogramParams& params) override {
    counts_.assign(params.cell_count(), 0);
    colorful_.assign(params.hue_bins, 0);
    std::mutex totals_mutex;
    const int width = frame.size.width;
    const auto get_first_row = [&](int cell_row) {
      return shots::get_cell_edge(cell_row, shots::kRows, frame.size.height);
    };
    const bool has_alpha = frame.format.has_alpha;
    parallel_for_ranges(shots::kRows, width * get_first_row(1), [&](int begin, int end) {
      std::vector<uint32_t> classes(static_cast<size_t>(2 * kBiasedHues) * params.saturation_bins +
                                    1);
      std::vector<uint32_t> row(width);
      std::vector<uint32_t> columns(width);
      std::vector<uint8_t> luma(width);
      for (int cell_row = begin; cell_row < end; ++cell_row) {
        for (int y = get_first_row(cell_row); y < get_first_row(cell_row + 1); ++y) {
          read_colors(frame, y, row.data());
          HWY_DYNAMIC_DISPATCH(add_luma)(read_luma(frame, y, luma.data()),
                                         has_alpha ? row.data() : nullptr, width, columns.data());
          HWY_DYNAMIC_DISPATCH(classify_row)(row.data(), width, params.saturation_bins, has_alpha);
          count_row(row, classes);
        }
        sum_cell_row(columns, cell_row);
      }
      const std::scoped_lock lock(totals_mutex);
      add_to_totals(classes.data(), params);
    });
  }

  Histogram get_result() override { return {counts_, colorful_, luma_sums_}; }

 private:
  // Sums `columns` into one row of cells, and clears them.
  void sum_cell_row(std::vector<uint32_t>& columns, int row) {
    const auto get_first_column = [&](int cell) {
      return columns.begin() +
             shots::get_cell_edge(cell, shots::kColumns, static_cast<int>(columns.size()));
    };
    for (int cell = 0; cell < shots::kColumns; ++cell)
      luma_sums_[row * shots::kColumns + cell] =
          std::reduce(get_first_column(cell), get_first_column(cell + 1));
    std::ranges::fill(columns, 0);
  }

  // Adjacent pixels often share a class, which serializes their increments. Interleaving four
  // distant ranges avoids that dependency.
  static void count_row(const std::vector<uint32_t>& row, std::vector<uint32_t>& classes) {
    const size_t quarter = row.size() / 4;
    for (size_t x = 0; x < quarter; ++x) {
      for (size_t part = 0; part < 4; ++part) ++classes[row[part * quarter + x]];
    }
    for (size_t x = 4 * quarter; x < row.size(); ++x) ++classes[row[x]];
  }

  void add_to_totals(const uint32_t* classes, const HistogramParams& params) {
    for (int hue = 0; hue < kBiasedHues; ++hue) {
      const int bin = compute_hue_bin(hue, params.hue_bins);
      for (int saturation = 0; saturation < params.saturation_bins; ++saturation, classes += 2) {
        counts_[bin * params.saturation_bins + saturation] += classes[0] + classes[1];
        colorful_[bin] += classes[1];
      }
    }
  }

  std::vector<uint32_t> counts_, colorful_;
  std::array<uint32_t, shots::kCells> luma_sums_{};
};

}  // namespace

template <>
std::unique_ptr<HsvHistogram> make() {
  return std::make_unique<CpuHsvHistogram>();
}

}  // namespace cudavision::cpu
#endif
