#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "cpu/algorithms.hpp"
#include "cpu/copy.hpp"
#include "cpu/holefill/regions.hpp"
#include "cpu/mask.hpp"
#include "cpu/parallel.hpp"

namespace cudavision::cpu {
namespace {

using namespace holefill;

void add_pixels(BlobTotals& totals, int x, int y, uint64_t bits) {
  for_each_run(bits, [&](int first, int length) { totals.add_run(x + first, y, length); });
}

class CpuHoleFill final : public HoleFill {
 public:
  void run(const Frame& in, const Frame& out, const HoleFillParams& params,
           bool needs_result) override {
    original_.apply_threshold(in, params);
    mask_ = original_;
    result_ = {};
    max_speck_area_ = params.max_speck_area;
    if (params.max_hole_area != 0)
      result_.holes_filled = invert_small_components(LabelingPass::for_holes(params));
    if (params.max_speck_area != 0 || needs_result) {
      result_.specks_removed = invert_small_components(LabelingPass::for_specks(params));
    }
    if (needs_result) list_blobs(params);
    if (params.writes_whole_mask()) return write_mask(in, out, params.output);
    if (!params.writes_output()) return;
    copy_frame(in, out);
    write_changes(out, MaskCoding(params, in));
  }

  HoleFillResult get_result() override { return result_; }

  ComponentIds get_blob_ids() override {
    const Size size = mask_.size();
    blob_ids_.assign(size.area(), ComponentIds::kBackground);
    const Image<uint32_t> ids{blob_ids_.data(), size.width, size};
    regions_.for_each_band([&](int begin, int end) {
      regions_.for_each_segment(begin, end, [&](const Regions::RunSegment& segment) {
        const int region = regions_.find_region(segment.run);
        if (regions_[region].area <= max_speck_area_) return;
        const auto fill_runs = [&](int y, uint64_t bits) {
          for_each_run(bits, [&](int first, int length) {
            std::fill_n(&ids.at(64 * segment.word + first, y), length, region);
          });
        };
        fill_runs(segment.y, segment.upper);
        fill_runs(segment.y + 1, segment.lower);
      });
    });
    return {blob_ids_, regions_.run_count()};
  }

 private:
  // Returns the number of components inverted.
  int invert_small_components(const LabelingPass& pass) {
    regions_.label(mask_, pass);
    if (pass.max_area == 0) return 0;
    std::atomic<int> inverted_count = 0;
    regions_.for_each_band([&](int begin, int end) {
      regions_.for_each_segment(begin, end, [&](const Regions::RunSegment& segment) {
        if (regions_[regions_.find_region(segment.run)].area > pass.max_area) return;
        mask_.invert(segment.y, segment.word, segment.upper);
        mask_.invert(segment.y + 1, segment.word, segment.lower);
      });
      inverted_count += std::ranges::count_if(
          regions_.get_regions_in(begin, end),
          [&](const auto& region) { return region.area > 0 && region.area <= pass.max_area; });
    });
    return inverted_count;
  }

  static void keep_top_k(std::vector<BlobRank>& ranks, size_t count) {
    if (ranks.size() <= count) return;
    std::ranges::nth_element(ranks, ranks.begin() + static_cast<ptrdiff_t>(count), std::greater());
    ranks.resize(count);
  }

  // Counts the blobs and returns the largest in order. Call after the speck pass.
  std::vector<BlobRank> rank_blobs(const HoleFillParams& params) {
    std::vector<BlobRank> ranks;
    std::mutex mutex;
    regions_.for_each_band([&](int begin, int end) {
      std::vector<BlobRank> local_ranks;
      for (const auto [area, first_pixel] : regions_.get_regions_in(begin, end)) {
        if (area > LabelingPass::for_specks(params).max_area)
          local_ranks.push_back(make_blob_rank(area, first_pixel));
      }
      const int count = static_cast<int>(local_ranks.size());
      keep_top_k(local_ranks, params.max_blobs);
      const std::scoped_lock lock(mutex);
      result_.blob_count += count;
      ranks.insert(ranks.end(), local_ranks.begin(), local_ranks.end());
    });
    keep_top_k(ranks, params.max_blobs);
    std::ranges::sort(ranks, std::greater());
    return ranks;
  }

  void list_blobs(const HoleFillParams& params) {
    std::vector<BlobTotals> totals;
    for (const BlobRank rank : rank_blobs(params)) {
      regions_[regions_.find_region(regions_.find_run(get_first_pixel(rank)))].area =
          kListed | totals.size();
      totals.push_back({rank});
    }
    if (totals.empty()) return;
    std::mutex mutex;
    regions_.for_each_band([&](int begin, int end) {
      std::unordered_map<uint32_t, BlobTotals> parts;
      auto part = parts.end();
      regions_.for_each_segment(begin, end, [&](const Regions::RunSegment& segment) {
        const uint32_t list_entry = regions_[regions_.find_region(segment.run)].area;
        if ((list_entry & kListed) == 0) return;
        if (part == parts.end() || part->first != list_entry)
          part = parts.try_emplace(list_entry).first;
        add_pixels(part->second, 64 * segment.word, segment.y, segment.upper);
        add_pixels(part->second, 64 * segment.word, segment.y + 1, segment.lower);
      });
      const std::scoped_lock lock(mutex);
      for (const auto& [list_entry, sums] : parts) totals[list_entry & ~kListed].merge(sums);
    });
    for (const BlobTotals& blob : totals) result_.blobs.push_back(blob.to_blob());
  }

  void write_mask(const Frame& in, const Frame& out, MaskOutput output) {
    if (out.format.layout == Layout::kGray) return mask_.write(out);
    gray_.resize(out.size.area());
    const Frame gray = make_gray_frame({gray_.data(), out.size.width, out.size});
    mask_.write(gray);
    output == MaskOutput::kAlpha ? apply_alpha_mask(gray, in, out) : render_mask(gray, 1, out);
  }

  void write_changes(const Frame& out, const MaskCoding& coding) const {
    const Layout layout = out.format.layout;
    const ptrdiff_t step = get_pixel_step(layout);
    parallel_for_ranges(out.size.height, out.size.width / 8, [&](int begin, int end) {
      for (int y = begin; y < end; ++y) {
        mask_.for_each_change(original_, y, [&](int x, bool foreground) {
          for (int i = 0; i < step; ++i) {
            if (!coding.is_mask_byte(layout, i)) continue;
            out.planes[0].row(y)[x * step + i] =
                get_byte(foreground ? coding.foreground : coding.background, i);
          }
        });
      }
    });
  }

  BitMask original_, mask_;
  std::vector<uint8_t> gray_;
  Regions regions_;
  HoleFillResult result_;
  uint32_t max_speck_area_ = 0;
  std::vector<uint32_t> blob_ids_;
};

}  // namespace

template <>
std::unique_ptr<HoleFill> make() {
  return std::make_unique<CpuHoleFill>();
}

}  // namespace cudavision::cpu
