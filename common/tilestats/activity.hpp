#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/tilestats/tilestats.hpp"

namespace cudavision {

struct TileStatistics {
  TileGrid grid;
  std::span<const TileTotals> totals;

  // Calls `visit(index, area, mean)` for each tile in turn.
  template <class Visit>
  void for_each(Visit visit) const {
    std::vector<int> edges(grid.x.count() + 1);
    for (int column = 0; column <= grid.x.count(); ++column)
      edges[column] = grid.x.get_edge(column);
    unsigned index = 0;
    for (int row = 0; row < grid.y.count(); ++row) {
      const int top = grid.y.get_edge(row);
      const int height = grid.y.get_edge(row + 1) - top;
      for (size_t column = 0; column + 1 < edges.size(); ++column, ++index) {
        const int width = edges[column + 1] - edges[column];
        visit(index, Rect{edges[column], top, width, height},
              static_cast<double>(totals[index].sum()) / (width * height));
      }
    }
  }
};

struct ActivityParams {
  double above = 255;
  double below = 0;
  uint64_t hold = 500'000'000;  // ns

  bool has_threshold() const { return above < 255 || below > 0; }
};

// Tracks the tiles whose mean is outside the limits, or was within the hold time.
class TileActivity {
 public:
  // Returns whether active() has changed. A new grid resets all tiles.
  bool update(const TileStatistics& tiles, const ActivityParams& params, uint64_t now);

  // In ascending order.
  const std::vector<unsigned>& active() const { return active_; }

 private:
  struct State {
    bool active = false;
    std::optional<uint64_t> within_limits_since;
  };

  std::optional<TileGrid> grid_;
  std::vector<State> states_;
  std::vector<unsigned> active_;
};

}  // namespace cudavision
