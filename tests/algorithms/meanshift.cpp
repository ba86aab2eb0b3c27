#include <map>
#include <opencv2/imgproc.hpp>

#include "tests/algorithms/runner.hpp"

namespace cudavision::test::meanshift_suite {
namespace {

HostFrame convert_like(const HostFrame& in, const cv::Mat& rgb) {
  const Frame& frame = in.view();
  cv::Mat image = rgb;
  if (frame.format.layout == Layout::kPacked4) {
    cv::merge(std::vector<cv::Mat>{rgb, in.get_component(3)}, image);
  }
  return {frame.format, image, 0, frame.colorimetry};
}

void check_filter(Runner<MeanShift>& runner, const HostFrame& in, const MeanShiftParams& params) {
  if (params.pyramid_levels > 0 && !has_exact_pyramids())
    return g_test_skip("OpenCV is older than 4.7");
  cv::Mat expected;
  cv::pyrMeanShiftFiltering(
      in.to_rgb(), expected, params.spatial_radius, params.color_radius, params.pyramid_levels,
      {cv::TermCriteria::COUNT | cv::TermCriteria::EPS, params.max_iterations, params.epsilon});
  const HostFrame out = runner.transform(in, in.view().size, params);
  if (max_difference(out, convert_like(in, expected)) == 0) return;
  g_error("%s %dx%d differs at radii %d and %d, %d levels", in.view().format.name, expected.cols,
          expected.rows, params.spatial_radius, params.color_radius, params.pyramid_levels);
}

void test_random_settings(Backend backend) {
  Runner<MeanShift> runner(backend);
  for (int i = 0; i < scale_case_count(120); ++i) {
    const Size size = random_size(110);
    const cv::Mat image = i % 5 == 0 ? make_noise_image(size, i + 1) : make_random_scene(size);
    check_filter(
        runner, make_random_frame(image),
        {.spatial_radius = random_int(1, 16),
         .color_radius = random_int(1, i % 3 == 0 ? kMaxColorRadius : 60),
         .pyramid_levels = i % 2 == 0 ? 0 : random_int(1, i % 4 == 1 ? 2 : kMaxPyramidLevels),
         .max_iterations = random_int(1, i % 7 == 0 ? 100 : 6),
         .epsilon = random_int(0, 8) * 0.7});
  }
}

void test_every_spatial_radius(Backend backend) {
  Runner<MeanShift> runner(backend);
  for (int radius = 1; radius <= kMaxSpatialRadius; ++radius) {
    const Size size = radius % 2 == 0 ? Size{141, 19} : Size{19, 141};
    check_filter(runner, {kRGBA, make_random_scene(size)},
                 {.spatial_radius = radius, .color_radius = 40, .pyramid_levels = radius % 3});
  }
  check_filter(runner, {kRGB, make_random_scene({150, 140})},
               {.spatial_radius = 64, .color_radius = 442, .max_iterations = 2});
}

// Noise puts pixels at exactly the radius, and saturated noise at the largest distances.
void test_every_color_radius(Backend backend) {
  Runner<MeanShift> runner(backend);
  for (int radius = 1; radius <= kMaxColorRadius; ++radius) {
    cv::Mat image = make_noise_image({24, 17}, radius);
    const double contrast = radius / 160.0;
    image.convertTo(image, -1, contrast,
                    radius < 160 ? random_int(0, 255) * (1 - contrast) : 128 * (1 - contrast));
    check_filter(runner, {kBGRx, image}, {.spatial_radius = 6, .color_radius = radius});
  }
}

// A density gradient moves points by hundreds of pixels, far outside their tiles.
void test_long_trajectories(Backend backend) {
  Runner<MeanShift> runner(backend);
  cv::Mat1b image(12, 420);
  for (int i = 0; i < image.rows * image.cols; ++i) {
    image(i) = random_int(0, image.cols) < i % image.cols ? 200 : 40;
  }
  const MeanShiftParams params{.spatial_radius = 30, .max_iterations = 100, .epsilon = 0};
  check_filter(runner, {kRGBA, image}, params);
  check_filter(runner, {kRGBA, image.t()}, params);
}

void test_maximum_frame_sides(Backend backend) {
  Runner<MeanShift> runner(backend);
  for (const Size size : {Size{kMaxFrameSide, 7}, Size{7, kMaxFrameSide}}) {
    check_filter(runner, {kNV12, make_random_scene(size)},
                 {.spatial_radius = 9, .pyramid_levels = 1});
  }
}

// Large frames use another block shape. The CPU back end, which other cases compare with OpenCV, is
// the faster reference.
void test_large_frame_matches_the_cpu() {
  const HostFrame in(kI420, make_random_scene({1921, 1081}));
  for (const int radius : {3, 10}) {
    const MeanShiftParams params{.spatial_radius = radius, .pyramid_levels = radius % 2};
    g_assert_cmpint(
        max_difference(Runner<MeanShift>(Backend::kCuda).transform(in, in.view().size, params),
                       Runner<MeanShift>(Backend::kCpu).transform(in, in.view().size, params)),
        ==, 0);
  }
}

void test_photo(Backend backend) {
  const std::string path = find_media_file("dashcam_720p.jpg");
  if (path.empty()) return;
  Runner<MeanShift> runner(backend);
  const HostFrame in(kBGRA, load_image(path)(cv::Rect(640, 300, 639, 301)));
  for (const int values : {0, 1, 3}) check_filter(runner, in, {.pyramid_levels = values});
}

void test_smooths_noise_and_keeps_the_edge(Backend backend) {
  Runner<MeanShift> runner(backend);
  cv::Mat1b image(40, 64);
  for (int i = 0; i < 40 * 64; ++i) image(i) = (i % 64 < 32 ? 50 : 200) + random_int(-5, 5);
  const cv::Mat1b out = runner.transform({kGRAY8, image}, {64, 40}, MeanShiftParams{}).to_luma();
  g_assert_cmpint(max_difference(out.colRange(0, 32), cv::Mat1b(40, 32, 50)), <=, 2);
  g_assert_cmpint(max_difference(out.colRange(32, 64), cv::Mat1b(40, 32, 200)), <=, 2);
  image = 255;
  g_assert_cmpint(
      max_difference(runner.transform({kGRAY8, image}, {64, 40}, MeanShiftParams{}).to_luma(),
                     image),
      ==, 0);
}

using ModePoint = cv::Vec<int, 5>;  // r, g, b, x, y

ModePoint iterate_reference(const cv::Mat3b& image, cv::Point from, const MeanShiftParams& params) {
  const auto point = [&](int x, int y) {
    return ModePoint(image(y, x)[0], image(y, x)[1], image(y, x)[2], x, y);
  };
  const auto get_squared_color_length = [](const ModePoint& d) {
    return d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
  };
  const int radius = params.spatial_radius;
  ModePoint mode = point(from.x, from.y);
  for (int step = 0; step < params.max_iterations; ++step) {
    ModePoint sum;
    int count = 0;
    for (int y = std::max(mode[4] - radius, 0); y <= std::min(mode[4] + radius, image.rows - 1);
         ++y) {
      for (int x = std::max(mode[3] - radius, 0); x <= std::min(mode[3] + radius, image.cols - 1);
           ++x) {
        if (get_squared_color_length(point(x, y) - mode) > square(params.color_radius)) continue;
        sum += point(x, y);
        ++count;
      }
    }
    if (count == 0) break;
    const ModePoint move = sum * (1.0 / count) - mode;
    mode += move;
    const int moved = std::abs(move[3]) + std::abs(move[4]);
    if (moved == 0 || moved + get_squared_color_length(move) <= params.epsilon) break;
  }
  return mode;
}

// A literal implementation of the documented rules. Returns the labels.
std::vector<uint32_t> segment_reference(cv::Mat3b& image, const MeanShiftParams& params) {
  const int count = image.rows * image.cols;
  const auto position = [&](int i) { return cv::Point(i % image.cols, i / image.cols); };
  std::vector<ModePoint> modes;
  std::vector<int> labels;
  for (int i = 0; i < count; ++i) {
    modes.push_back(iterate_reference(image, position(i), params));
    labels.push_back(i);
  }
  const auto merge = [&](int a, int b) {
    std::ranges::replace(labels, int{labels[a]}, int{labels[b]});
  };

  std::vector<std::array<int, 3>> pairs;  // cost and two pixels
  for (int a = 0; a < count; ++a) {
    for (int b = a + 1; b < std::min(count, a + image.cols + 2); ++b) {
      if (cv::norm(position(a) - position(b)) > 1.5) continue;
      const ModePoint d = modes[a] - modes[b];
      const int dc = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
      const int ds = d[3] * d[3] + d[4] * d[4];
      if (dc < params.color_radius && ds < params.spatial_radius) merge(a, b);
      pairs.push_back({dc + ds, a, b});
    }
  }
  std::ranges::sort(pairs);

  std::map<int, cv::Vec4i> totals;
  for (std::map<int, std::array<int, 3>> merges{{}}; !merges.empty();) {
    totals.clear();
    for (int i = 0; i < count; ++i) {
      totals[labels[i]] += cv::Vec4i(image(i)[0], image(i)[1], image(i)[2], 1);
    }
    merges.clear();
    for (const auto& pair : pairs) {
      if (labels[pair[1]] == labels[pair[2]]) continue;
      for (const int label : {labels[pair[1]], labels[pair[2]]}) {
        if (totals[label][3] < params.min_region_area) merges.emplace(label, pair);
      }
    }
    for (const auto& [label, pair] : merges) merge(pair[1], pair[2]);
  }
  for (int i = 0; i < count; ++i) {
    const cv::Vec4d sum = totals[labels[i]];
    for (int c = 0; c < 3; ++c) image(i)[c] = cvFloor(sum[c] / sum[3] + 0.5);
  }
  return renumber_labels(labels, -1);
}

MeanShiftParams random_segmentation() {
  return {.spatial_radius = random_int(1, 9),
          .color_radius = random_int(2, 70),
          .mode = MeanShiftMode::kSegment,
          .min_region_area = random_int(0, 9) == 0 ? INT_MAX : random_int(0, 80)};
}

void test_segmentation_matches_reference(Backend backend) {
  Runner<MeanShift> runner(backend);
  for (int i = 0; i < scale_case_count(40); ++i) {
    const HostFrame in = make_random_frame(make_random_scene(random_size(72)));
    const MeanShiftParams params = random_segmentation();
    cv::Mat3b expected = in.to_rgb();
    const std::vector labels = segment_reference(expected, params);
    g_assert_cmpint(
        max_difference(runner.transform(in, in.view().size, params), convert_like(in, expected)),
        ==, 0);
    g_assert_cmpint(runner->get_region_count(), ==, std::ranges::max(labels));
    assert_equal(get_labels(runner->get_region_ids()), labels);
  }
}

void test_segmentation_is_deterministic_and_matches_the_cpu() {
  Runner<MeanShift> cpu(Backend::kCpu);
  Runner<MeanShift> gpu(Backend::kCuda);
  for (int i = 0; i < scale_case_count(12); ++i) {
    const HostFrame in = make_random_frame(make_random_scene(random_size(700)));
    MeanShiftParams params = random_segmentation();
    params.pyramid_levels = i % 3;
    const HostFrame expected = cpu.transform(in, in.view().size, params);
    for (int run = 0; run < 3; ++run) {
      g_assert_cmpint(max_difference(gpu.transform(in, in.view().size, params), expected), ==, 0);
      g_assert_cmpint(gpu->get_region_count(), ==, cpu->get_region_count());
    }
  }
}

void test_segments_white_8k(Backend backend) {
  Runner<MeanShift> runner(backend);
  const HostFrame white(kGRAY8, cv::Mat1b(4320, 7680, 255));
  const MeanShiftParams params{.spatial_radius = 3, .mode = MeanShiftMode::kSegment};
  g_assert_cmpint(max_difference(runner.transform(white, white.view().size, params), white), ==, 0);
  g_assert_cmpint(runner->get_region_count(), ==, 1);
}

const Suite suite([] {
  add_algorithm_tests("/meanshift/random-settings", test_random_settings);
  add_algorithm_tests("/meanshift/every-spatial-radius", test_every_spatial_radius);
  add_algorithm_tests("/meanshift/every-color-radius", test_every_color_radius);
  add_algorithm_tests("/meanshift/long-trajectories", test_long_trajectories);
  add_algorithm_tests("/meanshift/maximum-frame-sides", test_maximum_frame_sides);
  add_gpu_test("/meanshift/large-frame-matches-the-cpu", test_large_frame_matches_the_cpu);
  add_algorithm_tests("/meanshift/photo", test_photo);
  add_algorithm_tests("/meanshift/smooths-noise-and-keeps-the-edge",
                      test_smooths_noise_and_keeps_the_edge);
  add_algorithm_tests("/meanshift/segmentation-matches-reference",
                      test_segmentation_matches_reference);
  add_gpu_test("/meanshift/segmentation-is-deterministic-and-matches-the-cpu",
               test_segmentation_is_deterministic_and_matches_the_cpu);
  add_algorithm_tests("/meanshift/segments-white-8k", test_segments_white_8k);
});

}  // namespace
}  // namespace cudavision::test::meanshift_suite
