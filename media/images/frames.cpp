#include "media/images/frames.hpp"

#include <limits>
#include <stdexcept>

#include "media/color_coding.hpp"
#include "media/images/color_profiles.hpp"

namespace cudavision::media {
namespace {

const char* register_page_meta() {
  constexpr const char* kName = "CudaVisionPageMeta";
  [[maybe_unused]] static const GstMetaInfo* const kInfo = gst_meta_register_custom_simple(kName);
  return kName;
}

Ptr<GstBuffer> wrap_bitmap(const Bitmap& bitmap) {
  using Pixels = decltype(bitmap.pixels);
  const size_t size = bitmap.stride * bitmap.height;
  return adopt(gst_buffer_new_wrapped_full(
      GstMemoryFlags{}, bitmap.row(0), size, 0, size, new Pixels(bitmap.pixels),
      [](gpointer pixels) { delete static_cast<Pixels*>(pixels); }));
}

Ptr<GstBuffer> convert_to_y444(const Bitmap& bitmap, const GstVideoInfo& info) {
  constexpr float kMaxCode = UINT16_MAX;
  const ColorCoding coding(info);
  const Bitmap planes = Bitmap::allocate(bitmap.width, bitmap.height, 4, 16);
  for (int y = 0; y < bitmap.height; ++y) {
    const uint16_t* pixel = bitmap.row<uint16_t>(y);
    for (int x = 0; x < bitmap.width; ++x, pixel += bitmap.channel_count) {
      const auto normalize = [&](int i) { return static_cast<float>(pixel[i]) / kMaxCode; };
      const Color yuv = coding.to_samples({normalize(0), normalize(1), normalize(2)});
      for (size_t i = 0; i < yuv.size(); ++i)
        reinterpret_cast<uint16_t*>(planes.row(0) + info.offset[i] +
                                    ptrdiff_t{y} * info.stride[i])[x] = quantize(yuv[i], kMaxCode);
    }
  }
  return wrap_bitmap(planes);
}

// GStreamer's format with the same layout, if there is one.
GstVideoFormat get_bitmap_format(int channel_count, int depth) {
  if (channel_count == 1) return depth == 8 ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_GRAY16_LE;
  if (channel_count == 3) return depth == 8 ? GST_VIDEO_FORMAT_RGB : GST_VIDEO_FORMAT_UNKNOWN;
  return depth == 8 ? GST_VIDEO_FORMAT_RGBA : GST_VIDEO_FORMAT_RGBA64_LE;
}

std::shared_ptr<GstVideoFrame> map_frame(GstBuffer* buffer, const GstVideoInfo& info,
                                         GstMapFlags flags) {
  GstVideoFrame frame;
  if (!gst_video_frame_map(&frame, &info, buffer, flags))
    throw std::runtime_error("the frame cannot be mapped");
  return {new GstVideoFrame(frame), [](GstVideoFrame* mapped) {
            gst_video_frame_unmap(mapped);
            delete mapped;
          }};
}

// Repacks, scales and upsamples chroma, but changes no sample's meaning.
Bitmap resample_frame(const GstVideoFrame& frame, int width, GstVideoFormat format) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, format, width, frame.info.height);
  info.colorimetry = frame.info.colorimetry;
  info.fps_n = frame.info.fps_n;
  info.fps_d = frame.info.fps_d;
  info.interlace_mode = frame.info.interlace_mode;
  const Bitmap bitmap =
      Bitmap::allocate(width, info.height, static_cast<int>(info.finfo->n_components),
                       static_cast<int>(info.finfo->depth[0]));
  const Handle<GstVideoConverter, gst_video_converter_free> converter(gst_video_converter_new(
      &frame.info, &info,
      gst_structure_new("options", GST_VIDEO_CONVERTER_OPT_MATRIX_MODE, GST_TYPE_VIDEO_MATRIX_MODE,
                        GST_VIDEO_MATRIX_MODE_NONE, GST_VIDEO_CONVERTER_OPT_DITHER_METHOD,
                        GST_TYPE_VIDEO_DITHER_METHOD, GST_VIDEO_DITHER_NONE, nullptr)));
  if (!converter) throw std::runtime_error("the frame cannot be converted");
  gst_video_converter_frame(
      converter.get(), &frame,
      map_frame(wrap_bitmap(bitmap).get(), info, GstMapFlags(GST_MAP_WRITE)).get());
  return bitmap;
}

template <class Sample>
void convert_from_ayuv(const Bitmap& ayuv, const ColorCoding& coding, const Bitmap& result) {
  constexpr float kMaxCode = std::numeric_limits<Sample>::max();
  for (int y = 0; y < ayuv.height; ++y) {
    const uint16_t* from = ayuv.row<uint16_t>(y);
    Sample* to = result.row<Sample>(y);
    for (int x = 0; x < ayuv.width; ++x, from += 4) {
      const auto normalize = [&](int i) {
        return static_cast<float>(from[i]) * (1.0F / UINT16_MAX);
      };
      for (const float value : coding.to_rgb({normalize(1), normalize(2), normalize(3)}))
        *to++ = quantize(value, kMaxCode);
      if (result.has_alpha()) *to++ = quantize(normalize(0), kMaxCode);
    }
  }
}

}  // namespace

Ptr<GstSample> convert_page_to_frame(const Page& page, int frame_rate) {
  const Bitmap bitmap = page.bitmap.depth == 16 && !is_opaque(page.bitmap)
                            ? convert_bitmap(page.bitmap, 4, 8)
                            : page.bitmap;
  const bool is_y444 = bitmap.depth == 16 && bitmap.channel_count > 1;
  GstVideoInfo info;
  gst_video_info_set_format(
      &info,
      is_y444 ? GST_VIDEO_FORMAT_Y444_16LE : get_bitmap_format(bitmap.channel_count, bitmap.depth),
      bitmap.width, bitmap.height);
  info.fps_n = frame_rate;
  // With this matrix, luma is the same as for RGB.
  info.colorimetry = {
      GST_VIDEO_COLOR_RANGE_0_255,
      GST_VIDEO_INFO_IS_RGB(&info) ? GST_VIDEO_COLOR_MATRIX_RGB : GST_VIDEO_COLOR_MATRIX_BT601,
      page.transfer, page.primaries};

  const Ptr<GstBuffer> buffer = is_y444 ? convert_to_y444(bitmap, info) : wrap_bitmap(bitmap);
  g_autoptr(GBytes) profile = g_bytes_new(bitmap.icc_profile.data(), bitmap.icc_profile.size());
  gst_structure_set(
      gst_custom_meta_get_structure(gst_buffer_add_custom_meta(buffer.get(), register_page_meta())),
      "icc-profile", G_TYPE_BYTES, profile, "depth", G_TYPE_INT, page.bitmap.depth, nullptr);
  return adopt(
      gst_sample_new(buffer.get(), adopt(gst_video_info_to_caps(&info)).get(), nullptr, nullptr));
}

PageProperties get_page_properties(GstBuffer* frame) {
  PageProperties properties;
  GstCustomMeta* meta = gst_buffer_get_custom_meta(frame, register_page_meta());
  if (meta == nullptr) return properties;
  g_autoptr(GBytes) profile = nullptr;
  gst_structure_get(gst_custom_meta_get_structure(meta), "icc-profile", G_TYPE_BYTES, &profile,
                    "depth", G_TYPE_INT, &properties.depth, nullptr);
  const auto* data = static_cast<const uint8_t*>(g_bytes_get_data(profile, nullptr));
  properties.icc_profile.assign(data, data + g_bytes_get_size(profile));
  return properties;
}

Bitmap convert_frame_to_bitmap(GstBuffer* buffer, const GstVideoInfo& info, int depth) {
  const std::shared_ptr frame = map_frame(buffer, info, GST_MAP_READ);
  const int width = static_cast<int>(std::clamp<guint64>(
      gst_util_uint64_scale_int_round(info.width, info.par_n, info.par_d), 1, INT32_MAX));
  const int channel_count = GST_VIDEO_INFO_HAS_ALPHA(&info) ? 4
                            : GST_VIDEO_INFO_IS_GRAY(&info) ? 1
                                                            : 3;
  Bitmap bitmap;
  if (width == info.width && info.finfo->format == get_bitmap_format(channel_count, depth)) {
    bitmap = {width, info.height,           channel_count,
              depth, frame->info.stride[0], {frame, static_cast<uint8_t*>(frame->data[0])}};
  } else if (GST_VIDEO_INFO_IS_YUV(&info)) {
    bitmap = Bitmap::allocate(width, info.height, channel_count, depth);
    const Bitmap ayuv = resample_frame(*frame, width, GST_VIDEO_FORMAT_AYUV64);
    dispatch_depth(
        bitmap, [&]<class Sample> { convert_from_ayuv<Sample>(ayuv, ColorCoding(info), bitmap); });
  } else {
    const int resampled_depth = info.finfo->depth[0] > 8 ? 16 : 8;
    const int resampled_count = channel_count == 3 && resampled_depth == 16 ? 4 : channel_count;
    bitmap = convert_bitmap(
        resample_frame(*frame, width, get_bitmap_format(resampled_count, resampled_depth)),
        channel_count, depth);
  }
  bitmap.icc_profile = get_page_properties(buffer).icc_profile;
  if (bitmap.icc_profile.empty()) bitmap.icc_profile = make_icc_profile(info.colorimetry.primaries);
  sanitize_profile(bitmap);
  return bitmap;
}

}  // namespace cudavision::media
