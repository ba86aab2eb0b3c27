#pragma once

#include <gst/gst.h>

// Workarounds for stock demuxers, to apply before they start.
namespace cudavision::media {

// qtdemux takes any track shorter than a fifth of the movie for a preview, and silently omits it.
// This makes it keep short audio, and short video if there is no other. It also makes it send the
// reordered frames at the end of a trimmed video.
void fix_qtdemux(GstElement* demuxer);

// Makes matroskademux send an orientation tag for the video track's projection.
void fix_matroskademux(GstElement* demuxer);

}  // namespace cudavision::media
