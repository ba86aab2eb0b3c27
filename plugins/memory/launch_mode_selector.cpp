#include "plugins/memory/launch_mode_selector.hpp"

#include <string>
#include <utility>

#include "common/error.hpp"

namespace cudavision {

LaunchModeSelector::LaunchModeSelector() {
  constexpr const char* kVariable = "CUDAVISION_LAUNCH_MODE";
  const char* value = g_getenv(kVariable);
  const std::string name = value != nullptr ? value : "";
  if (name == "immediate") {
    forced_mode_ = gpu::LaunchMode::kImmediate;
  } else if (name == "graph") {
    forced_mode_ = gpu::LaunchMode::kGraph;
  } else if (!name.empty() && name != "auto") {
    throw make_property_error(kVariable, "\"" + name + "\" is not auto, immediate or graph");
  }
}

gpu::LaunchMode LaunchModeSelector::select_next_mode() {
  // In us. With longer intervals a camera or a decoder limits the rate, so latency gains nothing.
  constexpr gint64 kGraphModeMinFrameInterval = 3000;
  const gint64 now = g_get_monotonic_time();
  const gint64 interval = now - std::exchange(last_frame_end_, now);
  return forced_mode_.value_or(interval < kGraphModeMinFrameInterval ? gpu::LaunchMode::kImmediate
                                                                     : gpu::LaunchMode::kGraph);
}

}  // namespace cudavision
