#include <algorithm>
#include <cstring>
#include <utility>

#include "cuda/algorithms.hpp"
#include "cuda/holefill/blobs.hpp"
#include "cuda/holefill/label.cuh"
#include "cuda/holefill/mask.cuh"
#include "cuda/holefill/measure.cuh"
#include "cuda/holefill/tile_boundaries.cuh"
#include "cuda/mask.hpp"
#include "cuda/transfer.hpp"

namespace cudavision::gpu {
namespace {

using holefill::LabelingPass;
using holefill::MaskCoding;

template <Layout L>
__device__ void label_frame(Frame in, MaskCoding coding, RunForest forest, LabelingPass pass,
                            MaskCounters* counters) {
  if (ThreadWord().index == 0) *counters = {};
  label_tile(forest, pass, transpose_nibbles(PixelColumn<L>(in).threshold_rows(in.format, coding)));
}

// Returns the thread's foreground word after inverting the pass's small components.
__device__ uint32_t invert_small_components(const RunForest& forest, const LabelingPass& pass,
                                            uint32_t bits, MaskCounters* counters) {
  __shared__ uint32_t tile_inverted_count;
  if (threadIdx.x == 0) tile_inverted_count = 0;
  const ThreadWord thread_word;
  uint32_t inverted_count = 0;
  for_each_labeled_run(forest, thread_word, bits, [&](uint32_t run, bool is_root, uint32_t area) {
    if (area > pass.max_area) return;
    bits ^= run;
    inverted_count += is_root ? 1 : 0;
  });
  __syncthreads();
  add_block_sum(pass.foreground ? &counters->specks_removed : &counters->holes_filled,
                inverted_count, tile_inverted_count);
  return pass.foreground ? bits : ~bits;
}

// Finishes one pass and labels the next, into a second forest: other blocks still read the first.
__device__ void label_next_pass(uint32_t bits, const RunForest& previous_forest,
                                const LabelingPass& previous_pass, const RunForest& forest,
                                const LabelingPass& pass, MaskCounters* counters) {
  label_tile(forest, pass, invert_small_components(previous_forest, previous_pass, bits, counters));
}

struct OutputJob {
  Frame in, out;
  MaskCoding coding;
  RunForest forest;
  LabelingPass pass;
  MaskCounters* counters;
  BlobTotals* blobs;  // null if none are listed
};

template <Layout L>
struct Input {
  PixelColumn<L> pixels;
  uint32_t bits;
};

template <Layout L>
__device__ Input<L> read_input(const OutputJob& job) {
  return {PixelColumn<L>(job.in), load_thread_bits(job.forest)};
}

template <Layout L>
__device__ void write_frame(Input<L> input, const OutputJob& job) {
  copy_chroma(job.in, job.out);
  const uint32_t foreground =
      invert_small_components(job.forest, job.pass, input.bits, job.counters);
  input.pixels.write(job.out, job.coding, transpose_nibbles(foreground));
  if (job.blobs != nullptr) measure_blobs(job.forest, input.bits, job.blobs);
}

__device__ uint32_t read_bits(const OutputJob& job) { return load_thread_bits(job.forest); }

// `job.out` is GRAY8, with a null plane if only blobs are needed.
__device__ void write_mask(uint32_t bits, const OutputJob& job) {
  const uint32_t foreground = invert_small_components(job.forest, job.pass, bits, job.counters);
  if (job.out.planes[0].data != nullptr) write_nibbles(job.out, transpose_nibbles(foreground));
  if (job.blobs != nullptr) measure_blobs(job.forest, bits, job.blobs);
}

__device__ void write_blob_ids(const RunForest& forest, const LabelingPass& pass, uint32_t* ids) {
  const int x = get_grid_x();
  const int y = get_grid_y();
  if (!is_in_grid(forest.size)) return;
  const uint32_t bits = forest.bits[forest.get_word_index(x / kWordBits, y)];
  uint32_t id = ComponentIds::kBackground;
  if ((bits >> x % kWordBits & 1) != 0) {
    const uint32_t run =
        RunForest::make_run_id(x / kWordBits, y, get_run_index(bits, x % kWordBits));
    const int root = to_slot(forest.parents[to_slot(forest.parents[forest.get_slot(run)])]);
    if (forest.areas[root] > pass.max_area) id = root;
  }
  ids[y * forest.size.width + x] = id;
}

class GpuHoleFill final : public HoleFill {
 public:
  explicit GpuHoleFill(Stream& stream) : stream_(stream) {}

  void run(const Frame& frame, const Frame& out, const HoleFillParams& params,
           bool needs_result) override {
    const bool writes_whole_mask = params.writes_whole_mask();
    if (!params.writes_output() && !needs_result) return;
    if (params.max_hole_area == 0 && params.max_speck_area == 0 && !needs_result &&
        !writes_whole_mask)
      return gpu::copy_frame(stream_, frame, out);

    const bool by_hue = params.channel == MaskChannel::kHue;
    const bool needs_rendering = writes_whole_mask && out.format.layout != Layout::kGray;
    const Frame gray =
        by_hue || needs_rendering ? make_gray_frame(gray_.reserve(stream_, frame.size)) : Frame{};
    if (by_hue) select_hues(stream_, frame, holefill::HueRange(params), gray);
    OutputJob job = enqueue_labeling(by_hue ? gray : frame, params, needs_result);
    forest_ = job.forest;
    pass_ = job.pass;
    const Grid tiles = make_tile_grid(job.forest);
    if (params.writes_output()) job.out = needs_rendering ? gray : out;
    if (params.writes_output() && !writes_whole_mask) {
      dispatch_layout(frame.format.layout, [&]<Layout L>() {
        launch<write_frame<get_luma_layout(L)>, kTileThreads, 0, read_input<get_luma_layout(L)>>(
            stream_, tiles, job);
      });
    } else {
      launch<write_mask, kTileThreads, 0, read_bits>(stream_, tiles, job);
    }
    if (params.output == MaskOutput::kAlpha) return apply_alpha_mask(stream_, gray, frame, out);
    if (needs_rendering) render_mask(stream_, gray, 1, out);
  }

  HoleFillResult get_result() override {
    const std::span<BlobTotals> results = readback_.read(stream_, results_.data(), result_size_);
    MaskCounters counters;
    std::memcpy(&counters, results.data(), sizeof counters);
    const auto blobs = results.subspan(1, min<size_t>(counters.blob_count, result_size_ - 1));
    std::sort(blobs.begin(), blobs.end(),
              [](const auto& a, const auto& b) { return a.rank > b.rank; });
    HoleFillResult mask_result{static_cast<int>(counters.holes_filled),
                               static_cast<int>(counters.specks_removed),
                               static_cast<int>(counters.blob_count),
                               {}};
    for (const BlobTotals& blob : blobs) mask_result.blobs.push_back(blob.to_blob());
    return mask_result;
  }

  ComponentIds get_blob_ids() override {
    const size_t pixel_count = forest_.size.area();
    uint32_t* ids = blob_ids_.reserve(stream_, pixel_count);
    launch<write_blob_ids>(stream_, Grid::cover(forest_.size), forest_, pass_, ids);
    return {id_readback_.read(stream_, ids, pixel_count),
            size_t{kMaxRunsInWord} * forest_.word_count()};
  }

 private:
  // Enqueues all kernels but the last, and returns the last one's argument.
  OutputJob enqueue_labeling(const Frame& in, const HoleFillParams& params, bool needs_result) {
    // The counters occupy the first element, so that the results are one download.
    static_assert(sizeof(MaskCounters) <= sizeof(BlobTotals));
    result_size_ = 1 + params.max_blobs;
    if (result_size_ > results_.capacity()) {
      clear_async(stream_, results_.reserve(stream_, result_size_), result_size_);
    }
    auto* counters = reinterpret_cast<MaskCounters*>(results_.data());
    const MaskCoding coding(params, in);
    const bool fills_holes = params.max_hole_area != 0;
    const bool needs_blob_list = needs_result && params.max_blobs > 0;
    LabelingPass pass =
        fills_holes ? LabelingPass::for_holes(params) : LabelingPass::for_specks(params);
    RunForest forest = make_forest(in.size, forests_[0], needs_result && !fills_holes,
                                   needs_blob_list && !fills_holes);
    const Grid tiles = make_tile_grid(forest);
    dispatch_layout(in.format.layout, [&]<Layout L>() {
      launch<label_frame<get_luma_layout(L)>, kTileThreads>(stream_, tiles, in, coding, forest,
                                                            pass, counters);
    });
    merge_components(forest, pass);
    if (fills_holes && (params.max_speck_area != 0 || needs_result)) {
      const RunForest previous_forest =
          std::exchange(forest, make_forest(in.size, forests_[1], needs_result, needs_blob_list));
      const LabelingPass previous_pass = std::exchange(pass, LabelingPass::for_specks(params));
      launch<label_next_pass, kTileThreads, 0, load_thread_bits>(
          stream_, tiles, previous_forest, previous_pass, forest, pass, counters);
      merge_components(forest, pass);
    }
    BlobTotals* blobs = needs_blob_list ? results_.data() + 1 : nullptr;
    if (needs_result)
      blob_selector_.run(stream_, forest, params.max_speck_area, params.max_blobs, counters, blobs);
    return {in, {}, coding, forest, pass, counters, blobs};
  }

  RunForest make_forest(Size size, DeviceScratch<uint32_t>& scratch, bool is_counted,
                        bool needs_first_runs) {
    RunForest forest{};
    forest.size = size;
    forest.tiles = {divide_up(size.width, kTileColumns), divide_up(size.height, kTileRows)};
    const size_t words = forest.word_count();
    constexpr size_t kPadding = kWarpSize;  // holds kLargeSlot and keeps the alignment
    forest.bits = scratch.reserve(stream_, (2 + 2 * kMaxRunsInWord) * words + 2 * kPadding);
    forest.tile_roots = forest.bits + words;
    forest.parents = forest.tile_roots + words + kPadding;
    forest.areas = forest.parents + kMaxRunsInWord * words + kPadding;
    forest.merges_large_components = !is_counted;
    if (needs_first_runs) forest.first_runs = first_runs_.reserve(stream_, kMaxRunsInWord * words);
    return forest;
  }

  void merge_components(const RunForest& forest, const LabelingPass& pass) {
    launch<merge_tiles, kBoundaryThreads, 0, find_boundary_pixel>(
        stream_, make_tile_grid(forest, kBoundaryThreads), forest, pass.diagonals);
    launch<sum_areas, kTileThreads, 0, list_tile_roots>(stream_, make_tile_grid(forest), forest);
  }

  Stream& stream_;
  std::array<DeviceScratch<uint32_t>, 2> forests_;
  DeviceScratch<uint32_t> first_runs_;
  DeviceScratch<uint8_t> gray_;
  TopKBlobSelector blob_selector_;
  size_t result_size_ = 0;
  DeviceScratch<BlobTotals> results_;
  ReadbackBuffer readback_, id_readback_;
  RunForest forest_{};  // of the last pass
  LabelingPass pass_{};
  DeviceScratch<uint32_t> blob_ids_;
};

}  // namespace

template <>
std::unique_ptr<HoleFill> make(Stream& stream) {
  return std::make_unique<GpuHoleFill>(stream);
}

}  // namespace cudavision::gpu
