#pragma once

#include <gst/base/gstbasetransform.h>

#include "plugins/base/element.hpp"

// The memory types, formats and sizes that each pad supports.
namespace cudavision {

Ptr<GstCaps> make_template_caps();

// Returns what the other pad supports, given `caps` on the pad of `direction`.
Ptr<GstCaps> transform_caps(const Element& element, bool with_cuda, GstPadDirection direction,
                            const GstCaps* caps);

// Selects the output caps from `options`.
Ptr<GstCaps> fixate_output(GstPad* source, const Element& element, const GstCaps* input,
                           const GstCaps* options);

Ptr<GstCaps> remove_cuda_caps(GstCaps* caps);

// Throws an error that names the cause if upstream has selected unsupported caps.
void validate_upstream_caps(GstPad* sink, const Element& element);

// Any size is negotiated, so that an oversized frame gets an error that states the limit.
bool is_too_large(Size size);
std::string format_size_limit_error(Size size);

// Whether changing from the settings of `from` to those of `to` requires new output caps.
bool changes_output(GstBaseTransform* transform, const Element& from, const Element& to);

// Throws an error that names `properties` if the element's output size is unusable.
void validate_output(GstBaseTransform* transform, const Element& element,
                     const std::string& properties);

// Answers an allocation query from upstream.
void propose_allocation(GstBaseTransform* transform, bool is_passthrough, Device& device,
                        GstQuery* query);

// Returns both pads' current caps, for debug strings.
std::string format_caps_info(GstBaseTransform* transform);

}  // namespace cudavision
