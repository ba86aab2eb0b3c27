#include "plugins/elements/warp_metas.hpp"

namespace cudavision {
namespace {

// Whether a meta's tags show that it holds no positions.
bool is_position_independent(const GstMeta& meta) {
  const gchar* const* tags = gst_meta_api_type_get_tags(meta.info->api);
  for (; tags != nullptr && *tags != nullptr; ++tags) {
    if (!g_str_equal(*tags, GST_META_TAG_VIDEO_STR) &&
        !g_str_equal(*tags, GST_META_TAG_VIDEO_COLORSPACE_STR))
      return false;
  }
  return true;
}

Rect get_region_box(const GstVideoRegionOfInterestMeta& region) {
  return {static_cast<int>(region.x), static_cast<int>(region.y), static_cast<int>(region.w),
          static_cast<int>(region.h)};
}

}  // namespace

bool MetaWarper::transform_meta(GstBuffer* output, const GstMeta& meta, GstBuffer* input) {
  const bool is_region = meta.info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE;
  if (!is_region && meta.info->api != GST_ANALYTICS_RELATION_META_API_TYPE)
    return is_position_independent(meta);
  if (!entry_ids_)
    entry_ids_ = copy_analytics(input, output, [this](warp::OrientedBox box) {
      return warp::map_oriented_box(*map_, box, output_size_);
    });
  if (is_region)
    add_region(output, reinterpret_cast<const GstVideoRegionOfInterestMeta&>(meta), input);
  return false;
}

// Detectors pair a region with a detection by its id, which changes if an earlier one is dropped.
int MetaWarper::map_region_id(int id, GstBuffer* input) const {
  if (id < 0 || id >= std::ssize(*entry_ids_)) return id;
  const GstVideoRegionOfInterestMeta* region =
      gst_buffer_get_video_region_of_interest_meta_id(input, id);
  GstAnalyticsODMtd detection;
  if (region == nullptr || !gst_analytics_relation_meta_get_od_mtd(
                               gst_buffer_get_analytics_relation_meta(input), id, &detection))
    return id;
  const bool is_paired = gst_analytics_od_mtd_get_obj_type(&detection) == region->roi_type ||
                         get_detection_box(detection).box == get_region_box(*region);
  return is_paired ? static_cast<int>((*entry_ids_)[id].value_or(-1)) : id;
}

void MetaWarper::add_region(GstBuffer* output, const GstVideoRegionOfInterestMeta& region,
                            GstBuffer* input) const {
  const std::optional<Rect> box = warp::map_region(*map_, get_region_box(region), output_size_);
  if (!box) return;
  GstVideoRegionOfInterestMeta* mapped = gst_buffer_add_video_region_of_interest_meta_id(
      output, region.roi_type, box->x, box->y, box->width, box->height);
  mapped->id = map_region_id(region.id, input);
  mapped->parent_id = map_region_id(region.parent_id, input);
  for (const GList* param = region.params; param != nullptr; param = param->next)
    gst_video_region_of_interest_meta_add_param(mapped,
                                                gst_structure_copy(GST_STRUCTURE(param->data)));
}

}  // namespace cudavision
