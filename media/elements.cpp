#include "media/elements.hpp"

#include <ranges>
#include <stdexcept>

#include "common/text.hpp"
#include "media/callbacks.hpp"

namespace cudavision::media {

GstElement* add_element(GstElement* parent, const std::string& description) {
  g_autoptr(GError) error = nullptr;
  GstElement* element =
      description.contains(" ! ")
          ? gst_parse_bin_from_description_full(description.c_str(), TRUE, nullptr,
                                                GST_PARSE_FLAG_FATAL_ERRORS, &error)
          : gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS,
                                  &error);
  if (element == nullptr) throw std::runtime_error(error->message);
  gst_bin_add(GST_BIN(parent), element);
  return element;
}

GstPad* get_pad(GstElement* element, const char* name) {
  GstPad* pad = gst_element_get_static_pad(element, name);
  gst_object_unref(pad);
  return pad;
}

Ptr<GstCaps> get_caps(GstPad* pad) {
  auto caps = adopt(gst_pad_get_current_caps(pad));
  return caps ? std::move(caps) : adopt(gst_pad_query_caps(pad, nullptr));
}

void link_pads(GstPad* source, GstPad* sink) {
  if (gst_pad_link_maybe_ghosting(source, sink)) return;
  throw std::runtime_error(format_text("cannot link {} to {}: they have no format in common",
                                       GST_OBJECT_NAME(GST_PAD_PARENT(source)),
                                       GST_OBJECT_NAME(GST_PAD_PARENT(sink))));
}

void link_and_start(std::span<GstElement* const> elements) {
  for (size_t i = 1; i < elements.size(); ++i)
    link_pads(get_pad(elements[i - 1], "src"), get_pad(elements[i], "sink"));
  for (GstElement* element : elements | std::views::reverse)
    gst_element_sync_state_with_parent(element);
}

bool has_media_type(const GstCaps* caps, std::string_view prefix) {
  return caps != nullptr && gst_caps_get_size(caps) > 0 &&
         std::string_view(gst_structure_get_name(gst_caps_get_structure(caps, 0)))
             .starts_with(prefix);
}

GstCaps* get_event_caps(GstPadProbeInfo* info) {
  GstCaps* caps = nullptr;
  if (GstEvent* event = get_event(info, GST_EVENT_CAPS)) gst_event_parse_caps(event, &caps);
  return caps;
}

void replace_frame_rate(GstPadProbeInfo* info, int numerator, int denominator) {
  const auto caps = adopt(gst_caps_copy(get_event_caps(info)));
  gst_caps_set_simple(caps.get(), "framerate", GST_TYPE_FRACTION, numerator, denominator, nullptr);
  replace_data(info, gst_event_new_caps(caps.get()));
}

GstEvent* make_orientation_event(const std::string& tag) {
  return gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, tag.c_str(), nullptr));
}

bool has_property(GstElement* element, const char* name) {
  return g_object_class_find_property(G_OBJECT_GET_CLASS(element), name) != nullptr;
}

std::string_view get_factory_name(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory != nullptr ? GST_OBJECT_NAME(factory) : "";
}

GstSegment get_segment(GstPad* pad) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_UNDEFINED);
  if (const auto event = adopt(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0)))
    gst_event_copy_segment(event.get(), &segment);
  return segment;
}

GstClockTime get_running_time(GstPad* pad, GstClockTime timestamp) {
  const GstSegment segment = get_segment(pad);
  return segment.format == GST_FORMAT_TIME
             ? gst_segment_to_running_time(&segment, GST_FORMAT_TIME, timestamp)
             : GST_CLOCK_TIME_NONE;
}

}  // namespace cudavision::media
