#include "plugins/memory/video_frame.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cudavision {
namespace {

// GStreamer trusts a video meta's offsets and strides, and only logs a buffer that is too short.
void validate_buffer_size(GstBuffer* buffer, const GstVideoInfo& info, const Frame& frame) {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  if (meta != nullptr &&
      (meta->format != GST_VIDEO_INFO_FORMAT(&info) || std::cmp_less(meta->width, info.width) ||
       std::cmp_less(meta->height, info.height))) {
    throw Error(Error::Kind::kInput,
                format_text("the buffer holds {} {}x{}, but its caps say {} {}x{}",
                            gst_video_format_to_string(meta->format), meta->width, meta->height,
                            GST_VIDEO_INFO_NAME(&info), info.width, info.height));
  }
  auto required_size = static_cast<int64_t>(meta != nullptr ? 0 : info.size);
  for (int plane = 0; meta != nullptr && plane < get_plane_count(frame.format.layout); ++plane) {
    const Size extent = frame.get_plane_extent(plane);
    const auto first_row = static_cast<int64_t>(meta->offset[plane]);
    const int64_t last_row = first_row + int64_t{meta->stride[plane]} * (extent.height - 1);
    if (std::abs(meta->stride[plane]) < extent.width || last_row < 0) {
      throw Error(Error::Kind::kInput,
                  format_text("the buffer's stride of {} cannot hold rows of {} bytes",
                              meta->stride[plane], extent.width));
    }
    required_size = std::max(required_size, std::max(first_row, last_row) + extent.width);
  }
  if (std::cmp_less(gst_buffer_get_size(buffer), required_size)) {
    throw Error(
        Error::Kind::kInput,
        format_text("the buffer is too short for its caps: it has {} bytes, and {} {}x{} needs {}",
                    gst_buffer_get_size(buffer), GST_VIDEO_INFO_NAME(&info), info.width,
                    info.height, required_size));
  }
}

}  // namespace

GstVideoFormat to_gst_format(const Format& format) {
  return gst_video_format_from_string(format.name);
}

Size get_frame_size(const GstVideoInfo& info) { return {info.width, info.height}; }

bool is_same_layout(const GstVideoInfo& a, const GstVideoInfo& b) {
  return a.finfo == b.finfo && get_frame_size(a) == get_frame_size(b) && a.size == b.size &&
         a.colorimetry.matrix == b.colorimetry.matrix && a.colorimetry.range == b.colorimetry.range;
}

bool has_caps_feature(const GstCaps* caps, const char* memory) {
  for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
    const GstCapsFeatures* features = gst_caps_get_features(caps, i);
    if (!gst_caps_features_is_any(features) && gst_caps_features_contains(features, memory))
      return true;
  }
  return false;
}

bool is_cuda_format(GstVideoFormat format) {
  if (format != GST_VIDEO_FORMAT_I420 && format != GST_VIDEO_FORMAT_I420_10LE)
    return !GST_VIDEO_FORMAT_INFO_IS_GRAY(gst_video_format_get_info(format));
  // Before 1.24.4, their V plane had the wrong offset.
  guint major = 0;
  guint minor = 0;
  guint micro = 0;
  guint nano = 0;
  gst_version(&major, &minor, &micro, &nano);
  return std::tuple(major, minor, micro) >= std::tuple(1U, 24U, 4U);
}

Frame make_frame_view(const GstVideoInfo& info) {
  static const auto infos = [] {
    std::array<const GstVideoFormatInfo*, kFormats.size()> all{};
    std::ranges::transform(kFormats, all.begin(), [](const Format& format) {
      return gst_video_format_get_info(to_gst_format(format));
    });
    return all;
  }();
  const auto* found = std::ranges::find(infos, info.finfo);
  if (found == infos.end()) {
    throw Error(Error::Kind::kInput,
                format_text("{} is not a supported format", GST_VIDEO_INFO_NAME(&info)));
  }
  Frame frame{kFormats[found - infos.begin()], get_frame_size(info)};
  double kr = 0;
  double kb = 0;
  if (!gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &kr, &kb)) {
    gst_video_color_matrix_get_Kr_Kb(GST_VIDEO_COLOR_MATRIX_BT601, &kr, &kb);
  }
  frame.colorimetry = {YuvMatrix(kr, kb, info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255),
                       (info.chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0,
                       (info.chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0};
  return frame;
}

MappedFrame::MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, int flags)
    : view_(make_frame_view(info)) {
  validate_buffer_size(buffer, info, view_);
  if (!gst_video_frame_map(&mapping_, &info, buffer,
                           static_cast<GstMapFlags>(flags | GST_VIDEO_FRAME_MAP_FLAG_NO_REF))) {
    throw Error(Error::Kind::kInput, "the buffer's memory cannot be mapped");
  }
  for (int plane = 0; plane < get_plane_count(view_.format.layout); ++plane) {
    view_.planes[plane] = {static_cast<uint8_t*>(GST_VIDEO_FRAME_PLANE_DATA(&mapping_, plane)),
                           GST_VIDEO_FRAME_PLANE_STRIDE(&mapping_, plane)};
  }
}

}  // namespace cudavision
