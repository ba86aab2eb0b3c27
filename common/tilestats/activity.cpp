#include "common/tilestats/activity.hpp"

#include <utility>

namespace cudavision {

bool TileActivity::update(const TileStatistics& tiles, const ActivityParams& params, uint64_t now) {
  if (!params.has_threshold() && active_.empty()) return false;
  if (tiles.grid != grid_) states_.assign(tiles.totals.size(), {});
  grid_ = tiles.grid;

  std::vector<unsigned> active;
  tiles.for_each([&](unsigned i, Rect, double mean) {
    State& state = states_[i];
    if (mean > params.above || mean < params.below) {
      state = {true, std::nullopt};
    } else if (state.active) {
      if (!state.within_limits_since || now < *state.within_limits_since)
        state.within_limits_since = now;
      state.active = now - *state.within_limits_since < params.hold;
    }
    if (state.active) active.push_back(i);
  });
  return std::exchange(active_, active) != active;
}

}  // namespace cudavision
