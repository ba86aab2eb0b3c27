#include "media/source.hpp"

#include <gio/gio.h>

#include <algorithm>

#include <stdexcept>
#include <tuple>

#include "common/text.hpp"
#include "media/callbacks.hpp"
#include "media/elements.hpp"

namespace cudavision::media {
namespace {

GstElement* add_file_source(GstElement* bin, const Location& location) {
  if (location.kind() == Location::Kind::kStdinPipe)
    return add_element(bin, "fdsrc blocksize=65536");
  GstElement* source = add_element(bin, "filesrc");
  g_object_set(source, "location", location.text().c_str(), nullptr);
  return source;
}

// Returns the largest mode that runs at 24 frames per second or more, or else the fastest. v4l2src
// itself prefers 120 frames per second to a larger size. Returns null if none matches `requested`.
Ptr<GstCaps> select_camera_mode(GstCaps* modes, GstCaps* requested) {
  constexpr int kPreferredRate = 30;
  constexpr double kMinSmoothRate = 23.9;
  Ptr<GstCaps> best;
  std::tuple<double, int64_t, bool> best_rank;
  for (guint i = 0; i < gst_caps_get_size(modes); ++i) {
    auto mode = adopt(gst_caps_copy_nth(modes, i));
    const bool is_raw = has_media_type(mode.get(), "video/x-raw");
    if (!gst_caps_features_is_equal(gst_caps_get_features(modes, i),
                                    GST_CAPS_FEATURES_MEMORY_SYSTEM_MEMORY) ||
        has_media_type(mode.get(), "video/x-bayer"))
      continue;
    if (requested != nullptr) {
      const auto filter = adopt(
          gst_caps_new_empty_simple(gst_structure_get_name(gst_caps_get_structure(modes, i))));
      for (const char* field : {"width", "height", "framerate"}) {
        if (const GValue* value =
                gst_structure_get_value(gst_caps_get_structure(requested, 0), field))
          gst_caps_set_value(filter.get(), field, value);
      }
      mode.reset(gst_caps_make_writable(gst_caps_intersect(mode.get(), filter.get())));
      if (gst_caps_is_empty(mode.get())) continue;
    }
    GstStructure* structure = gst_caps_get_structure(mode.get(), 0);
    gst_structure_fixate_field_nearest_int(structure, "width", 1920);
    gst_structure_fixate_field_nearest_int(structure, "height", 1080);
    gst_structure_fixate_field_nearest_fraction(structure, "framerate", kPreferredRate, 1);
    int width = 0, height = 0, numerator = 0, denominator = 1;
    gst_structure_get(structure, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height,
                      "framerate", GST_TYPE_FRACTION, &numerator, &denominator, nullptr);
    const std::tuple rank(std::min(1.0 * numerator / denominator, kMinSmoothRate),
                          int64_t{width} * height, is_raw);
    if (best && rank <= best_rank) continue;
    best = std::move(mode);
    best_rank = rank;
  }
  return best;
}

GstElement* add_device_source(GstElement* bin, const Location& location, GstCaps* requested) {
  // In any other mode, v4l2src offers DMABuf first, which nothing downstream accepts.
  GstElement* source = add_element(bin, "v4l2src io-mode=mmap");
  GstElement* filter = add_element(bin, "capsfilter");
  g_object_set(source, "device", location.text().c_str(), nullptr);
  // While anything holds one of the driver's buffers, the device cannot be opened again.
  add_probe(get_pad(source, "src"), GST_PAD_PROBE_TYPE_BUFFER, [](GstPadProbeInfo* info) {
    replace_data(info, gst_buffer_copy_deep(get_buffer(info)));
    return GST_PAD_PROBE_OK;
  });
  link_pads(get_pad(source, "src"), get_pad(filter, "sink"));
  // If the device does not open, it has posted the error.
  if (gst_element_set_state(source, GST_STATE_READY) == GST_STATE_CHANGE_FAILURE) return filter;
  const auto modes = adopt(gst_pad_query_caps(get_pad(source, "src"), nullptr));
  Ptr<GstCaps> mode = select_camera_mode(modes.get(), requested);
  if (!mode && requested != nullptr)
    throw std::runtime_error(
        format_text("it has no mode that matches {}", take_string(gst_caps_to_string(requested))));
  g_object_set(filter, "caps", mode.get(), nullptr);
  return filter;
}

void configure_rtsp_source(GstElement* source, const SourceOptions& options, SourceState& state) {
  // Input's watchdog replaces the UDP timeout, after which rtspsrc would retry over TCP.
  g_object_set(source, "latency", 200, "timeout", guint64{0}, "tcp-timeout", guint64{5'000'000},
               nullptr);
  gint protocols = 0;
  g_object_get(source, "protocols", &protocols, nullptr);
  // The schemes rtspt, rtspu, rtsph and rtsps have selected a transport already.
  constexpr gint kUdp = 3, kTcp = 4;
  if (protocols == (kUdp | kTcp))
    g_object_set(source, "protocols", options.uses_udp ? kUdp : kTcp, nullptr);

  connect_signal(
      source, "select-stream",
      [&state, requests_audio = options.requests_audio](guint, GstCaps* caps) -> gboolean {
        state.has_session = true;
        const char* media = gst_structure_get_string(gst_caps_get_structure(caps, 0), "media");
        if (g_strcmp0(media, "video") == 0) return TRUE;
        const bool is_selected = requests_audio && g_strcmp0(media, "audio") == 0;
        state.listed_audio_count += is_selected ? 1 : 0;
        return is_selected;
      });
  connect_signal(source, "accept-certificate",
                 [&state](gpointer, gpointer, GTlsCertificateFlags errors) -> gboolean {
                   state.certificate_errors = errors;
                   return FALSE;
                 });
}

}  // namespace

std::string SourceState::describe_certificate_error() const {
  const unsigned errors = certificate_errors;
  if (errors == 0) return "";
  return std::string("its TLS certificate ") + ((errors & G_TLS_CERTIFICATE_UNKNOWN_CA) != 0
                                                    ? "is self-signed or from an unknown authority"
                                                : (errors & G_TLS_CERTIFICATE_BAD_IDENTITY) != 0
                                                    ? "is for another host name"
                                                    : "has expired or is invalid");
}

GstElement* add_source(GstElement* bin, const Location& location, const SourceOptions& options,
                       SourceState& state) {
  if (location.is_file()) return add_file_source(bin, location);
  if (location.kind() == Location::Kind::kDevice)
    return add_device_source(bin, location, options.camera_caps);
  // The GError would quote the URI, with its credentials.
  GstElement* source =
      gst_element_make_from_uri(GST_URI_SRC, location.text().c_str(), nullptr, nullptr);
  if (source == nullptr)
    throw std::runtime_error("the address is invalid, or GStreamer has no source for its scheme");
  gst_bin_add(GST_BIN(bin), source);
  if (get_factory_name(source) == "rtspsrc") configure_rtsp_source(source, options, state);
  return source;
}

}  // namespace cudavision::media
