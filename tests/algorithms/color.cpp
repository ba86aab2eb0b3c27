#include "cpu/rows.hpp"
#include "plugins/memory/video_frame.hpp"
#include "tests/algorithms/runner.hpp"

namespace cudavision::test::color_suite {
namespace {

void check_matrix(double kr, double kb, bool full_range) {
  const YuvMatrix matrix(kr, kb, full_range);
  const double kg = 1 - kr - kb;
  const double luma = (full_range ? 255 : 219) / 255.0;
  const double chroma = (full_range ? 255 : 224) / 255.0;
  const cv::Matx33d to_yuv =
      cv::Matx33d::diag({luma, chroma / (2 - 2 * kb), chroma / (2 - 2 * kr)}) *
      cv::Matx33d(kr, kg, kb, -kr, -kg, 1 - kb, 1 - kr, -kg, -kb);
  const cv::Matx33d to_rgb = to_yuv.inv();
  const cv::Vec3d offset(full_range ? 0 : 16, 128, 128);
  for (uint32_t packed = 0; packed < 1 << 24; packed += 61) {
    const Rgb in = unpack_color(packed);
    const Rgb rgb = matrix.to_rgb(in.r, in.g, in.b);
    const cv::Vec3d exact_rgb = to_rgb * (cv::Vec3d(in.r, in.g, in.b) - offset);
    const cv::Vec3d exact_yuv = to_yuv * cv::Vec3d(in.r, in.g, in.b) + offset;
    for (int i = 0; i < 3; ++i) {
      g_assert_cmpfloat_with_epsilon(get_byte(pack_color(rgb), i),
                                     std::clamp(exact_rgb[i], 0.0, 255.0), 0.51);
      g_assert_cmpfloat_with_epsilon(matrix.to_yuv(in)[i], std::clamp(exact_yuv[i], 0.0, 255.0),
                                     0.51);
    }
  }
}

void test_matrices_match_float64() {
  for (const bool full_range : {false, true}) {
    check_matrix(0.299, 0.114, full_range);
    check_matrix(0.2126, 0.0722, full_range);
    check_matrix(0.2627, 0.0593, full_range);
  }
}

// The other tests create frames with write_colors(), so it is checked against known bytes.
void test_layouts_hold_known_bytes() {
  const cv::Mat3b image({2, 2}, {cv::Vec3b(255, 0, 0), {0, 0, 255}, {0, 0, 0}, {255, 255, 255}});
  const auto get_bytes = [&](Format format) {
    const HostFrame frame(format, image, 0, {YuvMatrix(0.299, 0.114, false)});
    std::vector<int> all;
    for (int i = 0; i < get_plane_count(format.layout); ++i) {
      const cv::Mat1b plane = frame.plane(i);
      all.insert(all.end(), plane.begin(), plane.end());
    }
    return all;
  };
  using Bytes = std::vector<int>;
  assert_equal(get_bytes(kNV12), Bytes({81, 41, 16, 235, 147, 151}));
  assert_equal(get_bytes(kI420), get_bytes(kNV12));
  assert_equal(get_bytes(kP010), Bytes({0, 81, 0, 41, 0, 16, 0, 235, 0, 147, 0, 151}));
  assert_equal(get_bytes(*find_format("I420_10LE")),
               Bytes({68, 1, 164, 0, 64, 0, 172, 3, 76, 2, 92, 2}));
  assert_equal(get_bytes(kYUY2), Bytes({81, 165, 41, 175, 16, 128, 235, 128}));
  assert_equal(get_bytes(kY444), Bytes({81, 41, 16, 235, 90, 240, 128, 128, 240, 110, 128, 128}));
  assert_equal(get_bytes(kBGR), Bytes({0, 0, 255, 255, 0, 0, 0, 0, 0, 255, 255, 255}));
}

void test_format_table_matches_gstreamer() {
  for (const Format& format : kFormats) {
    const GstVideoFormatInfo& info = *gst_video_format_get_info(to_gst_format(format));
    const HostFrame frame(format, Size{4, 4});
    assert_equal(format.has_alpha, GST_VIDEO_FORMAT_INFO_HAS_ALPHA(&info));
    for (int c = 0; c < frame.view().component_count(); ++c) {
      const Component component = frame.view().get_component(c);
      g_assert_cmpint(format.depth, ==, info.depth[c]);
      g_assert_cmpint(format.shift, ==, info.shift[c]);
      g_assert_cmpint(component.shift_x, ==, info.w_sub[c]);
      g_assert_cmpint(component.shift_y, ==, info.h_sub[c]);
      // GStreamer counts this offset in samples.
      const ptrdiff_t offset = info.poffset[c] * get_sample_bytes(format.layout);
      assert_equal(component.step, info.pixel_stride[c]);
      assert_equal(component.plane.data, frame.view().planes[info.plane[c]].data + offset);
    }
  }
}

const Suite suite([] {
  add_test("/color/format-table-matches-gstreamer", test_format_table_matches_gstreamer);
  add_test("/color/matrices-match-float64", test_matrices_match_float64);
  add_test("/color/layouts-hold-known-bytes", test_layouts_hold_known_bytes);
});

}  // namespace
}  // namespace cudavision::test::color_suite
