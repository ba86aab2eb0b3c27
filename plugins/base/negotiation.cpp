#include "plugins/base/negotiation.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/text.hpp"
#include "common/video_info.hpp"
#include "plugins/base/neighbors.hpp"
#include "plugins/memory/host_pool.hpp"

namespace cudavision {
namespace {

Ptr<GstCaps> make_supported_caps(const char* memory, const Element* element) {
  const bool is_cuda = std::string_view(memory) == kCudaMemory;
  std::vector<GstVideoFormat> formats;
  for (const Format& format : kFormats) {
    if (element != nullptr && element->is_format_excluded(format)) continue;
    if (is_cuda && !is_cuda_format(to_gst_format(format))) continue;
    formats.push_back(to_gst_format(format));
  }
  return adopt(gst_video_make_raw_caps_with_features(formats.data(), formats.size(),
                                                     gst_caps_features_from_string(memory)));
}

std::string format_caps(const Ptr<GstCaps>& caps) {
  return caps ? take_string(gst_caps_to_string(caps.get())) : "none";
}

// Returns null until the sink pad has caps.
Ptr<GstCaps> predict_output(GstBaseTransform* transform, const Element& element, bool is_fixated) {
  const auto input = adopt(gst_pad_get_current_caps(transform->sinkpad));
  if (!input) return nullptr;
  auto output = adopt(gst_caps_copy(input.get()));
  element.transform_caps(GST_PAD_SINK, gst_caps_get_structure(output.get(), 0));
  if (is_fixated)
    element.fixate_caps(get_video_info(input.get()), gst_caps_get_structure(output.get(), 0));
  return output;
}

}  // namespace

Ptr<GstCaps> make_template_caps() {
  return adopt(gst_caps_merge(make_supported_caps(kCudaMemory, nullptr).release(),
                              make_supported_caps(kSystemMemory, nullptr).release()));
}

Ptr<GstCaps> transform_caps(const Element& element, bool with_cuda, GstPadDirection direction,
                            const GstCaps* caps) {
  auto result = adopt(gst_caps_new_empty());
  for (const char* memory :
       with_cuda ? std::vector{kCudaMemory, kSystemMemory} : std::vector{kSystemMemory}) {
    GstCaps* transformed = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
      GstStructure* structure = gst_structure_copy(gst_caps_get_structure(caps, i));
      element.transform_caps(direction, structure);
      transformed = gst_caps_merge_structure_full(transformed, structure,
                                                  gst_caps_features_from_string(memory));
    }
    gst_caps_append(result.get(),
                    gst_caps_intersect_full(adopt(transformed).get(),
                                            make_supported_caps(memory, &element).get(),
                                            GST_CAPS_INTERSECT_FIRST));
  }
  return result;
}

Ptr<GstCaps> fixate_output(GstPad* source, const Element& element, const GstCaps* input,
                           const GstCaps* options) {
  const bool cuda = has_caps_feature(options, kCudaMemory) &&
                    (!has_caps_feature(options, kSystemMemory) || is_cuda_requested(source));
  auto output = adopt(gst_caps_copy_nth(options, 0));
  for (guint i = 1; has_caps_feature(output.get(), kCudaMemory) != cuda; ++i)
    output.reset(gst_caps_copy_nth(options, i));
  if (const GstVideoInfo info = get_video_info(input);
      info.finfo->format != GST_VIDEO_FORMAT_UNKNOWN)
    element.fixate_caps(info, gst_caps_get_structure(output.get(), 0));
  return adopt(gst_caps_fixate(output.release()));
}

Ptr<GstCaps> remove_cuda_caps(GstCaps* caps) {
  return adopt(gst_caps_intersect_full(caps, adopt(gst_caps_new_empty_simple("video/x-raw")).get(),
                                       GST_CAPS_INTERSECT_FIRST));
}

void validate_upstream_caps(GstPad* sink, const Element& element) {
  const auto upstream_caps = get_upstream_caps(sink);
  const auto current = adopt(gst_pad_get_current_caps(sink));
  if (upstream_caps && current && gst_caps_is_equal(upstream_caps.get(), current.get())) return;
  GstVideoInfo info;
  if (!upstream_caps ||
      !gst_structure_has_name(gst_caps_get_structure(upstream_caps.get(), 0), "video/x-raw") ||
      !gst_video_info_from_caps(&info, upstream_caps.get()) ||
      !gst_caps_is_empty(adopt(gst_pad_query_caps(sink, upstream_caps.get())).get())) {
    return;
  }
  const Format* format = find_format(GST_VIDEO_INFO_NAME(&info));
  if (format == nullptr || element.is_format_excluded(*format)) {
    throw Error(Error::Kind::kInput, format_text("{} is not supported{}; put videoconvert in front",
                                                 GST_VIDEO_INFO_NAME(&info),
                                                 format != nullptr ? " with these settings" : ""));
  }
  throw Error(
      Error::Kind::kInput,
      format_text("caps negotiation failed: downstream rejects the output for the input caps {}",
                  format_caps(upstream_caps)));
}

bool is_too_large(Size size) { return max(size.width, size.height) > kMaxFrameSide; }

std::string format_size_limit_error(Size size) {
  return format_text("a {}x{} frame exceeds the limit of {} pixels a side", size.width, size.height,
                     kMaxFrameSide);
}

bool changes_output(GstBaseTransform* transform, const Element& from, const Element& to) {
  return std::ranges::any_of(std::array{false, true}, [&](bool is_fixated) {
    const Ptr<GstCaps> before = predict_output(transform, from, is_fixated);
    const Ptr<GstCaps> after = predict_output(transform, to, is_fixated);
    return before && after && !gst_caps_is_strictly_equal(before.get(), after.get());
  });
}

void validate_output(GstBaseTransform* transform, const Element& element,
                     const std::string& properties) {
  const auto input = adopt(gst_pad_get_current_caps(transform->sinkpad));
  if (!input) return;
  const Ptr<GstCaps> options = transform_caps(element, true, GST_PAD_SINK, input.get());
  Size size;
  if (gst_caps_is_empty(options.get()) ||
      !gst_structure_get(gst_caps_get_structure(options.get(), 0), "width", G_TYPE_INT, &size.width,
                         "height", G_TYPE_INT, &size.height, nullptr))
    return;
  if (is_too_large(size)) throw make_property_error(properties, format_size_limit_error(size));
  if (gst_caps_is_empty(adopt(gst_pad_peer_query_caps(transform->srcpad, options.get())).get())) {
    throw make_property_error(properties, format_text("downstream rejects the output size {}x{}",
                                                      size.width, size.height));
  }
}

void propose_allocation(GstBaseTransform* transform, bool is_passthrough, Device& device,
                        GstQuery* query) {
  if (is_passthrough) {
    // Downstream receives the same buffers, so it decides the layouts and metas.
    gst_pad_peer_query(transform->srcpad, query);
    guint index = 0;
    if (gst_query_find_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, &index)) {
      gst_query_remove_nth_allocation_meta(query, index);
    }
  }
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  GstVideoInfo info;
  if (caps == nullptr || !gst_video_info_from_caps(&info, caps)) return;
  if (!is_passthrough || has_caps_feature(caps, kCudaMemory)) {
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  }
  if (!is_too_large(get_frame_size(info)) && !get_requested_allocator(query))
    device.propose_allocation(query);
}

std::string format_caps_info(GstBaseTransform* transform) {
  return format_text("sink caps: {}; source caps: {}",
                     format_caps(get_upstream_caps(transform->sinkpad)),
                     format_caps(adopt(gst_pad_get_current_caps(transform->srcpad))));
}

}  // namespace cudavision
