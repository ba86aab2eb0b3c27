#include <array>

#include "cuda/algorithms.hpp"
#include "cuda/meanshift/colors.hpp"
#include "cuda/meanshift/filter.hpp"
#include "cuda/meanshift/pyramid.hpp"
#include "cuda/meanshift/segment.hpp"

namespace cudavision::gpu {
namespace {

using namespace meanshift;

// A four-byte frame is used in place, because every step is symmetric in the three channels.
ColorImage get_color_image(Stream& stream, const Frame& frame, DeviceScratch<uint32_t>& scratch) {
  if (frame.format.layout != Layout::kPacked4) return scratch.reserve(stream, frame.size);
  return {reinterpret_cast<uint32_t*>(frame.planes[0].data), frame.planes[0].stride / 4,
          frame.size};
}

class GpuMeanShift final : public MeanShift {
 public:
  explicit GpuMeanShift(Stream& stream) : stream_(stream) {}

  void run(const Frame& in, const Frame& out, const MeanShiftParams& params) override {
    const int top = params.pyramid_levels;
    Levels<ColorImage> sources{get_color_image(stream_, in, sources_[0])};
    Levels<ColorImage> results{get_color_image(stream_, out, results_[0])};
    read_colors(stream_, in, sources[0]);
    for (int level = 1; level <= top; ++level) {
      sources[level] = sources_[level].reserve(stream_, get_coarser_size(sources[level - 1].size));
      results[level] = results_[level].reserve(stream_, sources[level].size);
      pyr_down(stream_, sources[level - 1], sources[level]);
    }

    const bool is_segmenting = params.mode == MeanShiftMode::kSegment;
    Position* positions = is_segmenting ? positions_.reserve(stream_, in.size.area()) : nullptr;
    for (int level = top; level >= 0; --level) {
      const PyramidLevel pyramid_level(params, level, sources[level].size);
      filter_.run(stream_, {pyramid_level, sources[level], results[level], level < top,
                            level == 0 ? positions : nullptr});
      if (level > 0) pyr_up(stream_, pyramid_level, results[level], results[level - 1]);
    }

    if (is_segmenting) {
      segmenter_.run(stream_, {results[0], positions, params.color_radius, params.spatial_radius},
                     sources[0], params.min_region_area);
    }
    write_colors(stream_, results[0], out);
  }

  int get_region_count() override { return segmenter_.get_region_count(stream_); }
  ComponentIds get_region_ids() override { return segmenter_.get_region_ids(stream_); }

 private:
  template <class T>
  using Levels = std::array<T, kMaxPyramidLevels + 1>;

  Stream& stream_;
  Levels<DeviceScratch<uint32_t>> sources_, results_;
  DeviceScratch<Position> positions_;
  LevelFilter filter_;
  Segmenter segmenter_;
};

}  // namespace

template <>
std::unique_ptr<MeanShift> make(Stream& stream) {
  return std::make_unique<GpuMeanShift>(stream);
}

}  // namespace cudavision::gpu
