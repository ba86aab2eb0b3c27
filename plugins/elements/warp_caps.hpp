#pragma once

#include "common/warp/geometry.hpp"
#include "plugins/base/element.hpp"

// The settings of cudawarp, and how they and the orientation tag determine its output caps.
namespace cudavision {

struct WarpSettings : Settings, WarpParams, warp::Geometry {
  int width = 0;
  int height = 0;
  GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_AUTO;

  // From the orientation tags. The stream-scoped tag overrides the global one.
  std::optional<warp::Orientation> stream_tag, global_tag;

  // The geometry when the input caps arrived. It determines the output size, so that an animated
  // quad never renegotiates.
  std::optional<warp::Geometry> sizing_geometry;

  warp::Orientation applied_orientation() const;
  // Returns the geometry, with the orientation that applies.
  warp::Geometry geometry() const;
};

void transform_warp_caps(const WarpSettings& settings, GstPadDirection direction,
                         GstStructure* structure);
void fixate_warp_caps(const WarpSettings& settings, const GstVideoInfo& input,
                      GstStructure* output);
SettingsEdit handle_warp_event(const WarpSettings& settings, Ptr<GstEvent>& event);

}  // namespace cudavision
