#pragma once

#include "plugins/base/element.hpp"

namespace cudavision {

ElementSpec make_mean_shift_spec();
ElementSpec make_hsv_hist_spec();
ElementSpec make_hole_fill_spec();
ElementSpec make_tile_stats_spec();
ElementSpec make_warp_spec();
ElementSpec make_motion_spec();
ElementSpec make_track_spec();

bool register_parallel_decoder(GstPlugin* plugin);

}  // namespace cudavision
