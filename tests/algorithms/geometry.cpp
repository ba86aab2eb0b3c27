#include "common/warp/geometry.hpp"

#include <clocale>
#include <opencv2/calib3d.hpp>

#include "common/error.hpp"
#include "common/shapes.hpp"
#include "common/text.hpp"
#include "tests/support/suite.hpp"

namespace cudavision::test::geometry_suite {
namespace {

using warp::Geometry;

constexpr Size kFrame{1280, 720};
constexpr const char* kCamera = "900.5 0 640 0 901 360 0 0 1";
constexpr const char* kClean = "400,360 879,360 1279,719 -0.5,719";

Homography solve_quad(const std::string& text) {
  return Geometry{text, "", ""}.solve(kFrame, kFrame).output_to_input;
}

void test_pasted_quads_are_parsed() {
  for (const char* text : {
           "[[ 4.0e+02  3.6e+02]\n [ 8.79e+02  3.6e+02]\n [ 1.279e+03  7.19e+02]\n [-5.0e-01  "
           "7.19e+02]]",
           "[(400, 360), (879, 360), (1279, 719), (-0.5, 719)]",
           "array([[ 400.,  360.],\r\n [ 879.,  360.],\r\n [1279.,  719.],\r\n [-.5, 719.]], "
           "dtype=float32)",
           "np.float32([[400,360],[879,360],[1279,719],[-0.5,719]])",
           "[(np.int64(400), np.int64(360)), (879, 360), (1279, 719), (np.float64(-0.5), 719)]",
           "  <400;360;\t879;360;{+1279;719};-0.5;719;> ",
           "\"400,360\u00a0879,360 1279,719 \u22120.5,719\"",
           "400,360 879,360 1279,719 0 %,719",
       }) {
    assert_equal(solve_quad(text), solve_quad(kClean));
  }
}

void test_pasted_calibrations_are_parsed() {
  const auto parse_lens = [](const char* camera, const char* distortion) {
    const warp::Lens read =
        Geometry{"", "", "", camera, distortion}.solve(kFrame, kFrame).lens.value();
    return std::pair(read.camera, read.distortion.k);
  };
  for (const auto& [camera, distortion] : {
           std::pair{"camera_matrix: !!opencv-matrix\r\n rows: 3\r\n cols: 3\r\n dt: d\r\n data: [ "
                     "9.005e+02, 0., 640., 0.,\r\n 901., 360., 0., 0., 1. ]",
                     "data: [ -2.5e-01, 0.1, 0., 0.01, 0. ]"},
           {"<K type_id=\"opencv-matrix\"><rows>3</rows><cols>3</cols><dt>d</dt><data>\n900.5 0. "
            "640. 0. 901. 360. 0. 0. 1.</data></K>",
            R"({"rows": 1, "cols": 4, "data": [-0.25, 0.1, 0.0, 0.01]})"},
           {"array([[900.5,   0. , 640. ],\n [  0. , 901. , 360. ],\n [  0. ,   0. ,   1. ]])",
            "[[-0.25  0.1  0.  0.01  0.  0.  0.  0.  0.  0.  0.  0.  0.  0.]]"},
           {"k:\n- 900.5\n- 0.0\n- 640.0\n- 0.0\n- 901.0\n- 360.0\n- 0.0\n- 0.0\n- 1.0\n",
            "d: - -0.25 - 0.1 - 0.0 - 0.01 - 0.0"},
           {R"("camera_matrix": [[900.5, 0, 640], [0, 901, 360], [0, 0, 1]],)",
            R"(np.array([-0.25, 0.1, 0, 0.01], dtype="float32"))"},
       }) {
    assert_equal(parse_lens(camera, distortion), parse_lens(kCamera, "-0.25 0.1 0 0.01"));
  }
}

void test_decimal_mark_ignores_the_locale() {
  const Homography expected = solve_quad(kClean);
  if (std::setlocale(LC_NUMERIC, "de_DE.UTF-8") == nullptr) return g_test_skip("no German locale");
  g_assert_cmpstr(std::localeconv()->decimal_point, ==, ",");
  assert_equal(solve_quad(kClean), expected);
  g_assert_nonnull(std::setlocale(LC_NUMERIC, "C"));
}

void test_invalid_values_name_their_cause() {
  const std::vector<std::pair<Geometry, const char*>> cases{
      {{"0,0 9,0 0,9 9,9", "", ""},
       "src-quad: *crossed*top left, top right, bottom right, bottom left"},
      {{"", "0,0 5,0 9,0 0,9", ""}, "dst-quad: *flat*"},
      {{"1,1 1,1 9,9 0,9", "", ""}, "src-quad: *flat*"},
      {{"0,0 9,0 2,2 0,9", "", ""}, "src-quad: *concave*"},
      {{"0.1,0 1,0 1,0.95 0,1", "", ""}, "src-quad: *pixels*\"10%,0% 100%,0% 100%,95% 0%,100%\""},
      {{"- 5,0 9,0 9,9 0,9", "", ""}, "src-quad: \"-\" is not a number"},
      {{.calibration_size = "640x480"}, "calibration-size: *needs camera-matrix*"},
      {{.camera_matrix = kCamera, .calibration_size = "1080p"}, "calibration-size: *"},
      {{"0,0 9,0 9,9 0", "", ""}, "src-quad: *8 numbers*7"},
      {{"0,0 9,0 9,9 0,nan", "", ""}, "src-quad: \"nan\" is not a finite number"},
      {{"0,0 9,0 9,9 0,1e999", "", ""}, "src-quad: *finite*"},
      {{"0,0 9,0 9,9 0,9px", "", ""}, "src-quad: \"9px\" is not a number"},
      {{"0,0 1e300,0 1e300,1e300 0,1e300", "", ""}, "src-quad: *too large*"},
      {{"", "", "1 2 3 2 4 6 0 0 1"}, "matrix: *singular*"},
      {{"", "", "0 0 0 0 0 0 0 0 0"}, "matrix: *singular*"},
      {{"", "", "1e200 0 0 0 1e200 0 0 0 1e100"}, "matrix: *too large or too small*"},
      {{"", "", "0 5e239 5 4e240 8 0 5e23 0 -1"}, "matrix: *too large or too small*"},
      {{"", "", "1 0 0 0 1 0"}, "matrix: *9 numbers*6"},
      {{"", "", "1 0 5% 0 1 0 0 0 1"}, "matrix: *percent*"},
      {{.distortion = "0 0 0 0"}, "distortion: *camera-matrix*"},
      {{.lens_model = warp::LensModel::kFisheye}, "lens-model: *camera-matrix*"},
      {{.camera_matrix = "900 0 0 0 900 0 640 360 1"}, "camera-matrix: *row by row"},
      {{.camera_matrix = "0.7 0 0.5 0 1.2 0.5 0 0 1"}, "camera-matrix: *in pixels*"},
      {{.camera_matrix = "900 0 1920 0 900 1080 0 0 1"},
       "camera-matrix: *outside the 1280x720 frame*"},
      {{.camera_matrix = "900 900 640 360"}, "camera-matrix: *9 numbers*4"},
      {{"", "", "", kCamera, "1 2 3"}, "distortion: *4, 5 or 8*3"},
      {{"", "", "", kCamera, "0 0 0 0 0 0 0 0 0.1 0 0 0"}, "distortion: *4, 5 or 8*"},
      {{"", "", "", kCamera, "0 0 0 0 0", warp::LensModel::kFisheye},
       "distortion: *fisheye takes 4*5"},
      {{kClean, "", "", kCamera, "-0.9 0 0 0"}, "src-quad: *beyond*"},
  };
  for (const auto& [geometry, pattern] : cases) {
    try {
      geometry.solve(kFrame, kFrame);
      g_error("accepted, instead of %s", pattern);
    } catch (const Error& error) {
      if (!g_pattern_match_simple(pattern, error.what())) {
        g_error("%s is not %s", error.what(), pattern);
      }
    }
  }
}

// Small integer matrices produce a zero in every entry, including the last.
void test_solves_quads_with_any_zero_entry() {
  std::array<int, 9> zeros{};
  for (int i = 0; i < 3000; ++i) {
    cv::Matx33d truth;
    for (double& entry : truth.val) entry = random_int(-1, 2);
    // Coordinates from 0 to 1 would be refused.
    truth = cv::Matx33d::diag({1000, 1000, 1}) * truth;
    const std::array<cv::Vec3d, 4> corners{{{10, 12, 1}, {30, 10, 1}, {34, 31, 1}, {11, 28, 1}}};
    if (cv::determinant(truth) == 0 ||
        std::ranges::any_of(corners, [&](const cv::Vec3d& c) { return (truth * c)[2] <= 0; })) {
      continue;
    }
    Geometry geometry;
    for (const cv::Vec3d& corner : corners) {
      const cv::Vec3d image = truth * corner;
      geometry.dst_quad += format_text("{},{} ", corner[0], corner[1]);
      geometry.src_quad += format_text("{},{} ", image[0] / image[2], image[1] / image[2]);
    }
    const cv::Matx33d solved(geometry.solve(kFrame, kFrame).output_to_input.entries.data());
    g_assert_cmpfloat(cv::norm(solved / cv::norm(solved) - truth / cv::norm(truth)), <, 1e-6);
    for (int entry = 0; entry < 9; ++entry) zeros[entry] += truth.val[entry] == 0 ? 1 : 0;
  }
  g_assert_cmpint(std::ranges::min(zeros), >, 0);
}

void test_regions_are_mapped() {
  const auto map_region_with = [](const Geometry& geometry, Rect region) {
    return warp::map_region(geometry.solve({640, 360}, {640, 360}), region, {640, 360});
  };
  assert_equal(map_region_with({}, {10, 20, 30, 40}), Rect({10, 20, 30, 40}));
  assert_equal(map_region_with({"0%,0% 50%,0% 50%,50% 0%,50%", "", ""}, {300, 20, 30, 40}),
               Rect({600, 40, 40, 80}));
  g_assert_false(map_region_with({"", "", "1 0 700 0 1 0 0 0 1"}, {10, 20, 30, 40}).has_value());
  const Geometry road{"260,170 380,170 596,350 44,350", "270,0 370,0 370,120 270,120", ""};
  g_assert_false(map_region_with(road, {0, 0, 640, 100}).has_value());
  const Rect across_horizon = map_region_with(road, {310, 50, 20, 300}).value_or(Rect{});
  g_assert_cmpint(across_horizon.y, ==, 0);
  g_assert_cmpint(across_horizon.height, ==, 121);
  g_assert_cmpint(across_horizon.width, <, 22);
}

void test_nested_lists_are_several_shapes() {
  const auto get_corner_counts = [](const char* text) {
    std::vector<size_t> counts;
    for (const Polygon& polygon : parse_polygons("zones", text, kFrame))
      counts.push_back(polygon.corners.size());
    return counts;
  };
  for (const char* text : {"[[[5,8],[19,8],[19,24]],[[28,8],[40,8],[40,24],[28,24]]]",
                           "[(5,8),(19,8),(19,24)], [(28,8),(40,8),(40,24),(28,24)]",
                           "[array([[[5,8]],[[19,8]],[[19,24]]], dtype=int32), "
                           "array([[[28,8]],[[40,8]],[[40,24]],[[28,24]]], dtype=int32)]",
                           "5,8 19,8 19,24 | (28,8) (40,8) (40,24) (28,24)"})
    assert_equal(get_corner_counts(text), std::vector<size_t>{3, 4});
  assert_equal(parse_lines("lines", "[[0,5,9,5],[7,0,7,9]]", kFrame).size(), size_t{2});
}

void test_shapes_outside_the_frame_are_found() {
  for (const auto& [text, is_outside] : {std::pair{"0,900 1919,900", true},
                                         {"-50,20 20,-50", true},
                                         {"-50,80 80,-50", false},
                                         {"0%,100% 100%,100%", false},
                                         {"-9,-9 2000,-9 2000,900 -9,900", false},
                                         {"5,5 9,9 | 1300,0 1400,0 1400,50", true}})
    assert_equal(!find_shape_outside("lines", text, kFrame).empty(), is_outside);
}

void test_calibration_is_scaled_to_the_frame() {
  for (const char* size : {"2560x1440", "2560 \u00d7 1440", "(2560, 1440)"}) {
    const Geometry scaled{.camera_matrix = "1801 0 1280.5 0 1802 720.5 0 0 1",
                          .calibration_size = size};
    assert_equal(scaled.solve(kFrame, kFrame).lens.value().camera,
                 Geometry{.camera_matrix = kCamera}.solve(kFrame, kFrame).lens.value().camera);
    assert_equal(scaled.find_warning(kFrame), "");
  }
  assert_equal(Geometry{.camera_matrix = kCamera}.find_warning(kFrame), "");
  g_assert_true(
      Geometry{.camera_matrix = kCamera}.find_warning({1920, 1080}).contains("calibration-size"));
}

// A phone photographs pages at up to 50 degrees, and the corners are off by 2 pixels in 2000.
void test_aspect_ratio_of_simulated_photos() {
  constexpr Size kPhoto{2000, 1500};
  const cv::Rect2d frame(0, 0, kPhoto.width, kPhoto.height);
  cv::RNG random(g_test_rand_int());
  std::vector<double> errors;
  while (errors.size() < 2000) {
    const double focal_length = 2500 * 0.65 * std::exp(random.gaussian(0.3));
    const double ratio = std::exp(random.uniform(-0.9, 0.9));
    const double tilt = random.uniform(0.0, 50 * CV_PI / 180);
    const double direction = random.uniform(0.0, 2 * CV_PI);
    const double distance = focal_length / 1000 * random.uniform(1.4, 3.0);
    const double x = std::sqrt(ratio) / 2;
    const double y = x / ratio;
    std::vector<cv::Point2d> corners;
    cv::projectPoints(
        std::vector<cv::Point3d>{{-x, -y, 0}, {x, -y, 0}, {x, y, 0}, {-x, y, 0}},
        cv::Vec3d(tilt * std::cos(direction), tilt * std::sin(direction), random.gaussian(0.15)),
        cv::Vec3d(random.gaussian(0.15), random.gaussian(0.15), distance / 1.6),
        cv::Matx33d(focal_length, 0, 999.5, 0, focal_length, 749.5, 0, 0, 1), cv::noArray(),
        corners);
    if (!std::ranges::all_of(corners, [&](cv::Point2d corner) { return frame.contains(corner); }))
      continue;
    Geometry geometry;
    for (const cv::Point2d corner : corners)
      geometry.src_quad +=
          format_text("{},{} ", corner.x + random.gaussian(2), corner.y + random.gaussian(2));
    const Point<double> size = geometry.compute_rectified_size(kPhoto, 1);
    errors.push_back(std::abs(size.x / size.y / ratio - 1));
  }
  std::ranges::sort(errors);
  g_test_message("median %g, 95th percentile %g", errors[1000], errors[1900]);
  g_assert_cmpfloat(errors[1000], <, 0.02);
  g_assert_cmpfloat(errors[1900], <, 0.08);
}

void test_oriented_boxes_follow_their_axes() {
  const Geometry turned{.orientation = warp::Orientation::kRotateRight};
  const warp::OrientedBox mapped = warp::map_oriented_box(turned.solve({200, 100}, {200, 400}),
                                                          {{20, 30, 40, 10}, 0.5}, {200, 400})
                                       .value();
  assert_equal(mapped.box, Rect{90, 70, 80, 20});
  g_assert_cmpfloat_with_epsilon(mapped.angle, 0.5 + CV_PI / 2, 1e-9);
}

const Suite suite([] {
  add_test("/geometry/nested-lists-are-several-shapes", test_nested_lists_are_several_shapes);
  add_test("/geometry/shapes-outside-the-frame-are-found", test_shapes_outside_the_frame_are_found);
  add_test("/geometry/calibration-is-scaled-to-the-frame", test_calibration_is_scaled_to_the_frame);
  add_test("/geometry/aspect-ratio-of-simulated-photos", test_aspect_ratio_of_simulated_photos);
  add_test("/geometry/oriented-boxes-follow-their-axes", test_oriented_boxes_follow_their_axes);
  add_test("/geometry/pasted-calibrations-are-parsed", test_pasted_calibrations_are_parsed);
  add_test("/geometry/pasted-quads-are-parsed", test_pasted_quads_are_parsed);
  add_test("/geometry/decimal-mark-ignores-the-locale", test_decimal_mark_ignores_the_locale);
  add_test("/geometry/invalid-values-name-their-cause", test_invalid_values_name_their_cause);
  add_test("/geometry/solves-quads-with-any-zero-entry", test_solves_quads_with_any_zero_entry);
  add_test("/geometry/regions-are-mapped", test_regions_are_mapped);
});

}  // namespace
}  // namespace cudavision::test::geometry_suite
