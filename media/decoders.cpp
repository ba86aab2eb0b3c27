#include "media/decoders.hpp"

#include <algorithm>

#include "common/decoders.hpp"
#include "media/callbacks.hpp"
#include "media/elements.hpp"

namespace cudavision::media {
namespace {

bool can_decode_in_parallel(const GstCaps* caps) {
  if (!has_media_type(caps, "video/x-h264") && !has_media_type(caps, "video/x-h265")) return false;
  const std::vector decoders = list_decoders(caps);
  return !decoders.empty() && is_from_nvcodec(decoders.front().get());
}

// A decoder of the lowest rank, such as OpenH264, does not count.
bool has_software_decoder(const GstCaps* caps) {
  return !std::ranges::all_of(
      list_decoders(caps, GST_RANK_SECONDARY),
      [](const Ptr<GstElementFactory>& factory) { return is_from_nvcodec(factory.get()); });
}

}  // namespace

GstElement* add_decoder(GstElement* bin, const GstCaps* caps, DecoderOptions options,
                        const std::function<void(GstPad*, const GstCaps*)>& on_output) {
  if (options.is_parallel && can_decode_in_parallel(caps)) {
    GstElement* decoder = add_element(bin, "cudaparalleldec");
    add_probe(get_pad(decoder, "src"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
              [decoder, on_output](GstPadProbeInfo* info) {
                if (get_event_caps(info) == nullptr) return GST_PAD_PROBE_OK;
                on_output(get_pad(decoder, "src"), get_event_caps(info));
                return GST_PAD_PROBE_REMOVE;
              });
    return decoder;
  }
  GstElement* decoder = add_element(bin, "decodebin");
  connect_signal(
      decoder, "autoplug-select", [options](GstPad*, GstCaps* input, GstElementFactory* factory) {
        const bool is_avoided =
            options.prefers_software && is_from_nvcodec(factory) && has_software_decoder(input);
        return is_avoided || is_decoder_unsuitable(factory, input) ? kSkip : kTry;
      });
  // A video decoder selects its memory before it is linked. It renegotiates afterwards, to CUDA
  // memory if the elements downstream can take its format.
  connect_signal(
      decoder, "autoplug-query", [](GstPad*, GstElement* child, GstQuery* query) -> gboolean {
        if (query->type != GST_QUERY_CAPS || !GST_IS_VIDEO_DECODER(child)) return FALSE;
        gst_query_set_caps_result(query, adopt(gst_caps_new_empty_simple("video/x-raw")).get());
        return TRUE;
      });
  connect_signal(decoder, "pad-added",
                 [on_output](GstPad* pad) { on_output(pad, get_caps(pad).get()); });
  return decoder;
}

}  // namespace cudavision::media
