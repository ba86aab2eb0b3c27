#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "common/draw/overlays.hpp"
#include "tests/algorithms/runner.hpp"

namespace cudavision::test::draw_suite {
namespace {

void test_fills_match_a_float_blend(Backend backend) {
  Runner<OverlayRenderer> runner(backend);
  for (int i = 0; i < scale_case_count(60); ++i) {
    const Size size = i % 20 == 0 ? Size{5000, 5} : random_size(200);
    const HostFrame before = make_random_frame(make_noise_image(size, i + 1));
    const Frame& frame = before.view();
    const cv::Rect area(cv::Point(random_int(0, size.width), random_int(0, size.height)),
                        cv::Point(random_int(0, size.width), random_int(0, size.height)));
    const Rgb color = unpack_color(g_test_rand_int());
    const int opacity = random_int(0, 255);
    DrawList draw_list(frame);
    draw_list.fill({area.x, area.y, area.width, area.height}, draw_list.make_color(color, opacity));
    const HostFrame canvas = runner.transform(before, size, draw_list);

    if (frame.format.layout == Layout::kPacked4 && !frame.format.has_alpha) {
      g_assert_cmpint(max_difference(canvas.get_component(3), before.get_component(3)), ==, 0);
    }
    for (int c = 0; c < (frame.format.has_alpha ? 4 : frame.component_count()); ++c) {
      const Component layout = frame.get_component(c % 3);
      const int value =
          c == 3 ? 255 : frame.to_component_values(color)[c] * get_depth_scale(frame.format);
      cv::Mat1i expected = before.copy_samples(c);
      for (int index = 0; index < expected.rows * expected.cols; ++index) {
        if (!area.contains(cv::Point(index % expected.cols << layout.shift_x,
                                     index / expected.cols << layout.shift_y))) {
          continue;
        }
        expected(index) = cvRound(expected(index) + (value - expected(index)) * opacity / 255.0);
      }
      g_assert_cmpint(max_difference(canvas.copy_samples(c), expected), ==, 0);
    }
  }
}

void test_outline_stays_inside_its_box(Backend backend) {
  Runner<OverlayRenderer> runner(backend);
  cv::Mat1b expected = cv::Mat1b::zeros(20, 20);
  const HostFrame canvas(kGRAY8, expected);
  DrawList draw_list(canvas.view());
  assert_equal(draw_list.draw_outline({3, 4, 10, 8}, draw_list.make_color({255, 255, 255})),
               Rect({5, 6, 6, 4}));
  draw_list.draw_outline({19, 19, 1, 1}, draw_list.make_color({255, 255, 255}));
  const HostFrame drawn = runner.transform(canvas, {20, 20}, draw_list);
  expected(cv::Rect(3, 4, 10, 8)) = 255;
  expected(cv::Rect(5, 6, 6, 4)) = 0;
  expected(19, 19) = 255;
  g_assert_cmpint(max_difference(drawn.to_luma(), expected), ==, 0);
}

// Adjacent rectangles share words and, in subsampled formats, chroma samples.
void test_adjacent_rects_equal_their_union(Backend backend) {
  Runner<OverlayRenderer> runner(backend);
  for (const Format& format : kFormats) {
    const Size size = random_size(200);
    const HostFrame before(format, make_noise_image(size, 1));
    DrawList whole(before.view());
    DrawList parts(before.view());
    const BlendColor color = whole.make_color({200, 30, 90}, 100);
    whole.fill({0, 0, size.width, size.height}, color);
    for (int y = 0; y < size.height; y += 3) {
      for (int x = 0; x < size.width; ++x) parts.fill({x, y, 1, min(3, size.height - y)}, color);
    }
    g_assert_cmpint(max_difference(runner.transform(before, size, parts),
                                   runner.transform(before, size, whole)),
                    ==, 0);
  }
}

cv::Mat3b draw_on_black(Size size, const std::function<void(DrawList&)>& compose) {
  const HostFrame canvas(kRGB, cv::Mat3b::zeros(size.height, size.width));
  DrawList draw_list(canvas.view());
  compose(draw_list);
  cpu::make<OverlayRenderer>()->run(canvas.view(), canvas.view(), draw_list);
  return canvas.to_rgb();
}

void test_histogram_draws_each_bin_in_its_color() {
  constexpr int kHues = 12;
  constexpr int kSaturations = 4;
  // The plot's interior on a frame of 310 rows.
  const cv::Rect plot(9, 181, 120, 120);
  for (int bin = 0; bin < kHues * kSaturations; ++bin) {
    std::vector<uint32_t> counts(kHues * kSaturations);
    counts[bin] = 1000;
    const cv::Mat3b image = draw_on_black({400, 310}, [&](DrawList& draw_list) {
      draw_histogram(draw_list, {counts, std::vector<uint32_t>(kHues)});
    });
    const int hue = bin / kSaturations;
    const int saturation = bin % kSaturations;
    cv::Mat3f color(1, 1,
                    cv::Vec3d((hue + 0.5) * 360 / kHues, (saturation + 0.5) / kSaturations, 255));
    cv::cvtColor(color, color, cv::COLOR_HSV2RGB);
    cv::Mat1b matching;
    cv::inRange(image(plot), color(0) - cv::Vec3f::all(1.5), color(0) + cv::Vec3f::all(1.5),
                matching);
    assert_equal(cv::boundingRect(matching), cv::Rect(10 * hue, 90 - 30 * saturation, 10, 30));
    g_assert_cmpint(cv::countNonZero(matching), ==, 300);
  }
}

void test_tiles_are_tinted_and_active_ones_outlined() {
  const Size size{80, 40};
  const std::vector<TileTotals> totals{{0, 0, 0}, {1600UL * 255, 255, 255}};
  const cv::Mat3b image = draw_on_black(size, [&](DrawList& draw_list) {
    draw_tiles(draw_list, {TileGrid({}, size), totals}, TileSource::kLuma, std::vector{1U});
  });
  cv::Mat3b expected(40, 80, cv::Vec3b::all(255));
  expected(cv::Rect(0, 0, 40, 40)) = cv::Vec3b(0, 0, 96);
  expected(cv::Rect(42, 2, 36, 36)) = cv::Vec3b(96, 0, 0);
  g_assert_cmpint(max_difference(image, expected), ==, 0);
}

const Suite suite([] {
  add_test("/draw/histogram-draws-each-bin-in-its-color",
           test_histogram_draws_each_bin_in_its_color);
  add_test("/draw/tiles-are-tinted-and-active-ones-outlined",
           test_tiles_are_tinted_and_active_ones_outlined);
  add_algorithm_tests("/draw/fills-match-a-float-blend", test_fills_match_a_float_blend);
  add_algorithm_tests("/draw/adjacent-rects-equal-their-union",
                      test_adjacent_rects_equal_their_union);
  add_algorithm_tests("/draw/outline-stays-inside-its-box", test_outline_stays_inside_its_box);
});

}  // namespace
}  // namespace cudavision::test::draw_suite
