// A plugin with an H.264 encoder that looks like NVENC: it outranks x264enc, has size limits, opens
// at caps time, and takes CUDA memory where there is a GPU. It fails to open if MOCK_ENCODER_FAILS
// is set. At EOS it prints what it received.

#include <gst/cuda/gstcuda.h>

#include <cstdio>

#include "common/gst_ptr.hpp"

namespace cudavision::test {
namespace {

struct MockEncoder {
  GstBin parent;
  GstCudaStream* proposed_stream;  // kept until the process ends
  int frame_count;
  bool has_cuda_caps, is_on_proposed_stream;
};

// Like NVENC, it proposes a stream of its own.
void propose_stream(MockEncoder& encoder, GstQuery* query) {
  if (query->type != GST_QUERY_ALLOCATION || gst_query_get_n_allocation_pools(query) == 0) return;
  GstBufferPool* pool = nullptr;
  gst_query_parse_nth_allocation_pool(query, 0, &pool, nullptr, nullptr, nullptr);
  const auto owner = adopt(pool);
  if (!GST_IS_CUDA_BUFFER_POOL(pool)) return;
  if (encoder.proposed_stream == nullptr)
    encoder.proposed_stream = gst_cuda_stream_new(GST_CUDA_BUFFER_POOL(pool)->context);
  GstStructure* config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_cuda_stream(config, encoder.proposed_stream);
  gst_buffer_pool_set_config(pool, config);
}

GstPadProbeReturn inspect_data(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
  MockEncoder& encoder = *static_cast<MockEncoder*>(data);
  if (GST_IS_QUERY(info->data)) {
    propose_stream(encoder, GST_PAD_PROBE_INFO_QUERY(info));
  } else if (GST_IS_BUFFER(info->data)) {
    GstMemory* memory = gst_buffer_peek_memory(GST_PAD_PROBE_INFO_BUFFER(info), 0);
    ++encoder.frame_count;
    encoder.has_cuda_caps = gst_caps_features_contains(
        gst_caps_get_features(adopt(gst_pad_get_current_caps(pad)).get(), 0),
        GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY);
    encoder.is_on_proposed_stream =
        encoder.has_cuda_caps && gst_is_cuda_memory(memory) &&
        gst_cuda_memory_get_stream(GST_CUDA_MEMORY_CAST(memory)) == encoder.proposed_stream;
  } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS &&
             g_getenv("MOCK_ENCODER_FAILS") != nullptr) {
    GST_ELEMENT_ERROR(&encoder, LIBRARY, INIT, ("no free encoder session"), (nullptr));
  } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS) {
    std::printf("%d frames, the last under %s caps and on %s stream\n", encoder.frame_count,
                encoder.has_cuda_caps ? "CUDA" : "system",
                encoder.is_on_proposed_stream ? "the encoder's" : "another");
  }
  return GST_PAD_PROBE_OK;
}

void initialize_class(gpointer type, gpointer) {
  auto* element = static_cast<GstElementClass*>(type);
  gst_element_class_set_static_metadata(element, "Mock encoder", "Codec/Encoder/Video/Hardware",
                                        "Encodes with x264enc", "gst-cuda-vision");
  gst_element_class_add_pad_template(
      element, gst_pad_template_new(
                   "sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                   adopt(gst_caps_from_string(
                             "video/x-raw(ANY),format=NV12,width=[160,4096],height=[64,4096]"))
                       .get()));
  gst_element_class_add_pad_template(
      element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS,
                                    adopt(gst_caps_from_string("video/x-h264")).get()));
}

void initialize_instance(GTypeInstance* instance, gpointer) {
  const bool has_gpu = adopt(gst_element_factory_find("cudadownload")) &&
                       adopt(gst_element_factory_find("nvh264dec"));
  GstElement* child = gst_parse_bin_from_description(
      has_gpu ? "cudadownload ! video/x-raw,format=NV12 ! x264enc" : "x264enc", TRUE, nullptr);
  gst_bin_add(GST_BIN(instance), child);
  for (const char* name : {"sink", "src"})
    gst_element_add_pad(
        GST_ELEMENT(instance),
        gst_ghost_pad_new(name, adopt(gst_element_get_static_pad(child, name)).get()));
  gst_pad_add_probe(GST_PAD(GST_ELEMENT(instance)->sinkpads->data),
                    static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM |
                                                 GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM),
                    inspect_data, instance, nullptr);
}

gboolean register_encoder(GstPlugin* plugin) {
  const GType type = g_type_register_static_simple(GST_TYPE_BIN, "MockEncoder", sizeof(GstBinClass),
                                                   initialize_class, sizeof(MockEncoder),
                                                   initialize_instance, G_TYPE_FLAG_NONE);
  return gst_element_register(plugin, "mockh264enc", 3 * GST_RANK_PRIMARY, type);
}

}  // namespace
}  // namespace cudavision::test

#define PACKAGE "gst-cuda-vision"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, mockencoder, "A mock hardware encoder",
                  cudavision::test::register_encoder, "1", "MIT/X11", PACKAGE, PACKAGE)
