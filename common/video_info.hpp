#pragma once

#include <gst/video/video.h>

namespace cudavision {

// Whether it is PQ or HLG.
inline bool is_hdr(GstVideoTransferFunction transfer) {
  return transfer == GST_VIDEO_TRANSFER_SMPTE2084 || transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

// The format is GST_VIDEO_FORMAT_UNKNOWN unless `caps` are fixed video caps.
//
// GStreamer discards the whole colorimetry of YUV if its matrix is unknown, as in a camera's
// "1:0:0:0". This keeps the parts that are stated.
inline GstVideoInfo get_video_info(const GstCaps* caps) {
  GstVideoInfo info;
  if (!gst_video_info_from_caps(&info, caps)) {
    gst_video_info_init(&info);
    return info;
  }
  GstVideoColorimetry& colorimetry = info.colorimetry;
  const char* text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
  GstVideoColorimetry stated{};
  if (text != nullptr) gst_video_colorimetry_from_string(&stated, text);
  if (stated.range != GST_VIDEO_COLOR_RANGE_UNKNOWN) colorimetry.range = stated.range;
  if (stated.transfer != GST_VIDEO_TRANSFER_UNKNOWN) colorimetry.transfer = stated.transfer;
  if (stated.primaries != GST_VIDEO_COLOR_PRIMARIES_UNKNOWN)
    colorimetry.primaries = stated.primaries;
  // libav may give gray the RGB matrix, with which videoconvert makes it red.
  if (GST_VIDEO_INFO_IS_GRAY(&info)) colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
  return info;
}

}  // namespace cudavision
