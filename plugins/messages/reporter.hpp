#pragma once

#include <gst/gst.h>

#include <functional>
#include <optional>

#include "common/frame.hpp"
#include "common/labels.hpp"
#include "plugins/messages/backpressure.hpp"
#include "plugins/messages/structure_builder.hpp"

namespace cudavision {

struct MessageSettings {
  bool post = true;
  uint64_t interval = 0;  // ns
  bool attach_meta = false;
  bool attach_labels = false;
  bool events_only = false;
  bool packed = false;

  bool has_meta() const { return attach_meta || attach_labels; }
  bool has_readers() const { return post || has_meta(); }
};

// Identifies a frame. Any time but `monotonic_time` may be GST_CLOCK_TIME_NONE.
struct FrameTimestamps {
  GstClockTime timestamp, stream_time, running_time, duration;
  // The running time or, if the buffer has none, the previous value plus one frame duration.
  GstClockTime monotonic_time;
  Size size;
};

// One frame's serialized results, and their destinations.
struct ResultMessage {
  StructureBuilder fields;
  bool is_event, is_message, is_meta;
};

// Publishes one element's results as bus messages and metas.
class Reporter {
 public:
  // `name` is the structure name of the messages, and `meta_name` a registered GstCustomMeta.
  Reporter(GstElement* element, const char* name, const char* meta_name)
      : element_(element),
        name_(name),
        meta_name_(meta_name),
        periodic_(element, "messages"),
        events_(element, "events") {}

  // Whether this frame's results are published even if they are not an event.
  bool needs_results(const MessageSettings& settings, const FrameTimestamps& timestamps) const {
    return settings.has_meta() || is_periodic_due(settings, timestamps);
  }

  // Returns a message with the common fields, or nullopt if it would not be published. An event is
  // posted regardless of `interval` and `events_only`.
  std::optional<ResultMessage> create_message(const MessageSettings& settings,
                                              const FrameTimestamps& timestamps, bool is_event);

  // `buffer` must be writable. `components` become the field "labels", unless they are empty.
  void attach(const ResultMessage& result_message, const ComponentIds& components,
              GstBuffer* buffer) const;

  // May block on the bus's reader, unless `is_cancelled` returns true.
  void post(ResultMessage result_message, const std::function<bool()>& is_cancelled);

  // Makes the next periodic message due immediately.
  void reset_state() { last_periodic_.reset(); }

 private:
  bool is_periodic_due(const MessageSettings& settings, const FrameTimestamps& timestamps) const;

  GstElement* element_;
  const char* name_;
  const char* meta_name_;
  std::optional<GstClockTime> last_periodic_;
  BusBackpressure periodic_, events_;
};

}  // namespace cudavision
