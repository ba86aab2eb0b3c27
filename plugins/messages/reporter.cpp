#include "plugins/messages/reporter.hpp"

namespace cudavision {

bool Reporter::is_periodic_due(const MessageSettings& settings,
                               const FrameTimestamps& timestamps) const {
  // If time has decreased, the unsigned difference wraps and the message is due.
  return settings.post && !settings.events_only &&
         (!last_periodic_ || timestamps.monotonic_time - *last_periodic_ >= settings.interval);
}

std::optional<ResultMessage> Reporter::create_message(const MessageSettings& settings,
                                                      const FrameTimestamps& timestamps,
                                                      bool is_event) {
  const bool is_periodic = is_periodic_due(settings, timestamps);
  const bool is_message = is_periodic || (is_event && settings.post);
  if (!is_message && !settings.has_meta()) return std::nullopt;
  if (is_periodic) last_periodic_ = timestamps.monotonic_time;

  StructureBuilder fields(name_);
  fields.set("timestamp", timestamps.timestamp);
  fields.set("stream-time", timestamps.stream_time);
  fields.set("running-time", timestamps.running_time);
  fields.set("duration", timestamps.duration);
  fields.set("width", timestamps.size.width);
  fields.set("height", timestamps.size.height);

  return ResultMessage{std::move(fields), is_event, is_message, settings.has_meta()};
}

void Reporter::attach(const ResultMessage& result_message, const ComponentIds& components,
                      GstBuffer* buffer) const {
  const GstStructure* fields = result_message.fields.structure();
  GstStructure* meta =
      gst_custom_meta_get_structure(gst_buffer_add_custom_meta(buffer, meta_name_));
  for (int i = 0; i < gst_structure_n_fields(fields); ++i) {
    const char* name = gst_structure_nth_field_name(fields, i);
    gst_structure_set_value(meta, name, gst_structure_get_value(fields, name));
  }
  gst_structure_set(meta, "element", G_TYPE_STRING, adopt(gst_element_get_name(element_)).get(),
                    nullptr);
  if (components.ids.empty()) return;
  auto* numbers = g_new(uint32_t, components.ids.size());
  number_components(components, numbers);
  g_autoptr(GBytes) labels = g_bytes_new_take(numbers, components.ids.size_bytes());
  gst_structure_set(meta, "labels", G_TYPE_BYTES, labels, nullptr);
}

void Reporter::post(ResultMessage result_message, const std::function<bool()>& is_cancelled) {
  BusBackpressure& backpressure = result_message.is_event ? events_ : periodic_;
  if (!result_message.is_message || !backpressure.wait_for_capacity(is_cancelled)) return;
  GstMessage* message =
      gst_message_new_element(GST_OBJECT(element_), result_message.fields.release());
  backpressure.track_message(message, result_message.fields.bytes());
  gst_element_post_message(element_, message);
}

}  // namespace cudavision
