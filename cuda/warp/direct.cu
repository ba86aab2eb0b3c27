#include <algorithm>

#include "cuda/launch.cuh"
#include "cuda/warp/samplers.cuh"

// The warp without a lens or minification: all planes in one launch, written a word at a time.
namespace cudavision::gpu {
namespace {

using namespace warp;

// A warp covers two rows: one is slower on rotated input, and four on upright input.
constexpr int kThreadColumns = 16;
constexpr int kThreadRows = 8;

template <class S>
constexpr bool kIsYuy2 = std::is_same_v<S, FirstPlaneLayout<Layout::kYUY2>>;

// A thread computes one word of output in each of several rows.
template <class S>
struct ThreadTile {
  static constexpr int kPixels = S::kStep == 3 ? 1 : 4 / S::kStep;
  static constexpr int kRows = kPixels == 1 ? 4 : 2;
  static constexpr int kBlockWidth = kThreadColumns * kPixels;
  static constexpr int kBlockHeight = kThreadRows * kRows;

  static Size count_blocks(const PlaneJob& job) {
    return {divide_up(job.out_size.width, kBlockWidth),
            divide_up(job.out_size.height, kBlockHeight)};
  }
};

template <int kCount>
struct Sources {
  WarpSource planes[kCount];
  int first_blocks, chroma_blocks;  // rows of the grid
};

// The margin allows for cubic taps, YUY2's chroma and rounding.
template <class S>
__device__ bool is_interior(const LocalMap& local, const SourceCoordinate& position, Size size) {
  constexpr float kMargin = kIsYuy2<S> ? 8 : 3.5F;
  return local.is_well_conditioned(position) && fminf(position.x, position.y) > kMargin &&
         position.x < size.width - kMargin && position.y < size.height - kMargin;
}

template <class S, int kTaps, bool kInterior>
__device__ uint32_t warp_pixel(const WarpSource& source, const SourceCoordinate& position,
                               bool& has_mixed_alpha) {
  if constexpr (kInterior)
    return sample_inside<S, kTaps>(source, position.x, position.y, has_mixed_alpha);
  return warp_point<S, kTaps>(source, position);
}

// Returns the thread's word of a row, in memory order. `chroma` and its map are used only for YUY2,
// which interleaves chroma with luma.
template <class S, int kTaps, bool kInterior>
__device__ uint32_t warp_word(const WarpSource& source, const WarpSource& chroma,
                              const LocalMap (&maps)[2], float dy, bool& has_mixed_alpha) {
  constexpr int kPixels = ThreadTile<S>::kPixels;
  const auto dx = static_cast<float>(threadIdx.x * kPixels);
  uint32_t pixels[4];
#pragma unroll
  for (int i = 0; i < kPixels; ++i) {
    pixels[i] = warp_pixel<S, kTaps, kInterior>(source, maps[0].at(dx + static_cast<float>(i), dy),
                                                has_mixed_alpha);
  }
  if constexpr (kIsYuy2<S>) {
    const uint32_t uv = warp_pixel<ChromaLayout<Layout::kYUY2>, kTaps, kInterior>(
        chroma, maps[1].at(dx / 2, dy), has_mixed_alpha);
    return __byte_perm(__byte_perm(pixels[0], pixels[1], 0x40), uv, 0x5140);
  } else if constexpr (kPixels == 4) {
    return gather_bytes(pixels, 0);
  } else {
    return kPixels == 2 ? __byte_perm(pixels[0], pixels[1], 0x5410) : pixels[0];
  }
}

template <class S>
__device__ void store_words(const PlaneJob& job, int x, int y,
                            uint32_t (&words)[ThreadTile<S>::kRows]) {
  bool is_stored = x < job.out_size.width;
  int offset = x * S::kStep;
  if constexpr (S::kStep == 3) {
    // Four threads' pixels make three words.
    const int lane_in_group = x % 4;
    for (uint32_t& word : words) {
      word = __funnelshift_r(word << 8, __shfl_down_sync(kFullWarpMask, word, 1),
                             8 + 8 * lane_in_group);
    }
    is_stored = is_stored && lane_in_group < 3;
    offset += lane_in_group;
  }
  uint8_t* out = job.out.row(y) + offset;
#pragma unroll
  for (int i = 0; i < ThreadTile<S>::kRows; ++i, out += kThreadRows * job.out.stride) {
    if (is_stored && y + i * kThreadRows < job.out_size.height) {
      *reinterpret_cast<uint32_t*>(out) = words[i];
    }
  }
}

// A block's plane and position. The grid has rows of blocks for the first plane, then for each
// chroma plane.
struct Block {
  int plane, left, top;
  bool interior;
  LocalMap maps[2];
};

template <class S>
__device__ Block plan_block(const PlaneJob& job, const PlaneJob& chroma, int plane, int row) {
  using Tile = ThreadTile<S>;
  const int left = static_cast<int>(blockIdx.x) * Tile::kBlockWidth;
  const int top = row * Tile::kBlockHeight;
  // The only double arithmetic, once for each block. A block is interior if its corners are.
  __shared__ LocalMap maps[2];
  bool interior = true;
  if (threadIdx.x < 4 && threadIdx.y == 0 && left < job.out_size.width) {
    const LocalMap local = job.get_local_map(left, top);
    const SourceCoordinate corner =
        local.at(threadIdx.x % 2 * Tile::kBlockWidth, threadIdx.x / 2 * Tile::kBlockHeight);
    interior = is_interior<S>(local, corner, job.in_size);
    if (threadIdx.x == 0) maps[0] = local;
    if (threadIdx.x == 0 && kIsYuy2<S>) maps[1] = chroma.get_local_map(left / 2, top);
  }
  interior = __syncthreads_and(interior) != 0;
  return {plane, left, top, interior, {maps[0], maps[kIsYuy2<S> ? 1 : 0]}};
}

// Whether chroma has separate planes, and so separate blocks.
template <class First, int kCount>
constexpr bool kIsPlanar = kCount > 1 && !kIsYuy2<First>;

template <class First, class Chroma, int kCount>
__device__ Block plan_frame(const Sources<kCount>& sources) {
  const PlaneJob& chroma = sources.planes[kCount - 1].job;
  const int row = static_cast<int>(blockIdx.y);
  if (!kIsPlanar<First, kCount> || row < sources.first_blocks) {
    return plan_block<First>(sources.planes[0].job, chroma, 0, row);
  }
  const int chroma_row = row - sources.first_blocks;
  const int second = kCount == 3 && chroma_row >= sources.chroma_blocks ? 1 : 0;
  return plan_block<Chroma>(chroma, chroma, 1 + second,
                            chroma_row - second * sources.chroma_blocks);
}

template <class S, int kTaps>
__device__ void warp_block(const Block& block, const WarpSource& source, const WarpSource& chroma) {
  using Tile = ThreadTile<S>;
  if (block.left >= source.job.out_size.width) return;
  const auto row = [](int i) {
    return static_cast<float>(threadIdx.y) + static_cast<float>(i * kThreadRows);
  };
  uint32_t words[Tile::kRows];
  bool needs_slow_path = !block.interior;
  if (block.interior) {
#pragma unroll
    for (int i = 0; i < Tile::kRows; ++i) {
      words[i] = warp_word<S, kTaps, true>(source, chroma, block.maps, row(i), needs_slow_path);
    }
  }
  if (needs_slow_path) {
#pragma unroll
    for (int i = 0; i < Tile::kRows; ++i) {
      words[i] = warp_word<S, kTaps, false>(source, chroma, block.maps, row(i), needs_slow_path);
    }
  }
  store_words<S>(source.job, block.left + static_cast<int>(threadIdx.x) * Tile::kPixels,
                 block.top + static_cast<int>(threadIdx.y), words);
}

template <class First, class Chroma, int kCount, int kTaps>
__device__ void warp_frame(const Block& block, const Sources<kCount>& sources) {
  if (block.plane == 0 || std::is_same_v<First, Chroma>) {
    warp_block<First, kTaps>(block, sources.planes[kCount == 3 ? block.plane : 0],
                             sources.planes[kCount - 1]);
  } else if constexpr (kIsPlanar<First, kCount>) {
    warp_block<Chroma, kTaps>(block, sources.planes[1], sources.planes[1]);
  }
}

template <class First, class Chroma, int kCount, int kTaps>
void launch_warp(Stream& stream, const WarpSources& all_sources) {
  const Size blocks = ThreadTile<First>::count_blocks(all_sources[0].job);
  Sources<kCount> sources{
      {},
      blocks.height,
      kIsPlanar<First, kCount> ? ThreadTile<Chroma>::count_blocks(all_sources[1].job).height : 0};
  std::copy_n(all_sources.begin(), kCount, sources.planes);
  const int rows = sources.first_blocks + (kCount - 1) * sources.chroma_blocks;
  // Cubic sampling of four-byte pixels gains more from occupancy than from registers.
  constexpr int kResidentBlocks = kTaps == 4 && First::kStep == 4 ? 10 : 0;
  launch<warp_frame<First, Chroma, kCount, kTaps>, kThreadColumns * kThreadRows, kResidentBlocks,
         plan_frame<First, Chroma, kCount>>(
      stream, {dim3(blocks.width, rows), dim3(kThreadColumns, kThreadRows)}, sources);
}

}  // namespace

void launch_direct_warp(Stream& stream, Layout layout, Interpolation interpolation,
                        const WarpSources& sources) {
  dispatch_variant(layout, interpolation, [&]<Layout L, int kTaps>() {
    launch_warp<FirstPlaneLayout<L>, ChromaLayout<L>, get_job_count(L), kTaps>(stream, sources);
  });
}

}  // namespace cudavision::gpu
