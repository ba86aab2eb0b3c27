#include "media/encoders.hpp"

#include <gst/pbutils/pbutils.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <vector>

#include "media/chain.hpp"
#include "media/elements.hpp"

namespace cudavision::media {
namespace {

enum class SettingScope { kAlways, kRateControl, kLive };

struct EncoderSetting {
  std::string_view factory;
  const char* property;
  const char* value;
  SettingScope scope = SettingScope::kAlways;
};

// Encoders' own defaults are for low bit rates. A recording has no look-ahead, which a crash would
// lose.
constexpr auto kEncoderSettings = std::to_array<EncoderSetting>({
    {"x264enc", "pass", "qual", SettingScope::kRateControl},
    {"x264enc", "quantizer", "20", SettingScope::kRateControl},
    // Otherwise `bitrate` is a VBV limit, which also determines the level.
    {"x264enc", "vbv-buf-capacity", "0", SettingScope::kRateControl},
    {"x264enc", "speed-preset", "veryfast"},
    // At a variable frame rate, reordered frames reach the file with other times, or not at all.
    {"x264enc", "bframes", "0"},
    {"x264enc", "tune", "zerolatency", SettingScope::kLive},
    {"x264enc", "key-int-max", "60", SettingScope::kLive},
    {"nvh264enc", "rc-mode", "vbr", SettingScope::kRateControl},
    {"nvh264enc", "const-quality", "22", SettingScope::kRateControl},
    {"nvh264enc", "max-bitrate", "200000", SettingScope::kRateControl},
    {"nvcudah264enc", "rate-control", "vbr", SettingScope::kRateControl},
    {"nvcudah264enc", "const-quality", "22", SettingScope::kRateControl},
    {"nvcudah264enc", "max-bitrate", "200000", SettingScope::kRateControl},
    {"vp9enc", "end-usage", "q", SettingScope::kRateControl},
    {"vp9enc", "cq-level", "24", SettingScope::kRateControl},
    {"vp9enc", "deadline", "1"},
    {"vp9enc", "cpu-used", "6"},
    {"vp9enc", "lag-in-frames", "0", SettingScope::kLive},
    {"avenc_aac", "bitrate", "192000"},

});

// `words` are the user's description, whose properties have precedence.
void apply_settings(GstElement* encoder, bool is_live, std::span<const std::string> words) {
  const auto is_set = [&](const std::string& property) {
    return std::ranges::any_of(
        words, [&](const std::string& word) { return word.starts_with(property + '='); });
  };
  const bool has_bit_rate = is_set("bitrate") || is_set("target-bitrate");
  for (const auto& [factory, property, value, scope] : kEncoderSettings) {
    const bool applies = scope == SettingScope::kRateControl
                             ? !has_bit_rate
                             : scope != SettingScope::kLive || is_live;
    if (factory == get_factory_name(encoder) && applies && !is_set(property))
      gst_util_set_object_arg(G_OBJECT(encoder), property, value);
  }
}

std::vector<Ptr<GstElementFactory>> list_encoders(GstCaps* codec) {
  std::vector<Ptr<GstElementFactory>> encoders;
  const auto add_unranked = [&](const char* name) {
    if (GstElementFactory* factory = gst_element_factory_find(name)) encoders.emplace_back(factory);
  };
  // Often the only AAC encoder.
  if (has_media_type(codec, "audio/mpeg")) add_unranked("avenc_aac");
  GList* all = g_list_sort(
      gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_ENCODER, GST_RANK_MARGINAL),
      gst_plugin_feature_rank_compare_func);
  for (const GList* item = all; item != nullptr; item = item->next) {
    auto* factory = static_cast<GstElementFactory*>(item->data);
    if (!gst_element_factory_can_src_any_caps(factory, codec)) continue;
    encoders.push_back(ref_object(factory));
    // In GStreamer 1.24, nvh264enc needs presets that new drivers lack.
    if (g_str_equal(GST_OBJECT_NAME(factory), "nvh264enc")) add_unranked("nvcudah264enc");
  }
  gst_plugin_feature_list_free(all);
  return encoders;
}

bool can_encode_frame(GstElementFactory* factory, GstCaps* raw, GstElement* context_source,
                      bool is_live) {
  constexpr GstClockTime kTimeout = 10 * GST_SECOND;
  const auto pipeline = adopt(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr))));
  GstElement* source = add_element(pipeline.get(), "videotestsrc num-buffers=1 pattern=black");
  GstElement* encoder = add_element(pipeline.get(), GST_OBJECT_NAME(factory));
  GstElement* sink = add_element(pipeline.get(), "fakesink");
  apply_settings(encoder, is_live, {});
  if (const auto context = adopt(gst_element_get_context(context_source, "gst.cuda.context")))
    gst_element_set_context(pipeline.get(), context.get());
  Ptr<GstMessage> result;
  if (gst_element_link_filtered(source, encoder, raw) && gst_element_link(encoder, sink) &&
      gst_element_set_state(pipeline.get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE)
    result.reset(gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline.get()), kTimeout,
        static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  return result && result->type == GST_MESSAGE_EOS;
}

}  // namespace

GstElement* add_encoder(GstElement* pipeline, const EncoderRequest& request, GstCaps* raw) {
  if (!request.description.empty()) {
    const std::vector<std::string> words = split_chain({&request.description, 1});
    const Chain chain = make_chain(words);
    if (chain.source == nullptr) throw std::runtime_error("the encoder has no source pad");
    for (GstElement* element : chain.elements) apply_settings(element, request.is_live, words);
    GstElement* bin = GST_PAD_PARENT(chain.sink);
    gst_object_set_name(GST_OBJECT(bin), "encoder");
    gst_bin_add(GST_BIN(pipeline), bin);
    return bin;
  }
  const auto codec = adopt(gst_caps_from_string(request.codec));
  for (const Ptr<GstElementFactory>& factory : list_encoders(codec.get())) {
    if (!gst_element_factory_can_sink_any_caps(factory.get(), raw)) continue;
    const bool is_hardware =
        gst_element_factory_list_is_type(factory.get(), GST_ELEMENT_FACTORY_TYPE_HARDWARE);
    if (is_hardware && !can_encode_frame(factory.get(), raw, pipeline, request.is_live)) continue;
    GstElement* encoder = add_element(pipeline, GST_OBJECT_NAME(factory.get()));
    apply_settings(encoder, request.is_live, {});
    return encoder;
  }
  throw std::runtime_error("GStreamer has no " +
                           take_string(gst_pb_utils_get_encoder_description(codec.get())) +
                           " that takes these frames");
}

const char* get_parser_description(GstElement* encoder) {
  const auto caps = adopt(gst_pad_query_caps(get_pad(encoder, "src"), nullptr));
  if (has_media_type(caps.get(), "video/x-h264")) return "h264parse";
  if (has_media_type(caps.get(), "video/x-h265")) return "h265parse";
  if (has_media_type(caps.get(), "video/x-av1")) return "av1parse";
  return "identity silent=true";
}

}  // namespace cudavision::media
