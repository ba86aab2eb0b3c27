#include "cpu/parallel.hpp"

#include <tbb/parallel_for.h>

#include "common/arithmetic.hpp"

namespace cudavision::cpu {

// Uses oneTBB, because OpenMP would give each streaming thread its own team, which spins for
// milliseconds after each frame.
void parallel_for_ranges(int count, int item_cost, const std::function<void(int, int)>& body) {
  constexpr int kMinTaskCost = 1 << 17;  // pixels; amortizes the cost of scheduling a task
  const int grain = divide_up(kMinTaskCost, max(item_cost, 1));
  if (count <= grain) return body(0, count);
  tbb::parallel_for(tbb::blocked_range<int>(0, count, grain),
                    [&](const auto& range) { body(range.begin(), range.end()); });
}

}  // namespace cudavision::cpu
