#include "plugins/messages/metadata.hpp"

#include "plugins/messages/analytics.hpp"

namespace cudavision {
namespace {

bool has_tag(const GstMeta& meta, const char* tag) {
  return gst_meta_api_type_has_tag(meta.info->api, g_quark_from_static_string(tag));
}

template <class Predicate>
void copy_metas(GstBuffer* from, GstBuffer* to, Predicate should_copy) {
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta(from, &state)) {
    if (meta->info->transform_func == nullptr || !should_copy(*meta)) continue;
    if (meta->info->api == GST_ANALYTICS_RELATION_META_API_TYPE) {
      copy_analytics(from, to);
      continue;
    }
    GstMetaTransformCopy copy_parameters{FALSE, 0, G_MAXSIZE};
    meta->info->transform_func(to, meta, from, _gst_meta_transform_copy, &copy_parameters);
  }
}

constexpr auto kFlagsAndTimes =
    static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS);

}  // namespace

void copy_metadata(GstBuffer* from, GstBuffer* to,
                   const std::function<bool(const GstMeta&)>& should_copy) {
  gst_buffer_copy_into(to, from, kFlagsAndTimes, 0, -1);
  GST_BUFFER_FLAG_UNSET(to, GST_BUFFER_FLAG_GAP);
  copy_metas(from, to, [&](const GstMeta& meta) {
    return !has_tag(meta, GST_META_TAG_MEMORY_STR) &&
           !has_tag(meta, GST_META_TAG_MEMORY_REFERENCE_STR) && should_copy(meta);
  });
}

Ptr<GstBuffer> make_shallow_copy(GstBuffer* buffer) {
  auto copy = adopt(gst_buffer_copy_region(
      buffer, static_cast<GstBufferCopyFlags>(kFlagsAndTimes | GST_BUFFER_COPY_MEMORY), 0, -1));
  copy_metas(buffer, copy.get(), [](const GstMeta&) { return true; });
  // Otherwise the input's pool would reclaim its buffer while the memory is in use, and would have
  // to allocate another.
  gst_buffer_add_parent_buffer_meta(copy.get(), buffer);
  return copy;
}

}  // namespace cudavision
