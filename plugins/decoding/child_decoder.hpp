#pragma once

#include <functional>

#include "common/gst_ptr.hpp"

namespace cudavision {

// GStreamer's macros for these combine two enum types, which C++20 deprecates.
inline bool is_serialized(const GstQuery* query) {
  return (gst_query_type_get_flags(query->type) & GST_QUERY_TYPE_SERIALIZED) != 0;
}
inline bool has_flag(const GstEvent* event, GstEventTypeFlags flag) {
  return (gst_event_type_get_flags(event->type) & flag) != 0;
}

// A decoder in a bin, which is called like a function. It is linked only to private pads.
class ChildDecoder {
 public:
  struct Handlers {
    // These two get its output, on the thread that calls send().
    std::function<GstFlowReturn(Ptr<GstBuffer>)> on_frame;
    std::function<void(Ptr<GstEvent>)> on_event;
    // `direction` is GST_PAD_SRC for a query that goes downstream.
    std::function<bool(GstPadDirection direction, GstQuery*)> on_query;
  };

  // Throws Error if the decoder does not open. `is_one_of_several` limits it to one thread.
  ChildDecoder(GstBin* bin, GstElementFactory* factory, bool is_one_of_several, Handlers handlers);
  ChildDecoder(const ChildDecoder&) = delete;
  ChildDecoder& operator=(const ChildDecoder&) = delete;
  ~ChildDecoder() { remove(); }

  GstElement* element() const { return element_.get(); }
  GstPad* source_pad() const { return source_.get(); }

  GstFlowReturn send(Ptr<GstBuffer> packet) const {
    return gst_pad_chain(sink_.get(), packet.release());
  }
  bool send(Ptr<GstEvent> event) const { return gst_pad_send_event(sink_.get(), event.release()); }
  // Outputs the remaining frames if `drains`, and prepares for a keyframe and new sticky events.
  void reset(bool drains) const;

  // Whether a message is a child's error that its bin handles: one from opening or draining.
  static bool is_expected_error(GstMessage* message);

 private:
  Ptr<GstPad> add_private_pad(GstPadDirection direction);
  void remove();

  GstBin* bin_;
  const Handlers handlers_;
  Ptr<GstElement> element_;
  Ptr<GstPad> sink_, source_, upstream_peer_, downstream_peer_;
};

}  // namespace cudavision
