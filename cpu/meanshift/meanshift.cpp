#include <array>
#include <vector>

#include "common/error.hpp"
#include "common/meanshift/pyramid.hpp"
#include "cpu/algorithms.hpp"
#include "cpu/meanshift/iterate.hpp"
#include "cpu/meanshift/segment.hpp"
#include "cpu/parallel.hpp"
#include "cpu/rows.hpp"

namespace cudavision::cpu {
namespace {

using namespace meanshift;

ColorImage resize_image(std::vector<uint32_t>& storage, Size size) {
  storage.resize(size.area());
  return {storage.data(), size.width, size};
}

class CpuMeanShift final : public MeanShift {
 public:
  void run(const Frame& in, const Frame& out, const MeanShiftParams& params) override {
    const ColorImage source = resize_image(sources_[0], in.size);
    const ColorImage result = resize_image(results_[0], in.size);
    parallel_for_ranges(in.size.height, in.size.width, [&](int begin, int end) {
      for (int y = begin; y < end; ++y) read_colors(in, y, source.row(y));
    });
    positions_.resize(in.size.area());
    filter_pyramid(params, 0, source, result);
    if (params.mode == MeanShiftMode::kSegment) {
      region_count_ =
          segment_image({result, positions_.data(), params.color_radius, params.spatial_radius},
                        source, params.min_region_area, regions_);
    }
    write_colors(result, out);
  }

  void set_cancellation_check(const std::function<bool()>& is_cancelled) override {
    is_cancelled_ = is_cancelled;
  }

  int get_region_count() override { return region_count_; }

  ComponentIds get_region_ids() override {
    const size_t pixel_count = positions_.size();
    return {{reinterpret_cast<const uint32_t*>(regions_.parents().data()), pixel_count},
            pixel_count};
  }

 private:
  ChannelPlanes split_channels(const ColorImage& source) {
    ChannelPlanes planes;
    for (int channel = 0; channel < 3; ++channel) {
      channels_[channel].resize(source.size.area() + kPlanePadding);
      planes[channel] = {channels_[channel].data(), source.size.width, source.size};
      for (int i = 0; i < source.size.area(); ++i) {
        planes[channel].data[i] = get_byte(source.data[i], channel);
      }
    }
    return planes;
  }

  // Filters the coarser levels first, and then this one where they found edges.
  void filter_pyramid(const MeanShiftParams& params, int level, const ColorImage& source,
                      const ColorImage& result) {
    const bool is_top = level == params.pyramid_levels;
    if (!is_top) {
      const Size size = get_coarser_size(source.size);
      const ColorImage downsampled = resize_image(sources_[level + 1], size);
      const ColorImage coarse = resize_image(results_[level + 1], size);
      const PyramidLevel pyramid_level(params, level + 1, size);
      for_each_pixel(size, 25, [&](int x, int y) { pyr_down_pixel(source, downsampled, x, y); });
      filter_pyramid(params, level + 1, downsampled, coarse);
      for_each_pixel(size, 9, [&](int x, int y) { mark_edge(pyramid_level, coarse, x, y); });
      for_each_pixel(size, 9, [&](int x, int y) { pyr_up_pixel(coarse, result, x, y); });
    }
    const PyramidLevel pyramid_level(params, level, source.size);
    const ChannelPlanes planes = split_channels(source);
    for_each_pixel(source.size, 64, [&](int x, int y) {
      if (x % 16 == 0 && is_cancelled_ && is_cancelled_()) throw CancelledError();
      const bool needs_filtering = is_top || (result.at(x, y) & kAlphaMask) != 0;
      Mode mode{x, y, (needs_filtering ? source : result).at(x, y) & ~kAlphaMask};
      if (needs_filtering) mode = iterate_to_convergence(planes, pyramid_level, mode);
      result.at(x, y) = mode.color | (source.at(x, y) & kAlphaMask);
      positions_[y * source.size.width + x] = {static_cast<uint16_t>(mode.x),
                                               static_cast<uint16_t>(mode.y)};
    });
  }

  std::array<std::vector<uint32_t>, kMaxPyramidLevels + 1> sources_, results_;
  std::array<std::vector<uint16_t>, 3> channels_;
  std::vector<Position> positions_;
  DisjointSets regions_;
  int region_count_ = 0;
  std::function<bool()> is_cancelled_;
};

}  // namespace

template <>
std::unique_ptr<MeanShift> make() {
  return std::make_unique<CpuMeanShift>();
}

}  // namespace cudavision::cpu
