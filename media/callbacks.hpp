#pragma once

#include <gst/gst.h>

#include <chrono>
#include <functional>

#include "common/gst_ptr.hpp"

// C++ callables as pad probes, signal handlers and main loop sources.
namespace cudavision::media {

using Probe = std::function<GstPadProbeReturn(GstPadProbeInfo*)>;

// `types` are GstPadProbeType flags. The probe must not throw.
gulong add_probe(GstPad* pad, int types, Probe probe);

// Returns the probe's event if it is of `type`, else null.
GstEvent* get_event(GstPadProbeInfo* info, GstEventType type);

// Returns the probe's buffer, or null if it has an event or a query.
GstBuffer* get_buffer(GstPadProbeInfo* info);

// Replaces the probe's event or buffer, and takes ownership of `replacement`.
void replace_data(GstPadProbeInfo* info, gpointer replacement);

template <class Result, class... Arguments>
void connect_function(gpointer object, const char* signal,
                      std::function<Result(Arguments...)> handler) {
  using Handler = std::function<Result(Arguments...)>;
  const auto call = +[](gpointer, Arguments... arguments, gpointer data) -> Result {
    return (*static_cast<Handler*>(data))(arguments...);
  };
  const auto destroy = [](gpointer data, GClosure*) { delete static_cast<Handler*>(data); };
  g_signal_connect_data(object, signal, G_CALLBACK(call), new Handler(std::move(handler)), destroy,
                        GConnectFlags{});
}

// `handler` takes the signal's arguments without the instance, and must not throw.
template <class Handler>
void connect_signal(gpointer object, const char* signal, Handler handler) {
  connect_function(object, signal, std::function(std::move(handler)));
}

// Owns a GSource in the constructing thread's default main context.
class EventSource {
 public:
  EventSource() = default;
  EventSource(const EventSource&) = delete;
  EventSource& operator=(const EventSource&) = delete;
  ~EventSource() { cancel(); }

  // Each replaces the current source. `callback` must not throw.
  void call_after(std::chrono::milliseconds delay, std::function<void()> callback);
  void call_on_signal(int signal, std::function<void()> callback);
  void cancel();

 private:
  void attach(GSource* source, bool repeats, std::function<void()> callback);

  GMainContext* context_ = g_main_context_get_thread_default();
  GSource* source_ = nullptr;
};

}  // namespace cudavision::media
