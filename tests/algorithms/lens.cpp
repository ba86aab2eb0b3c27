#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "common/text.hpp"
#include "common/warp/geometry.hpp"
#include "tests/algorithms/runner.hpp"
#include "tests/algorithms/warp_model.hpp"

namespace cudavision::test::lens_suite {
namespace {

using warp::Geometry;
using warp::LensModel;

struct Calibration {
  cv::Matx33d camera;
  std::vector<double> coefficients;
  LensModel model;

  Geometry geometry() const {
    Geometry text{.lens_model = model};
    for (const double entry : camera.val) text.camera_matrix += format_text("{} ", entry);
    for (const double entry : coefficients) text.distortion += format_text("{} ", entry);
    return text;
  }

  // Returns the frame positions of undistorted pixels, computed by OpenCV.
  std::vector<cv::Point2d> distort(const std::vector<cv::Point2d>& pixels) const {
    std::vector<cv::Point3d> rays;
    rays.reserve(pixels.size());
    for (const cv::Point2d& pixel : pixels)
      rays.emplace_back(camera.inv() * cv::Vec3d(pixel.x, pixel.y, 1));
    std::vector<cv::Point2d> distorted_points;
    if (model == LensModel::kFisheye) {
      cv::fisheye::projectPoints(rays, distorted_points, cv::Vec3d(), cv::Vec3d(), camera,
                                 coefficients);
    } else {
      cv::projectPoints(rays, cv::Vec3d(), cv::Vec3d(), camera, coefficients, distorted_points);
    }
    return distorted_points;
  }
};

Calibration random_calibration(Size size, int kind) {
  const bool is_fisheye = kind % 4 == 3;
  const double focal = std::max(size.width, size.height) *
                           (is_fisheye ? random_real(0.3, 0.5) : random_real(0.9, 1.3)) +
                       2;
  Calibration lens{{focal, 0, size.width * random_real(0.4, 0.6), 0, focal * random_real(0.9, 1.1),
                    size.height * random_real(0.4, 0.6), 0, 0, 1},
                   {},
                   is_fisheye ? LensModel::kFisheye : LensModel::kPinhole};
  for (int i = 0; i < std::array{4, 5, 8, 4}[kind % 4]; ++i) {
    lens.coefficients.push_back(random_real(-1, 1) * (is_fisheye || i == 2 || i == 3 ? 0.01
                                                      : i == 0                       ? 0.25
                                                                                     : 0.05));
  }
  return lens;
}

void test_matches_float64(Backend backend) {
  Runner<Warp> runner(backend);
  for (int i = 0; i < scale_case_count(60); ++i) {
    const Size size = random_size(200);
    const Size out_size = i % 2 == 0 ? size : random_size(200);
    Geometry geometry = random_calibration(size, i / 3).geometry();
    if (i % 5 == 0) geometry.dst_quad = "30%,20% 70%,25% 80%,75% 20%,70%";
    cv::Mat image;
    cv::GaussianBlur(make_random_scene(size), image, {}, 1);
    const HostFrame in = make_random_frame(image);
    const WarpParams params{geometry.solve(size, out_size), static_cast<Interpolation>(i % 3)};
    check_warp(in, runner.transform(in, out_size, params), params, 1);
  }
}

void test_matches_opencv(Backend backend) {
  Runner<Warp> runner(backend);
  const Size size{640, 480};
  cv::Mat image;
  cv::GaussianBlur(make_random_scene(size), image, {}, 3);
  for (int kind = 0; kind < 4; ++kind) {
    const Calibration lens = random_calibration(size, kind);
    const auto undistort = [&](const cv::Mat& distorted) {
      cv::Mat undistorted;
      if (lens.model == LensModel::kFisheye) {
        cv::fisheye::undistortImage(distorted, undistorted, lens.camera, lens.coefficients,
                                    lens.camera);
      } else {
        cv::undistort(distorted, undistorted, lens.camera, lens.coefficients);
      }
      return undistorted;
    };
    const HostFrame in(kRGB, image);
    const cv::Mat1b inside = undistort(cv::Mat1b(image.size(), 255)) == 255;
    g_assert_cmpint(cv::countNonZero(inside), >, size.area() / 2);
    const HostFrame out = runner.transform(in, size, WarpParams{lens.geometry().solve(size, size)});
    g_assert_cmpfloat(cv::norm(out.to_rgb(), undistort(in.to_rgb()), cv::NORM_INF, inside), <=, 2);
  }
}

void test_quads_and_regions_use_distorted_coordinates() {
  const Size size{1280, 720};
  for (int kind = 0; kind < scale_case_count(20); ++kind) {
    const Calibration lens = random_calibration(size, kind);
    Geometry geometry = lens.geometry();
    const std::vector<cv::Point2d> distorted_points =
        lens.distort({{100, 60}, {1100, 60}, {1100, 660}, {100, 660}, {300, 200}});
    for (int i = 0; i < 4; ++i)
      geometry.src_quad += format_text("{},{} ", distorted_points[i].x, distorted_points[i].y);
    geometry.dst_quad = "0,0 1000,0 1000,600 0,600";
    const WarpMap map = geometry.solve(size, size);
    const warp::Vector origin = map.output_to_input * warp::Vector{200, 140, 1};
    g_assert_cmpfloat(std::hypot(origin.x / origin.w - 300, origin.y / origin.w - 200), <, 1e-3);
    const Rect box =
        warp::map_region(
            map, {cvRound(distorted_points[4].x) - 2, cvRound(distorted_points[4].y) - 2, 5, 5},
            size)
            .value_or(Rect{});
    g_assert_true(cv::Rect(box.x, box.y, box.width, box.height).contains(cv::Point(200, 140)));
    g_assert_cmpint(box.width, <, 20);
  }
}

// With k1 = -0.5 the model stops being monotonic at a radius of sqrt(2/3).
void test_output_is_border_beyond_the_valid_radius(Backend backend) {
  const Geometry geometry{.camera_matrix = "100 0 200 0 100 200 0 0 1", .distortion = "-0.5 0 0 0"};
  const cv::Mat1b out = Runner<Warp>(backend)
                            .transform({kGRAY8, cv::Mat1b(400, 400, 255)}, {400, 400},
                                       WarpParams{geometry.solve({400, 400}, {400, 400})})
                            .to_luma();
  g_assert_cmpfloat_with_epsilon(cv::countNonZero(out) / (CV_PI * 100 * 100), 2.0 / 3, 0.01);
}

const Suite suite([] {
  add_algorithm_tests("/lens/matches-float64", test_matches_float64);
  add_algorithm_tests("/lens/matches-opencv", test_matches_opencv);
  add_test("/lens/quads-and-regions-use-distorted-coordinates",
           test_quads_and_regions_use_distorted_coordinates);
  add_algorithm_tests("/lens/output-is-border-beyond-the-valid-radius",
                      test_output_is_border_beyond_the_valid_radius);
});

}  // namespace
}  // namespace cudavision::test::lens_suite
