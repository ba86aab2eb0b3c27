#include <opencv2/imgproc.hpp>

#include "tests/algorithms/runner.hpp"

namespace cudavision::test::hsvhist_suite {
namespace {

cv::Mat1f compute_opencv_histogram(const cv::Mat3b& rgb, const HistogramParams& params,
                                   cv::InputArray mask = cv::noArray()) {
  cv::Mat hsv;
  cv::cvtColor(rgb, hsv, cv::COLOR_RGB2HSV);
  cv::Mat counts;
  cv::calcHist(std::vector{hsv}, {0, 1}, mask, counts, {params.hue_bins, params.saturation_bins},
               {0, 180, 0, 256});
  return counts;
}

Histogram check_histogram(Runner<HsvHistogram>& runner, const HostFrame& frame,
                          const HistogramParams& params) {
  const cv::Mat3b rgb = frame.to_rgb();
  const cv::Mat1b visible =
      frame.view().format.has_alpha ? frame.get_component(3) > 0 : cv::Mat1b(rgb.size(), 255) > 0;
  cv::Mat1b colorful(rgb.size());
  std::transform(rgb.begin(), rgb.end(), colorful.begin(), [](const cv::Vec3b& c) {
    return std::max({c[0], c[1], c[2]}) - std::min({c[0], c[1], c[2]}) >= 32;
  });
  runner.apply(frame, params);
  const Histogram histogram = runner->get_result();
  const auto to_vector = [](const auto& counts) {
    return std::vector<uint32_t>(counts.begin(), counts.end());
  };
  assert_equal(to_vector(histogram.counts),
               to_vector(compute_opencv_histogram(rgb, params, visible)));
  assert_equal(
      to_vector(histogram.colorful),
      to_vector(compute_opencv_histogram(rgb, {params.hue_bins, 1}, (colorful > 0) & visible)));
  std::vector<uint32_t> luma_sums(64UL * 48);
  const cv::Mat1b luma = frame.to_luma() & visible;
  for (int y = 0; y < luma.rows; ++y) {
    for (int x = 0; x < luma.cols; ++x)
      luma_sums[y * 48 / luma.rows * 64 + x * 64 / luma.cols] += luma(y, x);
  }
  assert_equal(to_vector(histogram.luma_sums), luma_sums);
  return histogram;
}

// Split over 256 frames, so that errors in two colors are unlikely to cancel.
void test_every_color(Backend backend) {
  Runner<HsvHistogram> runner(backend);
  cv::Mat3b image(256, 256);
  for (int blue = 0; blue < 256; ++blue) {
    for (int i = 0; i < 65536; ++i) image(i) = cv::Vec3i(i % 256, i / 256, blue);
    check_histogram(runner, {kRGBA, image}, {180, 256});
  }
}

void test_every_bin_count(Backend backend) {
  Runner<HsvHistogram> runner(backend);
  const HostFrame frame(kBGR, make_noise_image({160, 90}, 1));
  for (int bins = 1; bins <= 256; ++bins)
    check_histogram(runner, frame, {(bins - 1) % 180 + 1, 257 - bins});
}

void test_random_frames(Backend backend) {
  Runner<HsvHistogram> runner(backend);
  for (int i = 0; i < scale_case_count(120); ++i) {
    const HostFrame frame =
        make_random_frame(make_random_scene(random_size(i % 20 == 0 ? 2500 : 300)));
    // Raw noise includes YUV codes outside the RGB gamut.
    for (int plane = 0; i % 2 == 1 && plane < get_plane_count(frame.view().format.layout);
         ++plane) {
      cv::RNG(i + plane).fill(frame.plane(plane), cv::RNG::UNIFORM, 0, 256);
    }
    check_histogram(runner, frame, {random_int(1, 180), random_int(1, 256)});
  }
}

void test_distance_matches_opencv(Backend backend) {
  Runner<HsvHistogram> runner(backend);
  const HostFrame first(kRGB, make_random_scene({200, 100}));
  const HostFrame second(kRGB, make_random_scene({200, 100}));
  const std::span<const uint32_t> counts = check_histogram(runner, first, {}).counts;
  const std::vector previous(counts.begin(), counts.end());
  g_assert_cmpfloat(check_histogram(runner, first, {}).compute_distance(previous), ==, 0);
  g_assert_cmpfloat_with_epsilon(
      check_histogram(runner, second, {}).compute_distance(previous),
      cv::compareHist(compute_opencv_histogram(first.to_rgb(), {}),
                      compute_opencv_histogram(second.to_rgb(), {}), cv::HISTCMP_BHATTACHARYYA),
      1e-9);
}

void test_dominant_hue(Backend backend) {
  Runner<HsvHistogram> runner(backend);
  const auto compute_for_stripes = [&](const std::vector<std::pair<int, cv::Vec3b>>& parts) {
    cv::Mat3b image;
    for (const auto& [rows, color] : parts) image.push_back(cv::Mat3b(rows, 10, color));
    return check_histogram(runner, {kRGB, image}, {});
  };
  const cv::Vec3b blue(0, 0, 255);
  const auto get_distance_from_red = [](const Histogram& h) {
    return std::abs(std::remainder(h.find_dominant_hue(), 360));
  };
  g_assert_cmpfloat(
      get_distance_from_red(compute_for_stripes({{5, {255, 0, 21}}, {5, {255, 21, 0}}})), <=, 8);
  g_assert_cmpfloat(
      get_distance_from_red(compute_for_stripes({{3, {255, 0, 21}}, {3, {255, 21, 0}}, {4, blue}})),
      <=, 8);
  for (const cv::Vec3b& achromatic : {cv::Vec3b(128, 128, 128), cv::Vec3b(1, 0, 0)}) {
    const Histogram histogram = compute_for_stripes({{9, achromatic}, {1, blue}});
    g_assert_cmpfloat_with_epsilon(histogram.find_dominant_hue(), 240, 7.2);
    g_assert_cmpfloat(histogram.compute_colorful_fraction(), ==, 0.1);
    g_assert_cmpfloat(compute_for_stripes({{10, achromatic}}).find_dominant_hue(), ==, -1);
  }
}

const Suite suite([] {
  add_algorithm_tests("/hsvhist/every-color", test_every_color);
  add_algorithm_tests("/hsvhist/every-bin-count", test_every_bin_count);
  add_algorithm_tests("/hsvhist/random-frames", test_random_frames);
  add_algorithm_tests("/hsvhist/distance-matches-opencv", test_distance_matches_opencv);
  add_algorithm_tests("/hsvhist/dominant-hue", test_dominant_hue);
});

}  // namespace
}  // namespace cudavision::test::hsvhist_suite
