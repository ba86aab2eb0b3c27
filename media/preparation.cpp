#include "media/preparation.hpp"

#include "common/text.hpp"
#include "media/callbacks.hpp"
#include "media/elements.hpp"

namespace cudavision::media {

GstElement* add_preparation(GstElement* pipeline, const GstCaps* decoded, bool needs_rotation,
                            bool uses_gpu, const PreparationOptions& options) {
  std::string description;
  const char* interlacing =
      gst_structure_get_string(gst_caps_get_structure(decoded, 0), "interlace-mode");
  const bool is_interlaced = interlacing != nullptr && !g_str_equal(interlacing, "progressive");
  if (is_interlaced || !options.allows_cuda_caps) description += "capsfilter caps=video/x-raw ! ";
  // The other methods look ahead, and then repeat frames and timestamps.
  if (is_interlaced)
    description += format_text("videoconvert ! deinterlace fields={} method=linear ! ",
                               options.keeps_both_fields ? "all" : "top");
  if (needs_rotation && options.rotates)
    description +=
        format_text("videoconvert ! cudawarp name=upright interpolation=nearest backend={} ! ",
                    uses_gpu ? "auto" : "cpu");
  return add_element(pipeline, description + "identity silent=true");
}

GstElement* add_format_converter(GstElement* pipeline) {
  GstElement* converter = add_element(pipeline, kVideoConverter);
  // It would dither NVDEC's 10-bit format even into the planar one that software decoders give.
  add_probe(
      get_pad(converter, "sink"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      [converter](GstPadProbeInfo* info) {
        const GstCaps* caps = get_event_caps(info);
        if (caps == nullptr) return GST_PAD_PROBE_OK;
        const auto planar = adopt(gst_caps_from_string("video/x-raw,format=I420_10LE"));
        const bool is_lossless =
            get_video_info(caps).finfo->format == GST_VIDEO_FORMAT_P010_10LE &&
            !gst_caps_is_empty(
                adopt(gst_pad_peer_query_caps(get_pad(converter, "src"), planar.get())).get());
        g_object_set(converter, "dither",
                     is_lossless ? GST_VIDEO_DITHER_NONE : GST_VIDEO_DITHER_BAYER, nullptr);
        return GST_PAD_PROBE_OK;
      });
  return converter;
}

}  // namespace cudavision::media
