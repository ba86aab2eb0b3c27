#include "plugins/base/neighbors.hpp"

#include <gst/base/gstbasetransform.h>

#include <algorithm>
#include <utility>

#include "plugins/memory/video_frame.hpp"

namespace cudavision {
namespace {

using Pads = std::vector<Ptr<GstPad>>;

// Returns the pads on the other side of the element or ghost pad.
Pads get_internal_links(GstPad* pad) {
  Pads links;
  const auto append_link = [](GstPad* link, gpointer all) -> gboolean {
    static_cast<Pads*>(all)->push_back(ref_object(link));
    return FALSE;
  };
  gst_pad_forward(pad, append_link, &links);
  return links;
}

bool is_request_pad(GstPad* pad) {
  const auto pad_template = adopt(gst_pad_get_pad_template(pad));
  return !GST_IS_PROXY_PAD(pad) && pad_template && pad_template->presence == GST_PAD_REQUEST;
}

bool has_class(GstPad* pad, const char* word) {
  const auto element = adopt(gst_pad_get_parent_element(pad));
  const char* classes =
      element ? gst_element_get_metadata(element.get(), GST_ELEMENT_METADATA_KLASS) : nullptr;
  return classes != nullptr && std::string_view(classes).contains(word);
}

enum class PadKind {
  kFormatAgnostic,  // lists no formats, so it does not access pixels
  kConverter,       // videoconvert or videoscale, which supports CUDA memory only in passthrough
  kCudaAware,
  kHostOnly,
};

PadKind classify_pad(GstPad* pad) {
  if (GST_IS_PROXY_PAD(pad)) return PadKind::kFormatAgnostic;
  const auto caps = adopt(gst_pad_get_pad_template_caps(pad));
  if (has_caps_feature(caps.get(), kCudaMemory)) return PadKind::kCudaAware;
  const auto element = adopt(gst_pad_get_parent_element(pad));
  if (element &&
      g_type_is_a(G_OBJECT_TYPE(element.get()), g_type_from_name("GstVideoConvertScale")))
    return PadKind::kConverter;
  for (guint i = 0; i < gst_caps_get_size(caps.get()); ++i) {
    if (gst_structure_has_field(gst_caps_get_structure(caps.get(), i), "format"))
      return PadKind::kHostOnly;
  }
  return PadKind::kFormatAgnostic;
}

bool requires_cuda(const GstCaps* caps) {
  return has_caps_feature(caps, kCudaMemory) &&
         !gst_caps_can_intersect(caps, adopt(gst_caps_new_empty_simple("video/x-raw")).get());
}

// In ascending precedence: the policy of several paths is their maximum.
enum class CudaMemoryPolicy { kAllowed, kForbidden, kRequired };

// Re-entrancy guard: while set, may_offer_cuda() returns true without traversing the graph.
thread_local bool is_in_caps_query = false;

CudaMemoryPolicy query_downstream_policy(GstPad* source) {
  const auto sink = adopt(gst_pad_get_peer(source));
  if (!sink) return CudaMemoryPolicy::kAllowed;
  const bool was_in_caps_query = std::exchange(is_in_caps_query, true);
  const auto accepted_caps = adopt(gst_pad_query_caps(sink.get(), nullptr));
  is_in_caps_query = was_in_caps_query;
  if (requires_cuda(accepted_caps.get())) return CudaMemoryPolicy::kRequired;
  const PadKind kind = classify_pad(sink.get());
  if (!has_caps_feature(accepted_caps.get(), kCudaMemory) || kind == PadKind::kHostOnly)
    return CudaMemoryPolicy::kForbidden;
  CudaMemoryPolicy policy = CudaMemoryPolicy::kAllowed;
  for (const auto& next_source :
       kind == PadKind::kCudaAware ? Pads() : get_internal_links(sink.get())) {
    policy = std::max(policy, query_downstream_policy(next_source.get()));
  }
  return policy;
}

// A decoder queries caps before it updates its own, so at a new size or depth they are stale.
bool matches_coded_stream(const GstVideoInfo& output, const GstStructure* coded) {
  Size size = get_frame_size(output);
  guint depth = GST_VIDEO_INFO_COMP_DEPTH(&output, 0);
  gst_structure_get_int(coded, "width", &size.width);
  gst_structure_get_int(coded, "height", &size.height);
  gst_structure_get_uint(coded, "bit-depth-luma", &depth);
  const char* chroma = gst_structure_get_string(coded, "chroma-format");
  return size == get_frame_size(output) &&
         (depth > 8) == (GST_VIDEO_INFO_COMP_DEPTH(&output, 0) > 8) &&
         (chroma == nullptr ||
          g_str_equal(chroma, "4:2:0") == (GST_VIDEO_FORMAT_INFO_H_SUB(output.finfo, 1) == 1));
}

// Whether the decoder's current output is accepted by `result` without conversion.
bool needs_no_conversion(GstPad* decoder, const GstCaps* result) {
  const auto current = adopt(gst_pad_get_current_caps(decoder));
  GstVideoInfo info;
  if (!current || !gst_video_info_from_caps(&info, current.get())) return false;
  for (const auto& sink : get_internal_links(decoder)) {
    const auto coded = adopt(gst_pad_get_current_caps(sink.get()));
    if (coded && !matches_coded_stream(info, gst_caps_get_structure(coded.get(), 0))) return false;
  }
  const auto cuda_caps = adopt(gst_caps_copy(current.get()));
  gst_caps_set_features(cuda_caps.get(), 0, gst_caps_features_from_string(kCudaMemory));
  return gst_caps_can_intersect(cuda_caps.get(), result);
}

CudaMemoryPolicy query_upstream_policy(GstPad* sink, const GstCaps* result, bool passes_converter) {
  const auto source = adopt(gst_pad_get_peer(sink));
  // An element linked here later may support only CUDA memory.
  if (!source) return CudaMemoryPolicy::kRequired;
  const PadKind kind = classify_pad(source.get());
  if (kind == PadKind::kHostOnly) return CudaMemoryPolicy::kForbidden;
  if (kind == PadKind::kCudaAware) {
    const bool is_decoder_before_converter = passes_converter && has_class(source.get(), "Decoder");
    return is_decoder_before_converter && !needs_no_conversion(source.get(), result)
               ? CudaMemoryPolicy::kForbidden
               : CudaMemoryPolicy::kAllowed;
  }
  CudaMemoryPolicy policy = CudaMemoryPolicy::kAllowed;
  for (const auto& input : get_internal_links(source.get())) {
    policy =
        std::max(policy, query_upstream_policy(input.get(), result,
                                               passes_converter || kind == PadKind::kConverter));
    for (const auto& branch : get_internal_links(input.get())) {
      if (branch != source) policy = std::max(policy, query_downstream_policy(branch.get()));
    }
  }
  return policy;
}

// Whether the element may push the same buffers that it receives on this pad.
bool is_passthrough(GstPad* sink) {
  const auto element = adopt(gst_pad_get_parent_element(sink));
  return classify_pad(sink) == PadKind::kFormatAgnostic || has_class(sink, "Analyzer") ||
         (GST_IS_BASE_TRANSFORM(element.get()) &&
          gst_base_transform_is_passthrough(GST_BASE_TRANSFORM(element.get())));
}

// Calls `visit(source, sink)` for each link that this pad's buffers can cross.
template <class Visit>
void for_each_downstream_link(GstPad* source, const Visit& visit) {
  const auto sink = adopt(gst_pad_get_peer(source));
  if (!sink) return;
  visit(source, sink.get());
  if (!is_passthrough(sink.get())) return;
  for (const auto& next_source : get_internal_links(sink.get()))
    for_each_downstream_link(next_source.get(), visit);
}

}  // namespace

bool is_cuda_requested(GstPad* source) {
  return gst_pad_is_linked(source) &&
         query_downstream_policy(source) != CudaMemoryPolicy::kForbidden;
}

bool may_offer_cuda(GstPad* sink, const GstCaps* result, const GstCaps* filter) {
  return is_in_caps_query || (filter != nullptr && requires_cuda(filter)) ||
         query_upstream_policy(sink, result, false) != CudaMemoryPolicy::kForbidden ||
         requires_cuda(adopt(gst_pad_peer_query_caps(sink, nullptr)).get());
}

bool feeds_mixer(GstPad* source) {
  bool is_mixed = false;
  for_each_downstream_link(
      source, [&](GstPad*, GstPad* sink) { is_mixed = is_mixed || is_request_pad(sink); });
  return is_mixed;
}

std::vector<Ptr<GstQuery>> query_branch_allocations(GstPad* source) {
  std::vector<Ptr<GstQuery>> queries;
  for_each_downstream_link(source, [&](GstPad* branch, GstPad*) {
    const auto caps = adopt(gst_pad_get_current_caps(branch));
    if (!is_request_pad(branch) || !caps || !has_caps_feature(caps.get(), kCudaMemory)) return;
    gst_pad_peer_query(branch,
                       queries.emplace_back(gst_query_new_allocation(caps.get(), TRUE)).get());
  });
  return queries;
}

Ptr<GstCaps> get_upstream_caps(GstPad* sink) {
  const auto source = adopt(gst_pad_get_peer(sink));
  if (!source) return nullptr;
  if (auto caps = adopt(gst_pad_get_current_caps(source.get()))) return caps;
  // A selector need not send caps to an inactive output.
  const Pads inputs = get_internal_links(source.get());
  if (inputs.size() != 1 || is_request_pad(source.get()) || has_class(source.get(), "Decoder"))
    return nullptr;
  return get_upstream_caps(inputs[0].get());
}

}  // namespace cudavision
