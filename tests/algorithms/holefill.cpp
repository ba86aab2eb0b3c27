#include <opencv2/imgproc.hpp>

#include "tests/algorithms/runner.hpp"

namespace cudavision::test::holefill_suite {
namespace {

// A reference flood fill. Inverts the components of `mask_value` up to `max_area`, and returns
// their count.
int invert_small_components(cv::Mat1b& mask, int mask_value, size_t max_area, int connectivity,
                            bool includes_edge) {
  const cv::Rect frame({}, mask.size());
  cv::Mat1b unvisited = mask == mask_value;
  int inverted_count = 0;
  for (int start = 0; start < frame.area(); ++start) {
    if (unvisited(start) == 0) continue;
    std::vector<cv::Point> region{{start % mask.cols, start / mask.cols}};
    unvisited(start) = 0;
    bool touches_edge = false;
    for (size_t i = 0; i < region.size(); ++i) {
      for (int step = 0; step < 9; ++step) {
        const cv::Point next = region[i] + cv::Point(step % 3 - 1, step / 3 - 1);
        touches_edge = touches_edge || !frame.contains(next);
        if ((connectivity == 4 && step % 2 == 0) || !frame.contains(next) || unvisited(next) == 0) {
          continue;
        }
        unvisited(next) = 0;
        region.push_back(next);
      }
    }
    if (region.size() > max_area || (touches_edge && !includes_edge)) continue;
    for (const cv::Point& pixel : region) mask(pixel) = 255 - mask_value;
    ++inverted_count;
  }
  return inverted_count;
}

std::vector<Blob> find_opencv_blobs(const cv::Mat1b& mask, int connectivity) {
  cv::Mat1i labels;
  cv::Mat1i stats;
  cv::Mat1d centroids;
  std::vector<bool> seen(
      cv::connectedComponentsWithStats(mask, labels, stats, centroids, connectivity));
  std::vector<Blob> blobs;
  for (const int label : labels) {
    if (label == 0 || seen[label]) continue;
    seen[label] = true;
    const int* s = stats[label];
    blobs.push_back({{s[0], s[1], s[2], s[3]}, s[4], centroids(label, 0), centroids(label, 1)});
  }
  std::ranges::stable_sort(blobs, std::greater(), &Blob::area);
  return blobs;
}

// Cleans `mask` in place and returns the expected result.
HoleFillResult apply_reference(cv::Mat1b& mask, const HoleFillParams& params) {
  HoleFillResult result;
  result.holes_filled = invert_small_components(mask, 0, static_cast<size_t>(params.max_hole_area),
                                                params.hole_connectivity,
                                                params.edge_holes && params.max_hole_area >= 0);
  result.specks_removed =
      invert_small_components(mask, 255, params.max_speck_area, params.connectivity, true);
  result.blobs = find_opencv_blobs(mask, params.connectivity);
  result.blob_count = static_cast<int>(result.blobs.size());
  result.blobs.resize(std::min(result.blob_count, params.max_blobs));
  return result;
}

class Checker {
 public:
  // The GPU runs three times, because a race would give differing results.
  explicit Checker(Backend backend) : runner_(backend), runs_(backend == Backend::kCuda ? 3 : 1) {}

  HoleFillResult check(const cv::Mat1b& mask, const HoleFillParams& params) {
    cv::Mat1b expected = mask.clone();
    HoleFillResult result = apply_reference(expected, params);
    const HostFrame in(kGRAY8, mask, random_int(0, 9));
    for (int run = 0; run < runs_; ++run) {
      g_assert_cmpint(
          max_difference(runner_.transform(in, in.view().size, params, true).plane(0), expected),
          ==, 0);
      assert_equal(runner_->get_result(), result);
    }
    cv::Mat1i labels;
    cv::connectedComponents(expected, labels, params.connectivity);
    assert_equal(get_labels(runner_->get_blob_ids()), renumber_labels(labels, 0));
    g_assert_cmpint(
        max_difference(runner_.transform(in, in.view().size, params, false).plane(0), expected), ==,
        0);
    return result;
  }

  void check_with_random_limits(const cv::Mat1b& mask) {
    const auto limit = [&] {
      return std::array{0, random_int(1, 8), random_int(1, 300),
                        random_int(1, mask.rows * mask.cols)}[random_int(0, 3)];
    };
    for (const int connectivity : {4, 8}) {
      check(mask, {.max_hole_area = random_int(0, 6) == 0 ? -1 : limit(),
                   .max_speck_area = limit(),
                   .connectivity = connectivity,
                   .hole_connectivity = g_test_rand_bit() ? 4 : 8,
                   .edge_holes = g_test_rand_bit(),
                   .max_blobs = std::array{0, 1, 16, 300, kMaxBlobs}[random_int(0, 4)]});
      check(mask,
            {.max_hole_area = 0, .connectivity = connectivity, .max_blobs = random_int(1, 200)});
    }
  }

 private:
  Runner<HoleFill> runner_;
  int runs_;
};

void test_noise_masks(Backend backend) {
  Checker checker(backend);
  for (int i = 0; i < scale_case_count(27); ++i) {
    checker.check_with_random_limits(
        make_noise_mask(random_size(400), (i % 9 + 1) / 10.0, g_test_rand_int()));
  }
}

void test_sizes_around_tile_edges(Backend backend) {
  Checker checker(backend);
  for (const int width : {1, 2, 15, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257}) {
    for (const int height : {1, 2, 15, 63, 64, 65, 127, 128, 129}) {
      checker.check_with_random_limits(
          make_noise_mask({width, height}, random_real(0.3, 0.7), g_test_rand_int()));
    }
  }
}

void test_structured_masks(Backend backend) {
  Checker checker(backend);
  for (const Size size : {Size{1, 1}, Size{15, 15}, Size{391, 267}}) {
    cv::Mat1b rings(size.height, size.width, uint8_t{0});
    cv::Mat1b diagonals = rings.clone();
    for (int radius = 1; radius < size.width; radius += 3) {
      cv::circle(rings, {size.width / 2, size.height / 2}, radius, 255);
    }
    for (int i = 0; i < size.area(); ++i) {
      diagonals(i) = (i % size.width + i / size.width) % 3 == 0 ? 255 : 0;
    }
    cv::Mat1b mirrored;
    cv::flip(diagonals, mirrored, 1);
    for (const cv::Mat1b& mask : {make_checkerboard_mask(size), make_spiral_mask(size), rings,
                                  diagonals, mirrored, make_noise_mask(size, 0, 1)}) {
      checker.check_with_random_limits(mask);
      checker.check_with_random_limits(~mask);
    }
  }
}

void test_single_rows_and_columns(Backend backend) {
  Checker checker(backend);
  checker.check_with_random_limits(make_noise_mask({kMaxFrameSide, 1}, 0.9, 1));
  checker.check_with_random_limits(make_noise_mask({1, kMaxFrameSide}, 0.9, 2));
}

void test_whole_frames_1080p(Backend backend) {
  Checker checker(backend);
  const Size size{1920, 1080};
  g_assert_cmpint(
      checker.check(make_spiral_mask(size), {.max_hole_area = 0, .connectivity = 4}).blob_count, ==,
      1);
  checker.check(make_checkerboard_mask(size),
                {.max_hole_area = 0, .connectivity = 4, .max_blobs = kMaxBlobs});
  checker.check(make_noise_mask(size, 0.58, 3),
                {.max_hole_area = 3, .max_speck_area = 9, .connectivity = 4});
}

void test_real_masks(Backend backend) {
  Checker checker(backend);
  for (const char* name : {"dashcam_720p.jpg", "horse.png", "chelsea.png"}) {
    const std::string path = find_media_file(name);
    if (path.empty()) return;
    checker.check_with_random_limits(HostFrame(kGRAY8, load_image(path)).to_luma() >= 128);
  }
}

void test_known_answers(Backend backend) {
  Checker checker(backend);
  cv::Mat1b mask(12, 12, uint8_t{0});
  for (const int length : {3, 4, 5}) mask(cv::Rect(1, 2 * length, length, 1)) = 255;
  HoleFillResult result = checker.check(mask, {.max_hole_area = 0, .max_speck_area = 4});
  g_assert_cmpint(result.specks_removed, ==, 2);
  g_assert_cmpint(result.blobs.at(0).area, ==, 5);
  result = checker.check(~mask, {.max_hole_area = 4});
  g_assert_cmpint(result.holes_filled, ==, 2);
  assert_equal(result.blobs.at(0).area, 144 - 5);

  mask = 0;
  cv::rectangle(mask, cv::Rect(5, 5, 5, 5), 255);
  cv::rectangle(mask, cv::Rect(1, -1, 3, 3), 255);
  result = checker.check(mask, {.max_hole_area = -1, .edge_holes = false});
  g_assert_cmpint(result.holes_filled, ==, 1);
  g_assert_cmpint(result.blobs.at(0).area, ==, 25);
  g_assert_cmpint(result.blobs.at(1).area, ==, 5);

  mask = 0;
  mask(1, 1) = mask(2, 2) = 255;
  g_assert_cmpint(checker.check(mask, {.max_hole_area = 0}).blob_count, ==, 1);
  g_assert_cmpint(checker.check(mask, {.max_hole_area = 0, .connectivity = 4}).blob_count, ==, 2);

  mask = 0;
  mask(cv::Rect(4, 5, 3, 2)) = 255;
  assert_equal(checker.check(mask, {}).blobs, std::vector<Blob>({{{4, 5, 3, 2}, 6, 5, 5.5}}));
}

// Non-binary images in every format: only pixels whose class changes may be modified.
void test_formats_and_thresholds(Backend backend) {
  Runner<HoleFill> runner(backend);
  for (int i = 0; i < scale_case_count(110); ++i) {
    const HostFrame in = make_random_frame(make_random_scene(random_size(280)));
    const Frame& frame = in.view();
    const bool alpha = frame.format.has_alpha && g_test_rand_bit();
    const HoleFillParams params{.channel = alpha ? MaskChannel::kAlpha : MaskChannel::kLuma,
                                .threshold = i % 10 == 0 ? 255 * (i / 10 % 2) : random_int(60, 200),
                                .invert = g_test_rand_bit(),
                                .max_hole_area = random_int(0, 60),
                                .max_speck_area = random_int(0, 60)};
    const int black = is_yuv(frame.format.layout) ? frame.colorimetry.matrix.black() : 0;
    const int white = black == 0 ? 255 : 235;
    cv::Mat1b values = alpha ? in.get_component(3) : in.to_luma();
    for (uint8_t& value : values) {
      value = saturate_byte(cvFloor((value - black) * 255.0 / (white - black) + 0.5));
    }
    const cv::Mat1b before = params.invert ? values < params.threshold : values >= params.threshold;
    cv::Mat1b after = before.clone();
    const HoleFillResult result = apply_reference(after, params);

    const HostFrame out = runner.transform(in, frame.size, params, true);
    assert_equal(runner->get_result(), result);
    for (int c = 0; c < (frame.format.layout == Layout::kPacked4 ? 4 : frame.component_count());
         ++c) {
      cv::Mat1i expected = in.copy_samples(c);
      const int scale = get_depth_scale(frame.format);
      if (alpha ? c == 3 : c < (is_rgb(frame.format.layout) ? 3 : 1)) {
        expected.setTo(scale * (params.invert ? black : white), after > before);
        expected.setTo(scale * (params.invert ? white : black), after < before);
      }
      g_assert_cmpint(max_difference(out.copy_samples(c), expected), ==, 0);
    }
  }
}

cv::Mat1b compute_opencv_hue_mask(const cv::Mat3b& rgb, const HoleFillParams& params) {
  cv::Mat3b hsv;
  cv::cvtColor(rgb, hsv, cv::COLOR_RGB2HSV);
  cv::Mat1b mask(rgb.size());
  for (int i = 0; i < rgb.size().area(); ++i) {
    const auto [min_channel, max_channel] = std::minmax({rgb(i)[0], rgb(i)[1], rgb(i)[2]});
    const bool is_near =
        std::abs(std::remainder(2 * hsv(i)[0] - params.hue, 360)) <= params.hue_tolerance;
    mask(i) =
        (is_near && max_channel - min_channel >= params.min_chroma) != params.invert ? 255 : 0;
  }
  return mask;
}

void test_hue_masks_and_mask_outputs(Backend backend) {
  Runner<HoleFill> runner(backend);
  for (int i = 0; i < scale_case_count(110); ++i) {
    const Size size = random_size(280);
    const HostFrame in =
        make_random_frame(i % 2 == 0 ? make_random_scene(size) : make_noise_image(size, i));
    HoleFillParams params{.channel = MaskChannel::kHue,
                          .invert = g_test_rand_bit(),
                          .max_hole_area = random_int(0, 1) * random_int(0, 60),
                          .max_speck_area = random_int(0, 1) * random_int(0, 60),
                          .hue = i % 3 == 0 ? 360.0 * (i % 2) : random_int(0, 720) / 2.0,
                          .hue_tolerance = i % 20 == 0 ? 180 : random_int(0, 120) / 2.0,
                          .min_chroma = random_int(0, 80),
                          .output = MaskOutput::kMask};
    cv::Mat1b expected = compute_opencv_hue_mask(in.to_rgb(), params);
    const HoleFillResult result = apply_reference(expected, params);
    const HostFrame out = runner.transform(in, size, params, true);
    assert_equal(runner->get_result(), result);
    g_assert_cmpint(
        max_difference(out, HostFrame(in.view().format, expected, 0, in.view().colorimetry)), ==,
        0);

    params.output = MaskOutput::kInput;
    runner.apply(in, Frame{}, params, true);
    assert_equal(runner->get_result(), result);

    if (!in.view().format.has_alpha) continue;
    params.output = MaskOutput::kAlpha;
    const HostFrame masked = runner.transform(in, size, params, false);
    g_assert_cmpint(max_difference(masked.to_rgb(), in.to_rgb()), ==, 0);
    g_assert_cmpint(max_difference(masked.get_component(3), in.get_component(3) & expected), ==, 0);
  }
}

const Suite suite([] {
  add_algorithm_tests("/holefill/known-answers", test_known_answers);
  add_algorithm_tests("/holefill/hue-masks-and-mask-outputs", test_hue_masks_and_mask_outputs);
  add_algorithm_tests("/holefill/noise-masks", test_noise_masks);
  add_algorithm_tests("/holefill/sizes-around-tile-edges", test_sizes_around_tile_edges);
  add_algorithm_tests("/holefill/structured-masks", test_structured_masks);
  add_algorithm_tests("/holefill/single-rows-and-columns", test_single_rows_and_columns);
  add_algorithm_tests("/holefill/whole-frames-1080p", test_whole_frames_1080p);
  add_algorithm_tests("/holefill/real-masks", test_real_masks);
  add_algorithm_tests("/holefill/formats-and-thresholds", test_formats_and_thresholds);
});

}  // namespace
}  // namespace cudavision::test::holefill_suite
