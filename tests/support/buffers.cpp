#include "tests/support/buffers.hpp"

#include <gst/app/app.h>

#include "plugins/memory/video_frame.hpp"
#include "tests/support/pipeline.hpp"

namespace cudavision::test {
namespace {

GstVideoInfo make_video_info(const Frame& frame) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, to_gst_format(frame.format), frame.size.width,
                            frame.size.height);
  if (is_yuv(frame.format.layout)) {
    gst_video_colorimetry_from_string(&info.colorimetry, GST_VIDEO_COLORIMETRY_BT709);
    info.chroma_site = GST_VIDEO_CHROMA_SITE_MPEG2;
  }
  return info;
}

}  // namespace

Ptr<GstCaps> make_caps(const Frame& frame) {
  GstVideoInfo info = make_video_info(frame);
  info.fps_n = 30;
  return adopt(gst_video_info_to_caps(&info));
}

Ptr<GstBuffer> make_buffer(const Frame& frame, int padding) {
  GstVideoInfo info = make_video_info(frame);
  GstVideoAlignment alignment{};
  alignment.padding_right = padding;
  gst_video_info_align(&info, &alignment);
  auto buffer = adopt(gst_buffer_new_memdup(std::string(info.size, '\xff').data(), info.size));
  if (padding > 0) {
    gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                   GST_VIDEO_INFO_FORMAT(&info), info.width, info.height,
                                   GST_VIDEO_INFO_N_PLANES(&info), info.offset, info.stride);
  }
  cpu::copy_frame(frame, MappedFrame(buffer.get(), info, GST_MAP_WRITE).view());
  return buffer;
}

HostFrame copy_to_host_frame(GstBuffer* buffer, const GstCaps* caps) {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, caps);
  return HostFrame(MappedFrame(buffer, info, GST_MAP_READ).view());
}

HostFrame copy_to_host_frame(GstSample* sample) {
  return copy_to_host_frame(gst_sample_get_buffer(sample), gst_sample_get_caps(sample));
}

cv::Mat load_image(const std::string& path) {
  const Pipeline pipeline(
      "filesrc name=file ! decodebin ! videoconvert ! video/x-raw,format=RGBA ! appsink name=sink");
  g_object_set(pipeline.element("file").get(), "location", path.c_str(), nullptr);
  gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
  if (gst_element_get_state(pipeline.get(), nullptr, nullptr, 120 * GST_SECOND) !=
      GST_STATE_CHANGE_SUCCESS) {
    return {};
  }
  const auto sample =
      adopt(gst_app_sink_pull_preroll(GST_APP_SINK(pipeline.element("sink").get())));
  return copy_to_host_frame(sample.get()).plane(0).reshape(4);
}

}  // namespace cudavision::test
