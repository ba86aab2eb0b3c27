#include "media/callbacks.hpp"

#include <glib-unix.h>

#include <utility>

namespace cudavision::media {

gulong add_probe(GstPad* pad, int types, Probe probe) {
  const auto call = [](GstPad*, GstPadProbeInfo* info, gpointer data) {
    return (*static_cast<Probe*>(data))(info);
  };
  return gst_pad_add_probe(pad, static_cast<GstPadProbeType>(types), call,
                           new Probe(std::move(probe)),
                           [](gpointer data) { delete static_cast<Probe*>(data); });
}

GstEvent* get_event(GstPadProbeInfo* info, GstEventType type) {
  if ((info->type & GST_PAD_PROBE_TYPE_EVENT_BOTH) == 0) return nullptr;
  GstEvent* event = GST_PAD_PROBE_INFO_EVENT(info);
  return event->type == type ? event : nullptr;
}

GstBuffer* get_buffer(GstPadProbeInfo* info) {
  return (info->type & GST_PAD_PROBE_TYPE_BUFFER) != 0 ? GST_PAD_PROBE_INFO_BUFFER(info) : nullptr;
}

void replace_data(GstPadProbeInfo* info, gpointer replacement) {
  gst_mini_object_unref(GST_MINI_OBJECT_CAST(std::exchange(info->data, replacement)));
}

void EventSource::call_after(std::chrono::milliseconds delay, std::function<void()> callback) {
  attach(g_timeout_source_new(std::clamp<int64_t>(delay.count(), 0, G_MAXUINT)), false,
         std::move(callback));
}

void EventSource::call_on_signal(int signal, std::function<void()> callback) {
  attach(g_unix_signal_source_new(signal), true, std::move(callback));
}

void EventSource::cancel() {
  if (source_ == nullptr) return;
  g_source_destroy(source_);
  g_source_unref(std::exchange(source_, nullptr));
}

void EventSource::attach(GSource* source, bool repeats, std::function<void()> callback) {
  using Data = std::pair<std::function<void()>, bool>;
  const auto call = [](gpointer data) -> gboolean {
    static_cast<Data*>(data)->first();
    return static_cast<Data*>(data)->second;
  };
  cancel();
  source_ = source;
  g_source_set_callback(source, call, new Data(std::move(callback), repeats),
                        [](gpointer data) { delete static_cast<Data*>(data); });
  g_source_attach(source, context_);
}

}  // namespace cudavision::media
