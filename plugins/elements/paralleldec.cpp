/**
 * SECTION:element-cudaparalleldec
 * @title: cudaparalleldec
 *
 * Decodes parsed H.264 or H.265 on several decoders, a GOP each, so that one file can use all of a
 * GPU's NVDEC engines. The frames, their order and their timestamps equal one decoder's.
 *
 * ## Example launch line
 *
 * |[
 * gst-launch-1.0 -m filesrc location=film.mp4 ! qtdemux ! h264parse ! cudaparalleldec \
 *   ! cudahsvhist events-only=true ! fakesink
 * ]|
 */

#include "plugins/decoding/parallel_decoder.hpp"
#include "plugins/elements/elements.hpp"

namespace cudavision {
namespace paralleldec {
namespace {

struct State {
  GstPad* sink;
  GstPad* source;
  // Under the object lock.
  ParallelDecoder::Settings settings;
  std::shared_ptr<ParallelDecoder> decoder;
};

struct GstCudaParallelDec {
  GstBin parent;
  State* state;
};

struct GstCudaParallelDecClass {
  GstBinClass parent_class;
};

G_DEFINE_TYPE(GstCudaParallelDec, parallel_dec, GST_TYPE_BIN)

enum PropertyId { kDecoder = 1, kDecoderCount, kMaxMemory };

State& get_state(gpointer object) { return *static_cast<GstCudaParallelDec*>(object)->state; }

// Returns a copy of a member of State.
template <class T>
T read_state(gpointer object, T State::* member) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(GST_OBJECT_GET_LOCK(object));
  return get_state(object).*member;
}

void set_property(GObject* object, guint id, const GValue* value, GParamSpec*) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(GST_OBJECT_GET_LOCK(object));
  ParallelDecoder::Settings& settings = get_state(object).settings;
  if (id == kDecoder) settings.factory_name = take_string(g_value_dup_string(value));
  if (id == kDecoderCount) settings.decoder_count = g_value_get_uint(value);
  if (id == kMaxMemory) settings.max_memory = g_value_get_uint64(value);
}

void get_property(GObject* object, guint id, GValue* value, GParamSpec*) {
  const ParallelDecoder::Settings settings = read_state(object, &State::settings);
  if (id == kDecoder)
    g_value_set_string(value,
                       settings.factory_name.empty() ? nullptr : settings.factory_name.c_str());
  if (id == kDecoderCount) g_value_set_uint(value, settings.decoder_count);
  if (id == kMaxMemory) g_value_set_uint64(value, settings.max_memory);
}

// A named decoder may need the parser to convert the stream's format.
Ptr<GstCaps> get_sink_caps(GstPad* pad, GstObject* element) {
  auto caps = adopt(gst_pad_get_pad_template_caps(pad));
  const auto factory =
      adopt(gst_element_factory_find(read_state(element, &State::settings).factory_name.c_str()));
  for (const GList* item = factory ? gst_element_factory_get_static_pad_templates(factory.get())
                                   : nullptr;
       item != nullptr; item = item->next) {
    auto* pad_template = static_cast<GstStaticPadTemplate*>(item->data);
    if (pad_template->direction == GST_PAD_SINK)
      caps.reset(gst_caps_intersect(caps.get(),
                                    adopt(gst_static_pad_template_get_caps(pad_template)).get()));
  }
  return caps;
}

gboolean handle_query(GstPad* pad, GstObject* element, GstQuery* query) {
  if (is_serialized(query)) return FALSE;
  const std::shared_ptr decoder = read_state(element, &State::decoder);
  if (GST_PAD_IS_SRC(pad) && query->type == GST_QUERY_LATENCY && decoder)
    return decoder->handle_latency_query(query);
  if (GST_PAD_IS_SRC(pad) || query->type != GST_QUERY_CAPS)
    return gst_pad_query_default(pad, element, query);
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  Ptr<GstCaps> caps = get_sink_caps(pad, element);
  if (filter != nullptr)
    caps.reset(gst_caps_intersect_full(filter, caps.get(), GST_CAPS_INTERSECT_FIRST));
  gst_query_set_caps_result(query, caps.get());
  return TRUE;
}

gboolean handle_event(GstPad* pad, GstObject* element, GstEvent* event) {
  const std::shared_ptr decoder = read_state(element, &State::decoder);
  if (!decoder) return gst_pad_event_default(pad, element, event);
  return GST_PAD_IS_SRC(pad) ? decoder->handle_source_event(adopt(event))
                             : decoder->handle_sink_event(adopt(event));
}

GstFlowReturn handle_packet(GstPad*, GstObject* element, GstBuffer* packet) {
  return read_state(element, &State::decoder)->handle_packet(adopt(packet));
}

// Deactivation then waits for the pad's streaming thread.
gboolean activate_pad(GstPad* pad, GstObject* element, GstPadMode, gboolean is_active) {
  if (is_active) return TRUE;
  if (const std::shared_ptr decoder = read_state(element, &State::decoder)) decoder->cancel();
  return gst_pad_stop_task(pad);
}

void replace_decoder(GstElement* element, std::shared_ptr<ParallelDecoder> decoder) {
  GST_OBJECT_LOCK(element);
  get_state(element).decoder.swap(decoder);
  GST_OBJECT_UNLOCK(element);
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  const State& state = get_state(element);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    const ParallelDecoder::Settings settings = read_state(element, &State::settings);
    const auto factory = adopt(gst_element_factory_find(settings.factory_name.c_str()));
    if (!settings.factory_name.empty() &&
        (!factory || gst_caps_is_empty(get_sink_caps(state.sink, GST_OBJECT(element)).get()) ||
         !gst_element_factory_list_is_type(factory.get(), GST_ELEMENT_FACTORY_TYPE_DECODER))) {
      GST_ELEMENT_ERROR(element, RESOURCE, SETTINGS,
                        ("decoder: GStreamer has no H.264 or H.265 decoder named %s",
                         settings.factory_name.c_str()),
                        (nullptr));
      return GST_STATE_CHANGE_FAILURE;
    }
    replace_decoder(element, std::make_shared<ParallelDecoder>(GST_BIN(element), state.sink,
                                                               state.source, settings));
  }
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(parallel_dec_parent_class)->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    // An event may have restarted the task between the deactivation of the two pads.
    activate_pad(state.source, GST_OBJECT(element), GST_PAD_MODE_PUSH, FALSE);
    replace_decoder(element, nullptr);
  }
  return result;
}

void handle_message(GstBin* bin, GstMessage* message) {
  if (ChildDecoder::is_expected_error(message)) return gst_message_unref(message);
  GST_BIN_CLASS(parallel_dec_parent_class)->handle_message(bin, message);
}

void parallel_dec_class_init(GstCudaParallelDecClass* klass) {
  GObjectClass* object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = [](GObject* object) {
    delete &get_state(object);
    G_OBJECT_CLASS(parallel_dec_parent_class)->finalize(object);
  };
  constexpr auto kFlags = static_cast<GParamFlags>(G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY);
  constexpr guint kMaxDecoderCount = 64;
  g_object_class_install_property(
      object_class, kDecoder,
      g_param_spec_string("decoder", "Decoder",
                          "The decoders' factory name; unset is the best ranked for the caps",
                          nullptr, kFlags));
  g_object_class_install_property(
      object_class, kDecoderCount,
      g_param_spec_uint(
          "decoder-count", "Decoder count",
          "Maximum number of decoders; 0 is the GPU's number of NVDEC engines, and 1 for software",
          0, kMaxDecoderCount, 0, kFlags));
  g_object_class_install_property(
      object_class, kMaxMemory,
      g_param_spec_uint64("max-memory", "Max memory",
                          "Maximum bytes of decoded frames held; 0 is a quarter of the free memory",
                          0, G_MAXUINT64, 0, kFlags));

  GstElementClass* element_class = GST_ELEMENT_CLASS(klass);
  element_class->change_state = change_state;
  GST_BIN_CLASS(klass)->handle_message = handle_message;
  gst_element_class_set_static_metadata(
      element_class, "Parallel decoder", "Codec/Decoder/Video/Hardware",
      "Decodes H.264 or H.265 on several decoders, a GOP each", "The gst-cuda-vision developers");
  const auto add_template = [&](const char* name, GstPadDirection direction, const char* caps) {
    gst_element_class_add_pad_template(
        element_class, gst_pad_template_new(name, direction, GST_PAD_ALWAYS,
                                            adopt(gst_caps_from_string(caps)).get()));
  };
  add_template("sink", GST_PAD_SINK,
               "video/x-h264, alignment=au, stream-format={avc, avc3, byte-stream}; video/x-h265, "
               "alignment=au, stream-format={hvc1, hev1, byte-stream}");
  add_template("src", GST_PAD_SRC, "video/x-raw(memory:CUDAMemory); video/x-raw");
}

void parallel_dec_init(GstCudaParallelDec* self) {
  const auto add_pad = [&](const char* name) {
    GstPad* pad =
        gst_pad_new_from_template(gst_element_get_pad_template(GST_ELEMENT(self), name), name);
    gst_pad_set_query_function(pad, handle_query);
    gst_pad_set_event_function(pad, handle_event);
    gst_pad_set_activatemode_function(pad, activate_pad);
    gst_element_add_pad(GST_ELEMENT(self), pad);
    return pad;
  };
  self->state = new State{add_pad("sink"), add_pad("src")};
  gst_pad_set_chain_function(self->state->sink, handle_packet);
}

}  // namespace
}  // namespace paralleldec

bool register_parallel_decoder(GstPlugin* plugin) {
  return gst_element_register(plugin, "cudaparalleldec", GST_RANK_NONE,
                              paralleldec::parallel_dec_get_type());
}

}  // namespace cudavision
