#include <algorithm>

#include "plugins/base/filter_type.hpp"
#include "plugins/elements/elements.hpp"

GST_DEBUG_CATEGORY(cudavision_debug);

namespace {

gboolean plugin_init(GstPlugin* plugin) {
  using namespace cudavision;
  GST_DEBUG_CATEGORY_INIT(cudavision_debug, "cudavision", 0, "cudavision elements");
  const std::array elements{make_mean_shift_spec, make_hsv_hist_spec, make_hole_fill_spec,
                            make_tile_stats_spec, make_warp_spec,     make_motion_spec,
                            make_track_spec};
  return register_parallel_decoder(plugin) &&
         std::ranges::all_of(elements, [&](const auto& make_spec) {
           return register_element(plugin, make_spec());
         });
}

}  // namespace

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudavision,
                  "Computer vision filters on CUDA, with a CPU back end", plugin_init, VERSION,
                  "MIT/X11", PACKAGE, "Unknown package origin")
