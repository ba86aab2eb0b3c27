#pragma once

#include <gst/gst.h>

#include <functional>

namespace cudavision::media {

// decodebin's GstAutoplugSelectResult, which has no header.
enum AutoplugResult { kTry, kExpose, kSkip };

struct DecoderOptions {
  bool prefers_software = false;  // so that nvcodec is not loaded
  bool is_parallel = false;       // use all of the GPU's decoders
};

// Adds an element that decodes a parsed stream of audio or video with these caps. `on_output` is
// called on its streaming thread once the source pad has caps, and must link that pad.
GstElement* add_decoder(GstElement* bin, const GstCaps* caps, DecoderOptions options,
                        const std::function<void(GstPad*, const GstCaps*)>& on_output);

}  // namespace cudavision::media
