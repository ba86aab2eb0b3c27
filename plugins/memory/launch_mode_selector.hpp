#pragma once

#include <glib.h>

#include <optional>

#include "cuda/launch_mode.hpp"

namespace cudavision {

// Selects an element's launch mode from its frame interval, unless the environment variable
// CUDAVISION_LAUNCH_MODE is "immediate" or "graph".
class LaunchModeSelector {
 public:
  // Throws Error with kSettings if the variable has a value other than those or "auto".
  LaunchModeSelector();

  gpu::LaunchMode initial_mode() const {
    return forced_mode_.value_or(gpu::LaunchMode::kImmediate);
  }

  // Call this at the end of each frame. Returns the mode for the next.
  gpu::LaunchMode select_next_mode();

 private:
  std::optional<gpu::LaunchMode> forced_mode_;
  gint64 last_frame_end_ = 0;  // us
};

}  // namespace cudavision
