#include "media/color_coding.hpp"

namespace cudavision::media {

ColorCoding::ColorCoding(const GstVideoInfo& info) {
  if (!GST_VIDEO_INFO_IS_YUV(&info)) return;
  double red_weight = 0.299;
  double blue_weight = 0.114;
  if (info.colorimetry.matrix != GST_VIDEO_COLOR_MATRIX_UNKNOWN)
    gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &red_weight, &blue_weight);
  const auto kr = static_cast<float>(red_weight);
  const auto kb = static_cast<float>(blue_weight);
  const float kg = 1 - kr - kb;
  const float u_gain = 2 * (1 - kb);
  const float v_gain = 2 * (1 - kr);
  to_rgb_ = {{{1, 0, v_gain}, {1, -u_gain * kb / kg, -v_gain * kr / kg}, {1, u_gain, 0}}};
  to_samples_ = {
      {{kr, kg, kb}, {-kr / u_gain, -kg / u_gain, 0.5F}, {0.5F, -kg / v_gain, -kb / v_gain}}};

  std::array<int, GST_VIDEO_MAX_COMPONENTS> offsets{};
  std::array<int, GST_VIDEO_MAX_COMPONENTS> spans{};
  gst_video_color_range_offsets(info.colorimetry.range, info.finfo, offsets.data(), spans.data());
  for (size_t i = 0; i < offsets_.size(); ++i) {
    // Unpacking repeats a sample's bits, which maps its largest code to the type's.
    const auto max_code = static_cast<float>((1 << info.finfo->depth[i]) - 1);
    const float span = static_cast<float>(spans[i]) / max_code;
    offsets_[i] = static_cast<float>(offsets[i]) / max_code;
    for (size_t j = 0; j < offsets_.size(); ++j) {
      to_rgb_[j][i] /= span;
      to_samples_[i][j] *= span;
    }
  }
}

}  // namespace cudavision::media
