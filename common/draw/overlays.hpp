#pragma once

#include "common/draw/draw.hpp"
#include "common/holefill/holefill.hpp"
#include "common/hsvhist/hsvhist.hpp"
#include "common/tilestats/activity.hpp"
#include "common/track/tracker.hpp"

// The overlays that the `display` property draws.
namespace cudavision {

void draw_histogram(DrawList& draw_list, const Histogram& histogram);

// `active` is in ascending order.
void draw_tiles(DrawList& draw_list, const TileStatistics& tiles, TileSource source,
                std::span<const unsigned> active);

void draw_blobs(DrawList& draw_list, std::span<const Blob> blobs);

void draw_tracks(DrawList& draw_list, const track::Tracker& tracker);

}  // namespace cudavision
