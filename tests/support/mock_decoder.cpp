#include "tests/support/mock_decoder.hpp"

#include <utility>

#include "plugins/memory/video_frame.hpp"
#include "tests/support/buffers.hpp"

namespace cudavision::test {
namespace {

struct MockDecoder {
  GstElement parent;
  GstPad *sink, *source;
  bool has_new_input, is_cuda;
};

struct MockDecoderClass {
  GstElementClass parent_class;
};

G_DEFINE_TYPE(MockDecoder, mock_decoder, GST_TYPE_ELEMENT)

void negotiate(MockDecoder& self, const GstCaps* input) {
  const auto allowed = adopt(gst_pad_get_allowed_caps(self.source));
  self.is_cuda = allowed && has_caps_feature(allowed.get(), kCudaMemory);
  const auto caps = adopt(gst_caps_copy(input));
  if (self.is_cuda)
    gst_caps_set_features(caps.get(), 0, gst_caps_features_from_string(kCudaMemory));
  gst_pad_set_caps(self.source, caps.get());
}

GstFlowReturn chain(GstPad* sink, GstObject* parent, GstBuffer* buffer) {
  auto& self = *reinterpret_cast<MockDecoder*>(parent);
  const auto input = adopt(gst_pad_get_current_caps(sink));
  if (std::exchange(self.has_new_input, false)) {
    gst_pad_check_reconfigure(self.source);
    negotiate(self, input.get());
    gst_pad_push_event(self.source, gst_pad_get_sticky_event(sink, GST_EVENT_SEGMENT, 0));
  }
  if (gst_pad_check_reconfigure(self.source)) negotiate(self, input.get());
  if (self.is_cuda) {
    const auto system_buffer = adopt(buffer);
    buffer = make_buffer(copy_to_host_frame(system_buffer.get(), input.get()).view(), 64).release();
    gst_buffer_copy_into(buffer, system_buffer.get(), GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  }
  const GstFlowReturn flow = gst_pad_push(self.source, buffer);
  return flow == GST_FLOW_NOT_NEGOTIATED ? GST_FLOW_OK : flow;
}

gboolean sink_event(GstPad* sink, GstObject* parent, GstEvent* event) {
  if (event->type != GST_EVENT_CAPS && event->type != GST_EVENT_SEGMENT)
    return gst_pad_event_default(sink, parent, event);
  gst_event_unref(event);
  return reinterpret_cast<MockDecoder*>(parent)->has_new_input = true;
}

void mock_decoder_class_init(MockDecoderClass* klass) {
  GstElementClass* element = GST_ELEMENT_CLASS(klass);
  gst_element_class_set_static_metadata(element, "Mock decoder", "Codec/Decoder/Video", "For tests",
                                        "-");
  const auto add = [&](const char* name, GstPadDirection direction, const char* caps) {
    gst_element_class_add_pad_template(
        element, gst_pad_template_new(name, direction, GST_PAD_ALWAYS,
                                      adopt(gst_caps_from_string(caps)).get()));
  };
  add("sink", GST_PAD_SINK, "video/x-raw");
  add("src", GST_PAD_SRC,
      "video/x-raw(memory:CUDAMemory),format={NV12,P010_10LE,Y444,GBR}; "
      "video/x-raw,format={NV12,P010_10LE,Y444,GBR}");
}

void mock_decoder_init(MockDecoder* self) {
  const auto add = [&](const char* name) {
    GstPad* pad =
        gst_pad_new_from_template(gst_element_get_pad_template(&self->parent, name), name);
    gst_element_add_pad(&self->parent, pad);
    return pad;
  };
  self->sink = add("sink");
  self->source = add("src");
  gst_pad_set_chain_function(self->sink, chain);
  gst_pad_set_event_function(self->sink, sink_event);
  gst_pad_set_query_function(
      self->sink, [](GstPad* pad, GstObject* parent, GstQuery* query) -> gboolean {
        return query->type != GST_QUERY_ALLOCATION && gst_pad_query_default(pad, parent, query);
      });
}

}  // namespace

void register_mock_decoder() {
  gst_element_register(nullptr, "mockdec", GST_RANK_NONE, mock_decoder_get_type());
}

}  // namespace cudavision::test
