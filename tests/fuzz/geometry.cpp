#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

#include "common/error.hpp"
#include "common/warp/geometry.hpp"

// Any text either throws Error or gives a map that kernels can use.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace cudavision;
  const std::string text(data, size);
  for (const warp::Geometry& geometry :
       {warp::Geometry{text, "", ""},
        {"", text, ""},
        {"", "", text},
        {"", "", "", text, "-0.2 0.1 0 0"},
        {"9,9 600,9 600,300 9,300", "", "", "500 0 320 0 500 180 0 0 1", text}}) {
    try {
      const WarpMap map = geometry.solve({640, 360}, {333, 777});
      geometry.find_warning({640, 360});
      if (const auto [x, y] = geometry.compute_rectified_size({640, 360}, 1);
          !(x + y <= 2 * kMaxFrameSide))
        std::abort();
      if (!std::ranges::all_of(map.output_to_input.entries, [](double entry) {
            return std::isfinite(static_cast<float>(entry));
          })) {
        std::abort();
      }
      const Rect box = warp::map_region(map, {10, 20, 300, 200}, {333, 777}).value_or(Rect{});
      if (box.x < 0 || box.y < 0 || box.x + box.width > 333 || box.y + box.height > 777) {
        std::abort();
      }
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::kSettings) std::abort();
    }
  }
  return 0;
}
