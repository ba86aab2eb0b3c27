#pragma once

#include <gst/gst.h>

#include <atomic>
#include <memory>
#include <string>

#include "media/location.hpp"

namespace cudavision::media {

struct SourceOptions {
  bool requests_audio = false;
  bool uses_udp = false;           // for RTSP, instead of TCP
  GstCaps* camera_caps = nullptr;  // a webcam's size and frame rate are chosen within these
};

// What an RTSP source has learned about its camera. Its signal handlers write it.
struct SourceState {
  std::atomic<bool> has_session = false;  // the camera has described its streams
  std::atomic<size_t> listed_audio_count = 0;
  std::atomic<unsigned> certificate_errors = 0;  // GTlsCertificateFlags

  // Returns why the TLS certificate was rejected, or "".
  std::string describe_certificate_error() const;
};

// Adds the elements that read `location` to `bin`, and returns the one with the source pads, which
// may appear later. `state` must outlive them.
GstElement* add_source(GstElement* bin, const Location& location, const SourceOptions& options,
                       SourceState& state);

}  // namespace cudavision::media
