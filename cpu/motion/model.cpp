#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "common/motion/global_shift.hpp"
#include "cpu/algorithms.hpp"
#include "cpu/mask.hpp"
#include "cpu/motion/downscale.hpp"
#include "cpu/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/motion/model.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// The planes never overlap, but there are too many for the compiler's run-time alias checks.
#ifdef __clang__
#define ASSUME_NO_ALIASING _Pragma("clang loop vectorize(assume_safety)")
#else
#define ASSUME_NO_ALIASING _Pragma("GCC ivdep")
#endif

HWY_BEFORE_NAMESPACE();
namespace cudavision::cpu::HWY_NAMESPACE {

using namespace motion;

// `row` has `margin` bytes of padding on each side.
void replicate_edges(uint8_t* row, int width, int margin) {
  std::memset(row - margin, row[0], margin);
  std::memset(row + width, row[width - 1], margin);
}

const uint8_t* get_clamped_row(const Image<uint8_t>& image, int y) {
  return image.row(clamp(y, 0, image.size.height - 1));
}

// `can_update` and `mask` are scratch rows; `mask` has kDilationRadius padding on each side.
void update_background_row(const ModelPlanes& source_planes, int y,
                           const UpdateParams& source_update, uint8_t* HWY_RESTRICT can_update,
                           uint8_t* HWY_RESTRICT mask) {
  const ModelPlanes planes = source_planes;
  const UpdateParams update = source_update;
  const ptrdiff_t width = planes.size.width;
  const ptrdiff_t first = static_cast<ptrdiff_t>(y) * planes.pitch;
  std::memcpy(mask, planes.mask().row(y), width);
  replicate_edges(mask, planes.size.width, kDilationRadius);
  const uint8_t* above = get_clamped_row(planes.mask(), y - kDilationRadius);
  const uint8_t* below = get_clamped_row(planes.mask(), y + kDilationRadius);
  for (ptrdiff_t x = 0; x < width; ++x)
    can_update[x] =
        mask[x] | mask[x - kDilationRadius] | mask[x + kDilationRadius] | above[x] | below[x];
  const uint32_t* colors = planes.colors() + first;
  ASSUME_NO_ALIASING
  for (ptrdiff_t x = 0; x < width; ++x) {
    PixelState pixel_state = planes.load(first + x);
    can_update[x] =
        static_cast<uint8_t>(pixel_state.update_background(colors[x], can_update[x] != 0, update));
    planes.store(first + x, pixel_state);
  }
  if (update.sample_index < 0) return;

  uint32_t* newest = planes.samples(update.sample_index) + first;
  ASSUME_NO_ALIASING
  for (ptrdiff_t x = 0; x < width; ++x)
    newest[x] ^= (newest[x] ^ colors[x]) & -uint32_t{can_update[x]};
  uint32_t* gain_steps = planes.gains() + first;
  uint32_t has_gain_step = 0;
  ASSUME_NO_ALIASING
  for (ptrdiff_t x = 0; x < width; ++x) {
    gain_steps[x] = compute_model_gain_step(static_cast<int>(gain_steps[x]));
    has_gain_step |= gain_steps[x] ^ kFixedOne;
    planes.means()[first + x] =
        apply_gain_to_mean(planes.means()[first + x], static_cast<int>(gain_steps[x]));
  }
  for (int sample_index = 0; sample_index < kSampleCount && has_gain_step != 0; ++sample_index) {
    uint32_t* samples = planes.samples(sample_index) + first;
    ASSUME_NO_ALIASING
    for (ptrdiff_t x = 0; x < width; ++x)
      samples[x] = apply_gain(samples[x], static_cast<int>(gain_steps[x]));
  }
}

void estimate_cell_gains(const ModelPlanes& planes, int cell_row, CellGain* cells) {
  const int width = planes.size.width;
  // `frame` packs a luma sum in its low half and a pixel count in its high half.
  std::vector<uint32_t> frame(planes.pitch);
  std::vector<uint32_t> background(planes.pitch);
  for (int y = cell_row * kCellSide; y < min((cell_row + 1) * kCellSide, planes.size.height); ++y) {
    const uint8_t* mask = planes.mask().row(y);
    const uint32_t* colors = planes.colors() + static_cast<ptrdiff_t>(y) * planes.pitch;
    const uint32_t* means = planes.means() + static_cast<ptrdiff_t>(y) * planes.pitch;
    ASSUME_NO_ALIASING
    for (int x = 0; x < width; ++x) {
      const uint32_t is_background = mask[x] == 0 ? ~0U : 0;
      frame[x] += ((colors[x] & 0xff) | 1U << 16) & is_background;
      background[x] += round_mean(means[x]) & is_background;
    }
  }
  for (int x = 0; x < width; x += kCellSide) {
    const auto sum = [x](const std::vector<uint32_t>& columns) {
      return static_cast<int>(std::reduce(&columns[x], &columns[x] + kCellSide));
    };
    cells[x / kCellSide] =
        CellGain::from_sums(sum(frame) & 0xffff, sum(background), sum(frame) >> 16);
  }
}

int score_shift(const ModelPlanes& source_planes, int shift_index) {
  const ModelPlanes planes = with_shift(source_planes, shift_index);
  int score = 0;
  for (ptrdiff_t y = 0; y < planes.size.height - 1; y += kCellSide) {
    for (ptrdiff_t x = 0; x < planes.size.width - 1; ++x)
      score += score_gradient_match(planes, y * planes.pitch + x);
  }
  return score;
}

void compare_row(const ModelPlanes& source_planes, int y, const Image<int>& cells, int median,
                 SubpixelOffsets subpixel_offsets, int threshold_scale) {
  const ModelPlanes planes = source_planes;
  const ptrdiff_t first = static_cast<ptrdiff_t>(y) * planes.pitch;
  uint32_t* gains = planes.gains() + first;
  const LerpTaps y_taps(y, cells.size.height);
  const auto interpolate_column = [&](int x) {
    return LerpTaps::lerp(cells.at(x, y_taps.first), cells.at(x, y_taps.second), y_taps.weight);
  };
  for (int x = 0; x < planes.size.width; x += kCellSide / 2) {
    const LerpTaps x_taps(x, cells.size.width);
    const int left = interpolate_column(x_taps.first);
    const int right = interpolate_column(x_taps.second);
    for (int i = 0; i < kCellSide / 2; ++i)
      gains[x + i] = LerpTaps::lerp(left, right, x_taps.weight + i);
  }
  const ptrdiff_t end = first + planes.size.width;
  ASSUME_NO_ALIASING
  for (ptrdiff_t index = first; index < end; ++index)
    compare_pixel(planes, index, static_cast<int>(planes.gains()[index]), median, subpixel_offsets,
                  threshold_scale);
}

// `columns` is a scratch row with kVoteRadius padding on each side.
void count_votes(const ModelPlanes& planes, int y, uint8_t* HWY_RESTRICT columns) {
  const int width = planes.size.width;
  std::array<const uint8_t*, 2 * kVoteRadius + 1> rows{};
  for (int i = 0; i <= 2 * kVoteRadius; ++i)
    rows[i] = get_clamped_row(planes.votes(), y + i - kVoteRadius);
  for (int x = 0; x < width; ++x)
    columns[x] = sum_weighted_votes(rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x]);
  replicate_edges(columns, width, kVoteRadius);
  const uint8_t* roi_mask = planes.roi_mask().row(y);
  uint8_t* HWY_RESTRICT mask = planes.raw_mask().row(y);
  for (ptrdiff_t x = 0; x < width; ++x) {
    const int votes = sum_weighted_votes(columns[x - 2], columns[x - 1], columns[x], columns[x + 1],
                                         columns[x + 2]);
    mask[x] = roi_mask[x] & (votes >= kMinVotes ? 255 : 0);
  }
}

}  // namespace cudavision::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudavision::cpu {
namespace {

using namespace motion;

HWY_EXPORT(update_background_row);
HWY_EXPORT(estimate_cell_gains);
HWY_EXPORT(score_shift);
HWY_EXPORT(compare_row);
HWY_EXPORT(count_votes);

class CpuModel final : public Model {
 public:
  void configure(const ModelSize& model_size, std::span<const uint8_t> roi_mask) override {
    model_size_ = model_size;
    const ptrdiff_t plane_length = ModelPlanes(model_size.size).plane_length();
    words_.resize(plane_length * ModelPlanes::kWordsPerPixel);
    bytes_.resize(plane_length * ModelPlanes::kBytesPerPixel);
    planes_ = {model_size.size, words_.data(), bytes_.data(), planes_.shift};
    for (int y = 0; y < model_size.size.height; ++y)
      std::copy_n(&roi_mask[static_cast<size_t>(y) * model_size.size.width], model_size.size.width,
                  planes_.roi_mask().row(y));
    cell_gains_.resize(model_size.cells.area());
    gains_.resize(model_size.cells.area());
    cell_statistics_.resize(model_size.cells.area());
  }

  Frame compare_frame(const Frame& frame, const UpdateParams& update) override {
    now_ = update.now;
    if (update.is_reset) std::fill_n(planes_.mask().data, planes_.plane_length(), 0);
    if (update.is_reset) planes_.shift = 0;
    for_each_band(
        [&](int begin, int end) { downscale_and_update_model(frame, update, begin, end); });
    const std::array scores = score_shifts();
    const int shift_index = find_best_shift(scores.data(), model_size_.cells);
    const SubpixelOffsets subpixel_offsets =
        estimate_subpixel_offsets(scores.data(), shift_index, planes_.pitch);
    planes_ = with_shift(planes_, shift_index);
    const int median = find_median_gain();
    const Image<CellGain> cell_gains{cell_gains_.data(), model_size_.cells.width,
                                     model_size_.cells};
    const Image<int> gains{gains_.data(), model_size_.cells.width, model_size_.cells};
    for_each_band([&](int begin, int end) {
      for (int y = begin; y < end; ++y) {
        for (int x = 0; x < model_size_.cells.width; ++x)
          gains.at(x, y) = smooth_gain(cell_gains, x, y, median);
      }
    });
    for_each_band([&](int begin, int end) {
      for (int y = get_first_row(begin); y < get_first_row(end); ++y)
        HWY_DYNAMIC_DISPATCH(compare_row)(planes_, y, gains, median, subpixel_offsets,
                                          update.threshold_scale);
    });
    std::vector<uint8_t> columns(model_size_.size.width + 2 * kVoteRadius);
    for (int y = 0; y < model_size_.size.height; ++y)
      HWY_DYNAMIC_DISPATCH(count_votes)(planes_, y, &columns[kVoteRadius]);
    if (update.is_warming_up) std::fill_n(planes_.raw_mask().data, planes_.plane_length(), 0);
    return make_gray_frame(planes_.raw_mask());
  }

  Frame mask() override { return make_gray_frame(planes_.mask()); }
  void compute_cell_statistics() override {}

  std::span<const CellStatistics> get_cell_statistics() override {
    for_each_band([&](int begin, int end) {
      for (int cell = begin * model_size_.cells.width; cell < end * model_size_.cells.width;
           ++cell) {
        CellStatisticsAccumulator total;
        int area = 0;
        uint32_t min_mean = UINT32_MAX;
        uint32_t max_mean = 0;
        for_each_pixel(cell, [&](int x, int y) {
          min_mean = min(min_mean, planes_.means()[y * planes_.pitch + x]);
          max_mean = max(max_mean, planes_.means()[y * planes_.pitch + x]);
          if (planes_.mask().at(x, y) == 0) return;
          ++area;
          total.add({planes_, x, y, now_});
        });
        cell_statistics_[cell] = total.to_statistics(area, static_cast<int>(max_mean - min_mean));
      }
    });
    return cell_statistics_;
  }

  void erase_cells(std::span<const uint8_t> cells) override {
    for (int cell = 0; cell < model_size_.cells.area(); ++cell) {
      if (cells[cell] != 0)
        for_each_pixel(cell, [&](int x, int y) { planes_.mask().at(x, y) = 0; });
    }
  }

  void render_mask(const Frame& out) override { cpu::render_mask(mask(), model_size_.factor, out); }

 private:
  // Calls `body(begin, end)` on rows of cells, on all cores.
  void for_each_band(const std::function<void(int, int)>& body) const {
    parallel_for_ranges(model_size_.cells.height, model_size_.size.width * kCellSide * kSampleCount,
                        body);
  }

  int get_first_row(int cell_row) const {
    return min(cell_row * kCellSide, model_size_.size.height);
  }

  template <class Visit>
  void for_each_pixel(int cell, Visit visit) const {
    const int row = cell / model_size_.cells.width;
    const int left = cell % model_size_.cells.width * kCellSide;
    const int right = min(left + kCellSide, model_size_.size.width);
    for (int y = get_first_row(row), bottom = get_first_row(row + 1); y < bottom; ++y) {
      for (int x = left; x < right; ++x) visit(x, y);
    }
  }

  void downscale_and_update_model(const Frame& frame, const UpdateParams& update, int begin,
                                  int end) {
    Downscaler downscaler(frame, model_size_);
    std::vector<uint8_t> can_update(model_size_.size.width);
    std::vector<uint8_t> mask(model_size_.size.width + 2 * kDilationRadius);
    for (int row = begin; row < end; ++row) {
      for (int y = get_first_row(row); y < get_first_row(row + 1); ++y) {
        const int first = y * planes_.pitch;
        if (!update.is_reset)
          HWY_DYNAMIC_DISPATCH(update_background_row)(planes_, y, update, can_update.data(),
                                                      &mask[kDilationRadius]);
        downscaler.write_row(y, planes_.colors() + first);
        for (int x = 0; update.is_reset && x < model_size_.size.width; ++x)
          initialize_pixel(planes_, x, y, update);
      }
      HWY_DYNAMIC_DISPATCH(estimate_cell_gains)(
          planes_, row, &cell_gains_[static_cast<size_t>(row) * model_size_.cells.width]);
    }
  }

  std::array<int, kShiftCount> score_shifts() const {
    std::array<int, kShiftCount> scores{};
    parallel_for_ranges(kShiftCount, model_size_.cells.area() * kCellSide, [&](int begin, int end) {
      for (int shift_index = begin; shift_index < end; ++shift_index)
        scores[shift_index] = HWY_DYNAMIC_DISPATCH(score_shift)(planes_, shift_index);
    });
    return scores;
  }

  int find_median_gain() const {
    std::vector<int> bins;
    for (const CellGain& cell_gain : cell_gains_) {
      if (cell_gain.has_enough_background_pixels()) bins.push_back(cell_gain.bin());
    }
    if (bins.empty()) return kFixedOne;
    const auto middle = bins.begin() + std::ssize(bins) / 2;
    std::ranges::nth_element(bins, middle);
    return *middle * kGainBinWidth;
  }

  ModelSize model_size_;
  std::vector<uint32_t> words_;
  std::vector<uint8_t> bytes_;
  ModelPlanes planes_{{}};
  std::vector<CellGain> cell_gains_;
  std::vector<int> gains_;
  std::vector<CellStatistics> cell_statistics_;
  uint32_t now_ = 0;
};

}  // namespace

template <>
std::unique_ptr<Model> make() {
  return std::make_unique<CpuModel>();
}

}  // namespace cudavision::cpu
#endif
