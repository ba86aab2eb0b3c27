#pragma once

#include <gst/video/video.h>

#include <span>
#include <string>
#include <string_view>

#include "common/gst_ptr.hpp"
#include "common/video_info.hpp"

// Helpers for building a pipeline while it runs.
namespace cudavision::media {

constexpr const char* kCudaMemoryFeature = "memory:CUDAMemory";

// With more threads, a conversion from 4:2:0 to RGB corrupts the chroma where their slices meet.
constexpr const char* kVideoConverter = "videoconvert n-threads=1";

// Parses a trusted description and adds it to `parent`, which owns it. Several elements become a
// bin with "sink" and "src" pads. Users' text must go through make_chain() instead.
GstElement* add_element(GstElement* parent, const std::string& description);

// Returns a static pad, which the element owns.
GstPad* get_pad(GstElement* element, const char* name);

// Returns the pad's caps or, if it has none yet, the possible ones.
Ptr<GstCaps> get_caps(GstPad* pad);

// Links across bins if necessary. Throws an error that names both elements.
void link_pads(GstPad* source, GstPad* sink);

// Links elements in order, and brings them to their parents' state, last first.
void link_and_start(std::span<GstElement* const> elements);

// Whether the first structure's name starts with `prefix`, such as "video/".
bool has_media_type(const GstCaps* caps, std::string_view prefix);

// Returns the caps of a probe's CAPS event, or null if it has none.
GstCaps* get_event_caps(GstPadProbeInfo* info);

// Replaces the probe's CAPS event with one that has this frame rate.
void replace_frame_rate(GstPadProbeInfo* info, int numerator, int denominator);

GstEvent* make_orientation_event(const std::string& tag);

bool has_property(GstElement* element, const char* name);

// Returns the element's factory name, or "" if it has no factory.
std::string_view get_factory_name(GstElement* element);

// Returns the pad's current segment. Its format is GST_FORMAT_UNDEFINED if there is none.
GstSegment get_segment(GstPad* pad);

// Returns the running time of a timestamp on `pad`. It is GST_CLOCK_TIME_NONE outside the segment.
GstClockTime get_running_time(GstPad* pad, GstClockTime timestamp);

}  // namespace cudavision::media
