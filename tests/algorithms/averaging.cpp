#include <opencv2/imgproc.hpp>

#include "common/text.hpp"
#include "common/warp/geometry.hpp"
#include "tests/algorithms/runner.hpp"

// The warp's box filter, where the input is minified.
namespace cudavision::test::averaging_suite {
namespace {

using warp::Geometry;

constexpr Size kPage{1600, 1200};

cv::Mat1b make_text_page() {
  cv::Mat1b page(kPage.height, kPage.width, 255);
  for (int y = 120; y < page.rows - 80; y += 60) {
    cv::putText(page, format_text("{} Sphinx of black quartz, judge my vow; pack my box", y),
                {120 + y % 23, y}, cv::FONT_HERSHEY_COMPLEX, 1.3, 0, 2, cv::LINE_AA);
  }
  return page;
}

// Its frequency reaches the Nyquist limit at the sides.
cv::Mat1b make_zone_plate() {
  cv::Mat1b plate(kPage.height, kPage.width);
  plate.forEach([](uint8_t& pixel, const int* position) {
    pixel = cvRound(127.5 + 127.5 * std::cos(CV_PI *
                                             (square(position[0] - kPage.height / 2) +
                                              square(position[1] - kPage.width / 2)) /
                                             kPage.width));
  });
  return plate;
}

// Averages OpenCV's warp over `points` x `points` positions in each output pixel.
cv::Mat1b supersample(const cv::Mat1b& image, const WarpMap& map, Size size, int points,
                      int method) {
  const double shift = 0.5 / points - 0.5;
  cv::Mat fine;
  cv::warpPerspective(image, fine,
                      cv::Matx33d(map.output_to_input.entries.data()) *
                          cv::Matx33d(1.0 / points, 0, shift, 0, 1.0 / points, shift, 0, 0, 1),
                      {points * size.width, points * size.height}, method | cv::WARP_INVERSE_MAP,
                      cv::BORDER_REPLICATE);
  cv::resize(fine, fine, {size.width, size.height}, 0, 0, cv::INTER_AREA);
  return fine;
}

void test_matches_supersampling(Backend backend) {
  Runner<Warp> runner(backend);
  for (const auto& [image, min_psnr] : {std::pair{make_text_page(), 45}, {make_zone_plate(), 38}}) {
    for (const auto& [scale_x, scale_y] : {std::pair{2.0, 2.0},
                                           {2.3, 2.3},
                                           {3.0, 3.0},
                                           {3.7, 3.7},
                                           {4.0, 4.0},
                                           {2.1, 9.0},
                                           {8.5, 8.5},
                                           {20.0, 3.0},
                                           {20.0, 20.0}}) {
      const Size size{cvRound(0.9 * kPage.width / scale_x), cvRound(0.9 * kPage.height / scale_y)};
      const WarpMap map = Geometry{"9%,4% 97%,1% 92%,98% 2%,90%"}.solve(kPage, size);
      // The cubic reference is slow, so only one case uses it.
      const bool is_cubic = scale_x == 3.7;
      const WarpParams params{map, is_cubic ? Interpolation::kCubic : Interpolation::kLinear};
      // Sixteen points would alias at a scale factor of twenty.
      const double psnr = cv::PSNR(runner.transform({kGRAY8, image}, size, params).to_luma(),
                                   supersample(image, map, size, scale_x > 16 ? 32 : 16,
                                               is_cubic ? cv::INTER_CUBIC : cv::INTER_LINEAR));
      g_test_message("%g by %g: %.1f dB", scale_x, scale_y, psnr);
      g_assert_cmpfloat(psnr, >=, min_psnr);
    }
  }
}

void test_integer_factors_match_inter_area(Backend backend) {
  Runner<Warp> runner(backend);
  for (int i = 0; i < scale_case_count(40); ++i) {
    const Size size{2 * random_int(1, 20), 2 * random_int(1, 12)};
    const int max_factor = i % 8 == 0 ? 64 : 7;
    const Size input{size.width * random_int(1, max_factor),
                     size.height * random_int(1, max_factor)};
    const HostFrame in(std::array{kGRAY8, kBGRx, kRGB, kNV12, kP010}[i % 5],
                       make_noise_image(input, i + 1), 0, {.cosited_x = false});
    const HostFrame out =
        runner.transform(in, size,
                         WarpParams{Geometry{}.solve(input, size),
                                    i % 2 == 0 ? Interpolation::kLinear : Interpolation::kCubic});
    for (int c = 0; c < in.view().component_count(); ++c) {
      cv::Mat1w expected = in.copy_samples(c);
      cv::resize(expected, expected, out.copy_samples(c).size(), 0, 0, cv::INTER_AREA);
      g_assert_cmpint(max_difference(out.copy_samples(c), cv::Mat1i(expected)), <=, 1);
    }
  }
}

void test_thin_lines_are_preserved(Backend backend) {
  cv::Mat1b lines(40, 1280, 255);
  for (int i = 0; i < 31; ++i) lines.col(20 + 41 * i) = 0;
  const cv::Mat1b out = Runner<Warp>(backend)
                            .transform({kGRAY8, lines}, {320, 10},
                                       WarpParams{Geometry{}.solve({1280, 40}, {320, 10})})
                            .to_luma();
  g_assert_cmpint(cv::countNonZero(out.row(5) == 191), ==, 31);
}

// A column's contrast measures its sharpness, and must not jump where box filtering begins.
void test_filter_onset_is_continuous(Backend backend) {
  const Size size{1200, 1200};
  const HostFrame noise(kGRAY8, make_noise_mask({1600, 1600}, 0.5, 1));
  const WarpMap map =
      Geometry{"200,320 1400,100 1380,1500 180,1280", "0,0 1199,0 1199,1199 0,1199"}.solve(
          {1600, 1600}, size);
  Runner<Warp> runner(backend);
  const cv::Mat1b averaged = runner.transform(noise, size, WarpParams{map}).to_luma();
  const cv::Mat1b sampled =
      runner.transform(noise, size, WarpParams{.map = map, .antialias = false}).to_luma();
  double previous = 1;
  for (int x = 0; x < size.width; x += 8) {
    const auto measure_contrast = [&](const cv::Mat1b& image) {
      return cv::norm(cv::Mat1d(image.colRange(x, x + 8)) - 127.5);
    };
    const double contrast_ratio = measure_contrast(averaged) / measure_contrast(sampled);
    g_assert_cmpfloat_with_epsilon(contrast_ratio, previous, 0.012);
    previous = contrast_ratio;
  }
  g_assert_cmpfloat(previous, <, 0.9);
}

void test_maximum_minification_gives_the_mean(Backend backend) {
  const Size size{kMaxFrameSide, 2048};
  const cv::Mat1b out = Runner<Warp>(backend)
                            .transform({kGRAY8, make_noise_mask(size, 0.25, 1)}, {1, 1},
                                       WarpParams{Geometry{}.solve(size, {1, 1})})
                            .to_luma();
  g_assert_cmpfloat_with_epsilon(out(0, 0), 64, 6);
}

const Suite suite([] {
  add_algorithm_tests("/averaging/matches-supersampling", test_matches_supersampling);
  add_algorithm_tests("/averaging/integer-factors-match-inter-area",
                      test_integer_factors_match_inter_area);
  add_algorithm_tests("/averaging/thin-lines-are-preserved", test_thin_lines_are_preserved);
  add_algorithm_tests("/averaging/filter-onset-is-continuous", test_filter_onset_is_continuous);
  add_algorithm_tests("/averaging/maximum-minification-gives-the-mean",
                      test_maximum_minification_gives_the_mean);
});

}  // namespace
}  // namespace cudavision::test::averaging_suite
