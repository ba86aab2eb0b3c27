#pragma once

#include <vector>

#include "common/gst_ptr.hpp"

namespace cudavision {

inline bool is_from_nvcodec(GstElementFactory* factory) {
  return g_strcmp0(gst_plugin_feature_get_plugin_name(GST_PLUGIN_FEATURE(factory)), "nvcodec") == 0;
}

// NVDEC accepts monochrome H.264 as High profile, and then fails on its first frame.
inline bool is_decoder_unsuitable(GstElementFactory* factory, const GstCaps* caps) {
  const char* chroma = gst_structure_get_string(gst_caps_get_structure(caps, 0), "chroma-format");
  return gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_HARDWARE) &&
         g_strcmp0(chroma, "4:0:0") == 0;
}

// Returns the decoders for these caps, best first. It loads no plugin.
inline std::vector<Ptr<GstElementFactory>> list_decoders(const GstCaps* caps,
                                                         GstRank min_rank = GST_RANK_MARGINAL) {
  GList* all =
      g_list_sort(gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_DECODER, min_rank),
                  gst_plugin_feature_rank_compare_func);
  std::vector<Ptr<GstElementFactory>> decoders;
  for (const GList* item = all; item != nullptr; item = item->next) {
    auto* factory = static_cast<GstElementFactory*>(item->data);
    if (gst_element_factory_can_sink_any_caps(factory, caps) &&
        !is_decoder_unsuitable(factory, caps))
      decoders.push_back(ref_object(factory));
  }
  gst_plugin_feature_list_free(all);
  return decoders;
}

}  // namespace cudavision
