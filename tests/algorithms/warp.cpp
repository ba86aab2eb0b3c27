#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "common/text.hpp"
#include "common/warp/geometry.hpp"
#include "tests/algorithms/runner.hpp"
#include "tests/algorithms/warp_model.hpp"

namespace cudavision::test::warp_suite {
namespace {

using warp::Geometry;

constexpr std::array kInterpolations{Interpolation::kNearest, Interpolation::kLinear,
                                     Interpolation::kCubic};

// Convex, at any angle, and sometimes mirrored.
std::string random_quad() {
  const double start = random_real(0, 2 * CV_PI);
  const double direction = g_test_rand_bit() ? 1 : -1;
  const double radius = random_real(25, 85);
  std::string text;
  for (int i = 0; i < 4; ++i) {
    const double angle = start + direction * (i + random_real(-0.3, 0.3)) * CV_PI / 2;
    text += format_text("{}%,{}% ", 50 + radius * std::cos(angle), 50 + radius * std::sin(angle));
  }
  return text;
}

void test_random_warps(Backend backend) {
  Runner<Warp> runner(backend);
  for (int i = 0; i < scale_case_count(300); ++i) {
    const Size size = random_size(i % 5 == 0 ? 400 : 150);
    const Size out_size = random_size(i % 5 == 0 ? 400 : 150);
    const HostFrame in = make_random_frame(i % 2 == 0 ? make_noise_image(size, i + 1)
                                                      : cv::Mat(make_noise_image(size, i) > 127));
    const WarpParams params{Geometry{random_quad(), random_quad(), ""}.solve(size, out_size),
                            kInterpolations[i % 3],
                            g_test_rand_bit() ? Border::kConstant : Border::kReplicate,
                            g_test_rand_int() & (g_test_rand_bit() ? ~0U : ~kAlphaMask), i % 4 < 2};
    check_warp(in, runner.transform(in, out_size, params), params, 2);
  }
}

void test_photo(Backend backend) {
  const std::string path = find_media_file("dashcam_720p.jpg");
  if (path.empty()) return;
  Runner<Warp> runner(backend);
  for (const Format& format : {kRGBA, kNV12, kBGR, kP010}) {
    const HostFrame in(format, load_image(path));
    for (const Interpolation interpolation : kInterpolations) {
      const WarpParams params{
          Geometry{"6%,4% 97%,1% 92%,98% 2%,93%", "", ""}.solve(in.view().size, in.view().size),
          interpolation};
      check_warp(in, runner.transform(in, in.view().size, params), params, 1, 7);
    }
  }
}

void check_large(Backend backend, Size size, int row_step) {
  Runner<Warp> runner(backend);
  const HostFrame in(kGRAY8, make_noise_mask(size, 0.5, 1));
  for (const Interpolation interpolation : kInterpolations) {
    const WarpParams params{Geometry{"31%,4% 69%,1% 101%,98% 2%,93%", "", ""}.solve(size, size),
                            interpolation, Border::kConstant, kAlphaMask, false};
    check_warp(in, runner.transform(in, size, params), params, 2, row_step);
  }
}

void test_integer_transforms_are_exact(Backend backend) {
  Runner<Warp> runner(backend);
  for (const Format& format : {kRGBA, kBGR, kGRAY8, kY444, kNV12, kI420, *find_format("P016_LE")}) {
    const HostFrame in(format, make_noise_image({1282, 74}, 5), 3, {.cosited_x = false});
    in.add_low_bit_noise(1);
    for (const Interpolation interpolation : kInterpolations) {
      const auto check_transform = [&](const Geometry& geometry, Size size,
                                       const std::function<void(cv::Mat1i&, int)>& move) {
        const HostFrame out = runner.transform(
            in, size,
            WarpParams{geometry.solve(in.view().size, size), interpolation, Border::kReplicate});
        for (int c = 0; c < in.view().component_count(); ++c) {
          cv::Mat1i expected = in.copy_samples(c);
          move(expected, in.view().get_component(c).shift_x);
          g_assert_cmpint(max_difference(out.copy_samples(c), expected), ==, 0);
        }
      };
      check_transform({}, {1282, 74}, [](cv::Mat1i&, int) {});
      check_transform({"100%,0% 0%,0% 0%,100% 100%,100%", "", ""}, {1282, 74},
                      [](cv::Mat1i& m, int) { cv::flip(m, m, 1); });
      check_transform({"0%,100% 0%,0% 100%,0% 100%,100%", "", ""}, {74, 1282},
                      [](cv::Mat1i& m, int) { cv::rotate(m.clone(), m, cv::ROTATE_90_CLOCKWISE); });
      check_transform({"", "", "1,0,-6 0,1,-2 0,0,1"}, {1276, 72}, [](cv::Mat1i& m, int shift) {
        m = m(cv::Range(2 >> shift, m.rows), cv::Range(6 >> shift, m.cols));
      });
    }
  }
}

void test_birds_eye_view_matches_opencv(Backend backend) {
  Runner<Warp> runner(backend);
  cv::Mat image;
  cv::GaussianBlur(make_random_scene({1280, 720}), image, {}, 2);
  const std::vector<cv::Point2f> from{{400, 360}, {879, 360}, {1279, 719}, {0, 719}};
  const std::vector<cv::Point2f> to{{0, 0}, {1279, 0}, {1279, 719}, {0, 719}};
  const cv::Matx33d matrix = cv::getPerspectiveTransform(from, to);
  cv::Mat expected;
  cv::warpPerspective(image, expected, matrix, image.size(), cv::INTER_LINEAR,
                      cv::BORDER_REPLICATE);
  std::string entries;
  for (const double entry : matrix.val) entries += format_text("{} ", entry);
  for (const Geometry& geometry :
       {Geometry{"400,360 879,360 1279,719 0,719", "0,0 1279,0 1279,719 0,719", ""},
        Geometry{"", "", entries}}) {
    const WarpParams params{geometry.solve({1280, 720}, {1280, 720}), Interpolation::kLinear,
                            Border::kReplicate, 0, false};
    // OpenCV rounds positions to 1/32 of a pixel.
    g_assert_cmpint(
        max_difference(runner.transform({kBGRx, image}, {1280, 720}, params), {kBGRx, expected}),
        <=, 2);
  }
}

void test_output_is_border_beyond_the_horizon(Backend backend) {
  Runner<Warp> runner(backend);
  cv::Mat1b image(360, 640, 100);
  image.rowRange(0, 120) = 255;
  const cv::Matx33d matrix = cv::getPerspectiveTransform(
      std::vector<cv::Point2f>{{260, 170}, {380, 170}, {596, 350}, {44, 350}},
      std::vector<cv::Point2f>{{270, 0}, {370, 0}, {370, 120}, {270, 120}});
  const auto warped = [&](const Geometry& geometry, Border border) {
    const WarpParams params{geometry.solve({640, 360}, {640, 360}), Interpolation::kLinear, border};
    return runner.transform({kGRAY8, image}, {640, 360}, params).to_luma();
  };
  for (const Border border : {Border::kConstant, Border::kReplicate}) {
    const cv::Mat1b road =
        warped({"260,170 380,170 596,350 44,350", "270,0 370,0 370,120 270,120", ""}, border);
    g_assert_cmpint(road(60, 320), ==, 100);
    g_assert_cmpint(road(300, 320), ==, 0);
    g_assert_cmpint(cv::countNonZero(road > 100), ==, 0);
    for (const double sign : {1, -1}) {
      std::string entries;
      for (const double entry : matrix.val) entries += format_text("{} ", sign * entry);
      g_assert_cmpint(max_difference(warped({"", "", entries}, border), road), <=, 1);
    }
  }
}

void test_fades_alpha_without_a_fringe(Backend backend) {
  Runner<Warp> runner(backend);
  const HostFrame white(kRGBA, cv::Mat(40, 40, CV_8UC4, cv::Scalar::all(255)));
  for (const Interpolation interpolation : {Interpolation::kLinear, Interpolation::kCubic}) {
    const WarpMap map = Geometry{"", "20,5 90,25 75,95 5,70", ""}.solve({40, 40}, {100, 100});
    const HostFrame out =
        runner.transform(white, {100, 100}, WarpParams{map, interpolation, Border::kConstant, 0});
    const cv::Mat1b alpha = out.get_component(3);
    g_assert_cmpint(alpha(0, 0), ==, 0);
    g_assert_cmpint(alpha(50, 50), ==, 255);
    g_assert_cmpint(cv::countNonZero((alpha > 0) & (alpha < 255)), >, 100);
    g_assert_cmpint(cv::countNonZero((alpha > 0) & (out.to_luma() != 255)), ==, 0);
  }
}

void test_transparent_colors_do_not_bleed(Backend backend) {
  Runner<Warp> runner(backend);
  cv::Mat4b masked(60, 90, {0, 255, 0, 0});
  cv::circle(masked, {45, 30}, 20, {255, 0, 0, 255}, cv::FILLED);
  for (const Interpolation interpolation : {Interpolation::kLinear, Interpolation::kCubic}) {
    for (const Size size : {Size{400, 300}, Size{31, 23}}) {
      const HostFrame out = runner.transform(
          {kBGRA, masked}, size,
          WarpParams{Geometry{"6%,4% 97%,1% 92%,98% 2%,93%"}.solve({90, 60}, size), interpolation});
      const cv::Mat1b alpha = out.get_component(3);
      g_assert_cmpint(cv::countNonZero((alpha > 0) & (alpha < 255)), >, 20);
      g_assert_cmpint(cv::countNonZero((alpha > 0) & (out.get_component(1) > 0)), ==, 0);
    }
  }
}

void test_border_does_not_bleed_inside_the_frame(Backend backend) {
  Runner<Warp> runner(backend);
  for (int i = 0; i < scale_case_count(90); ++i) {
    const Size size = random_size(150);
    const Size out_size = random_size(300);
    const Format format = random_format();
    const Colorimetry colorimetry = random_colorimetry();
    const auto make_flat_color = [&](Size frame_size) {
      return HostFrame(format, cv::Mat3b(frame_size.height, frame_size.width, {250, 240, 30}), 0,
                       colorimetry);
    };
    const HostFrame out =
        runner.transform(make_flat_color(size), out_size,
                         WarpParams{Geometry{}.solve(size, out_size), kInterpolations[i % 3]});
    for (int c = 0; c < out.view().component_count(); ++c) {
      g_assert_cmpint(
          max_difference(out.get_component(c), make_flat_color(out_size).get_component(c)), <=,
          format.depth > 8 ? 1 : 0);
    }
  }
}

void test_fields_are_warped_separately(Backend backend) {
  Runner<Warp> runner(backend);
  for (const Format& format : kFormats) {
    const Size size{random_int(2, 300), 4 * random_int(2, 50)};
    const auto make_combed_frame = [&] {
      const HostFrame frame(format, size);
      for (int i = 0; i < get_plane_count(format.layout); ++i) {
        for (int y = 0; y < frame.plane(i).rows; ++y)
          frame.plane(i).row(y) = format.shift > 0 ? 64 + y % 2 * 128 : 1 + y % 2 * 2;
      }
      return frame;
    };
    for (const char* quad :
         {"5%,5% 95%,5% 95%,95% 5%,95%", "-50%,0% 150%,-90% 150%,100% 0%,190%"}) {
      const WarpParams params{.map = Geometry{quad}.solve(size, size),
                              .border = Border::kReplicate,
                              .is_interlaced = true};
      g_assert_cmpint(
          max_difference(runner.transform(make_combed_frame(), size, params), make_combed_frame()),
          ==, 0);
    }
    const HostFrame noise(format, make_noise_image(size, 1));
    g_assert_cmpint(
        max_difference(
            runner.transform(noise, size, WarpParams{.is_interlaced = true}).copy_samples(0),
            noise.copy_samples(0)),
        ==, 0);
  }
}

const Suite suite([] {
  add_algorithm_tests("/warp/transparent-colors-do-not-bleed",
                      test_transparent_colors_do_not_bleed);
  add_algorithm_tests("/warp/border-does-not-bleed-inside-the-frame",
                      test_border_does_not_bleed_inside_the_frame);
  add_algorithm_tests("/warp/fields-are-warped-separately", test_fields_are_warped_separately);
  add_algorithm_tests("/warp/random-warps", test_random_warps);
  add_algorithm_tests("/warp/photo", test_photo);
  add_algorithm_tests("/warp/noise-8k",
                      [](Backend backend) { check_large(backend, {7680, 4320}, 61); });
  add_algorithm_tests("/warp/maximum-frame-sides", [](Backend backend) {
    check_large(backend, {kMaxFrameSide, 20}, 1);
    check_large(backend, {20, kMaxFrameSide}, 1);
  });
  add_algorithm_tests("/warp/integer-transforms-are-exact", test_integer_transforms_are_exact);
  add_algorithm_tests("/warp/birds-eye-view-matches-opencv", test_birds_eye_view_matches_opencv);
  add_algorithm_tests("/warp/output-is-border-beyond-the-horizon",
                      test_output_is_border_beyond_the_horizon);
  add_algorithm_tests("/warp/fades-alpha-without-a-fringe", test_fades_alpha_without_a_fringe);
});

}  // namespace
}  // namespace cudavision::test::warp_suite
