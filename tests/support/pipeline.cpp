#include "tests/support/pipeline.hpp"

#include <gst/cuda/gstcuda.h>

#include <optional>
#include <stdexcept>

namespace cudavision::test {
namespace {

std::optional<Ptr<GstContext>>& get_context_slot() {
  static std::optional<Ptr<GstContext>> slot;
  return slot;
}

}  // namespace

GstContext* get_shared_cuda_context() {
  std::optional<Ptr<GstContext>>& slot = get_context_slot();
  if (!slot) {
    const auto cuda = adopt(gst_cuda_load_library() ? gst_cuda_context_new(0) : nullptr);
    slot.emplace(cuda ? gst_context_new_cuda_context(cuda.get()) : nullptr);
  }
  return slot->get();
}

void release_shared_cuda_context() { get_context_slot().reset(); }

Pipeline::Pipeline(const std::string& description, Context context) {
  GError* error = nullptr;
  GstElement* parsed =
      gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (parsed == nullptr) throw std::runtime_error(adopt(error)->message);
  pipeline_.reset(GST_ELEMENT(gst_object_ref_sink(parsed)));
  if (context == Context::kShared && get_shared_cuda_context() != nullptr) {
    gst_element_set_context(get(), get_shared_cuda_context());
  }
}

Ptr<GstElement> Pipeline::element(const std::string& name) const {
  return adopt(gst_bin_get_by_name(GST_BIN(get()), name.c_str()));
}

Ptr<GstPad> Pipeline::pad(const std::string& element_name, const char* pad_name) const {
  return adopt(gst_element_get_static_pad(element(element_name).get(), pad_name));
}

void Pipeline::add_probe(GstPad* pad, GstPadProbeType type, Probe probe) {
  const auto call = [](GstPad*, GstPadProbeInfo* info, gpointer data) {
    (*static_cast<Probe*>(data))(info);
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad, type, call, &probes_.emplace_back(std::move(probe)), nullptr);
}

void Pipeline::watch_buffers(const std::string& element_name, const char* pad_name,
                             const std::function<void(GstBuffer*)>& watcher) {
  add_probe(pad(element_name, pad_name).get(), GST_PAD_PROBE_TYPE_BUFFER,
            [watcher](GstPadProbeInfo* info) { watcher(gst_pad_probe_info_get_buffer(info)); });
}

void Pipeline::watch_eos(const std::string& element_name, const std::function<void()>& watcher) {
  add_probe(pad(element_name, "sink").get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [watcher](GstPadProbeInfo* info) {
              if (GST_EVENT_TYPE(gst_pad_probe_info_get_event(info)) == GST_EVENT_EOS) watcher();
            });
}

Ptr<GstMessage> Pipeline::wait_for_message(int types) const {
  auto message = adopt(gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(get()), 120 * GST_SECOND,
                                                  static_cast<GstMessageType>(types)));
  if (!message) throw std::runtime_error("timed out after 120 s waiting for a bus message");
  return message;
}

void Pipeline::run(const std::function<void(Ptr<GstMessage>)>& on_message) const {
  play();
  while (true) {
    Ptr<GstMessage> message =
        wait_for_message(GST_MESSAGE_ELEMENT | GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
    if (message->type == GST_MESSAGE_EOS) return;
    if (message->type == GST_MESSAGE_ERROR) {
      throw std::runtime_error(
          take_string(gst_structure_to_string(gst_message_get_structure(message.get()))) +
          get_message_text(message.get()));
    }
    if (on_message) on_message(std::move(message));
  }
}

std::string get_message_text(GstMessage* message) {
  GError* error = nullptr;
  gst_structure_get(gst_message_get_structure(message), "gerror", G_TYPE_ERROR, &error, nullptr);
  return adopt(error)->message;
}

}  // namespace cudavision::test
