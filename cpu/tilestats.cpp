#include <algorithm>
#include <mutex>
#include <vector>

#include "common/tilestats/detail.hpp"
#include "cpu/algorithms.hpp"
#include "cpu/parallel.hpp"
#include "cpu/rows.hpp"

namespace cudavision::cpu {
namespace {

// Per-column totals, which vectorize for any tile width.
class ColumnTotals {
 public:
  static constexpr int kMaxRows = UINT16_MAX / 255;

  explicit ColumnTotals(int width) : sums_(width), mins_(width, 255), maxs_(width) {}

  void add(const uint8_t* __restrict row) {
    uint16_t* __restrict sums = sums_.data();
    uint8_t* __restrict mins = mins_.data();
    uint8_t* __restrict maxs = maxs_.data();
    for (size_t x = 0, width = sums_.size(); x < width; ++x) {
      sums[x] += row[x];
      mins[x] = min(mins[x], row[x]);
      maxs[x] = max(maxs[x], row[x]);
    }
  }

  TileTotals sum_range(int begin, int end) const {
    uint32_t sum = 0;
    uint8_t low = 255;
    uint8_t high = 0;
    for (int x = begin; x < end; ++x) {
      sum += sums_[x];
      low = min(low, mins_[x]);
      high = max(high, maxs_[x]);
    }
    return {sum, low, high};
  }

 private:
  std::vector<uint16_t> sums_;
  std::vector<uint8_t> mins_, maxs_;
};

// `difference` may alias `luma`.
void exchange_luma(const uint8_t* luma, uint8_t* __restrict previous, uint8_t* difference,
                   int width) {
  for (int x = 0; x < width; ++x) {
    const uint8_t current = luma[x];
    difference[x] = max(current, previous[x]) - min(current, previous[x]);
    previous[x] = current;
  }
}

// Computes the detail of successive rows, replicating the frame's edges.
class DetailRows {
 public:
  DetailRows(const Frame& frame, int top) : frame_(frame), next_(top - 1) {
    for (std::vector<uint8_t>& row : rows_) row.resize(frame.size.width + 2);
    for (int i = 0; i < 2; ++i) advance();
  }

  void write_next(uint8_t* __restrict detail) {
    advance();
    const std::array<const uint8_t*, 3> rows{&rows_[0][1], &rows_[1][1], &rows_[2][1]};
    for (ptrdiff_t x = 0, width = frame_.size.width; x < width; ++x)
      detail[x] = compute_detail([&](int dx, int dy) { return rows[dy + 1][x + dx]; });
  }

 private:
  void advance() {
    std::ranges::rotate(rows_, rows_.begin() + 1);
    std::vector<uint8_t>& row = rows_.back();
    copy_luma(frame_, clamp(next_++, 0, frame_.size.height - 1), &row[1]);
    row.front() = row[1];
    row.back() = row[frame_.size.width];
  }

  const Frame& frame_;
  int next_;
  std::array<std::vector<uint8_t>, 3> rows_;
};

class CpuTileStats final : public TileStats {
 public:
  void run(const Frame& frame, const TileParams& params) override {
    const TileGrid grid(params, frame.size);
    if (params.source == TileSource::kDifference) previous_.resize(frame.size.area());
    tiles_.assign(grid.count(), {});

    // Tall tiles are split into bands, for parallelism and so that the sums fit in 16 bits.
    const int band_rows = min(grid.y.max_tile_size(), ColumnTotals::kMaxRows);
    const int bands = divide_up(grid.y.max_tile_size(), band_rows);
    std::mutex tiles_mutex;
    parallel_for_ranges(
        grid.y.count() * bands, band_rows * frame.size.width, [&](int begin, int end) {
          for (int band = begin; band < end; ++band) {
            const int row = band / bands;
            const int top = grid.y.get_edge(row) + band % bands * band_rows;
            const ColumnTotals columns =
                sum_rows(frame, top, min(top + band_rows, grid.y.get_edge(row + 1)), params.source);
            std::unique_lock lock(tiles_mutex, std::defer_lock);
            if (bands > 1) lock.lock();
            for (int column = 0; column < grid.x.count(); ++column) {
              TileTotals& tile = tiles_[row * grid.x.count() + column];
              tile = tile.merge(
                  columns.sum_range(grid.x.get_edge(column), grid.x.get_edge(column + 1)));
            }
          }
        });
  }

  std::span<const TileTotals> get_result() override { return tiles_; }

 private:
  ColumnTotals sum_rows(const Frame& frame, int top, int bottom, TileSource source) {
    const int width = frame.size.width;
    ColumnTotals columns(width);
    std::vector<uint8_t> buffer(width);
    if (source == TileSource::kDetail) {
      DetailRows rows(frame, top);
      for (int y = top; y < bottom; ++y) {
        rows.write_next(buffer.data());
        columns.add(buffer.data());
      }
      return columns;
    }
    const bool difference = source == TileSource::kDifference;
    for (int y = top; y < bottom; ++y) {
      const uint8_t* luma = read_luma(frame, y, buffer.data());
      if (difference) {
        exchange_luma(luma, &previous_[static_cast<size_t>(y) * width], buffer.data(), width);
      }
      columns.add(difference ? buffer.data() : luma);
    }
    return columns;
  }

  std::vector<uint8_t> previous_;
  std::vector<TileTotals> tiles_;
};

}  // namespace

template <>
std::unique_ptr<TileStats> make() {
  return std::make_unique<CpuTileStats>();
}

}  // namespace cudavision::cpu
