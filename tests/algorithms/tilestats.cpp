#include <opencv2/imgproc.hpp>

#include "tests/algorithms/runner.hpp"

namespace cudavision::test::tilestats_suite {
namespace {

std::vector<int> compute_edges(int length, int size, int count) {
  std::vector<int> all;
  for (int i = 0; count > 0 ? i < count : i * size < length; ++i) {
    all.push_back(count > 0 ? i * length / count : i * size);
  }
  all.push_back(length);
  return all;
}

void check_tiles(std::span<const TileTotals> tiles, const cv::Mat1b& values,
                 const TileParams& params) {
  const std::vector<int> xs = compute_edges(values.cols, params.tile_width, params.columns);
  const std::vector<int> ys = compute_edges(values.rows, params.tile_height, params.rows);
  g_assert_cmpuint(tiles.size(), ==, (xs.size() - 1) * (ys.size() - 1));
  for (size_t i = 0; i < tiles.size(); ++i) {
    const size_t column = i % (xs.size() - 1);
    const size_t row = i / (xs.size() - 1);
    const cv::Mat1b tile =
        values(cv::Range(ys[row], ys[row + 1]), cv::Range(xs[column], xs[column + 1]));
    double min = 0;
    double max = 0;
    cv::minMaxLoc(tile, &min, &max);
    g_assert_cmpfloat(tiles[i].sum(), ==, cv::sum(tile)[0]);
    g_assert_cmpfloat(tiles[i].min(), ==, min);
    g_assert_cmpfloat(tiles[i].max(), ==, max);
  }
}

void check_luma(Runner<TileStats>& runner, const HostFrame& frame, const TileParams& params) {
  runner.apply(frame, params);
  check_tiles(runner->get_result(), frame.to_luma(), params);
}

TileParams random_grid(Size size) {
  const auto side = [] { return random_int(3, g_test_rand_bit() ? 50 : 700); };
  const auto count = [](int length) {
    return g_test_rand_bit() ? 0 : random_int(1, std::min(length, g_test_rand_bit() ? 4 : 90));
  };
  return {side(), side(), count(size.width), count(size.height)};
}

void test_random_grids(Backend backend) {
  Runner<TileStats> runner(backend);
  for (int i = 0; i < scale_case_count(120); ++i) {
    const Size size = random_size(800);
    check_luma(runner, make_random_frame(make_random_scene(size)), random_grid(size));
  }
}

void test_random_differences(Backend backend) {
  for (int i = 0; i < scale_case_count(30); ++i) {
    Runner<TileStats> runner(backend);
    const Size size = random_size(700);
    const Format format = random_format();
    cv::Mat1b previous(size.height, size.width, uint8_t{0});
    for (int frame_index = 0; frame_index < 3; ++frame_index) {
      const HostFrame frame(format, make_random_scene(size), random_int(0, 9));
      TileParams params = random_grid(size);
      params.source = TileSource::kDifference;
      runner.apply(frame, params);
      cv::absdiff(frame.to_luma(), previous, previous);
      check_tiles(runner->get_result(), previous, params);
      previous = frame.to_luma();
    }
  }
}

cv::Mat1b compute_opencv_detail(const cv::Mat1b& luma) {
  cv::Mat1s best = cv::Mat1s::zeros(luma.size());
  const cv::Mat1f second_difference({-1, 2, -1});
  for (const cv::Mat& kernel : {cv::Mat(second_difference), cv::Mat(second_difference.t())}) {
    cv::Mat1s derivative;
    cv::filter2D(luma, derivative, CV_16S, kernel, {-1, -1}, 0, cv::BORDER_REPLICATE);
    const cv::Mat1b edge_window = cv::Mat1b::ones(kernel.cols, kernel.rows);
    cv::Mat1s low;
    cv::Mat1s high;
    cv::erode(derivative, low, edge_window);
    cv::dilate(derivative, high, edge_window);
    best = cv::max(best, cv::Mat(cv::max(low, cv::Mat(-high)) - (high - low) - 4));
  }
  return best;
}

void test_random_detail(Backend backend) {
  Runner<TileStats> runner(backend);
  for (int i = 0; i < scale_case_count(60); ++i) {
    const Size size = random_size(i % 2 == 0 ? 500 : 12);
    const HostFrame frame = make_random_frame(make_random_scene(size));
    TileParams params = random_grid(size);
    params.source = TileSource::kDetail;
    runner.apply(frame, params);
    check_tiles(runner->get_result(), compute_opencv_detail(frame.to_luma()), params);
  }
}

void test_tiny_tiles(Backend backend) {
  Runner<TileStats> runner(backend);
  check_luma(runner, {kRGB, make_noise_image({512, 512}, 1)}, {1, 1});
  const HostFrame frame(kYUY2, make_noise_image({531, 97}, 2));
  for (int side = 1; side <= 12; ++side) check_luma(runner, frame, {side, 13 - side});
  check_luma(runner, frame, {1, 1000});
  check_luma(runner, frame, {1000, 1});
}

void test_tall_frame(Backend backend) {
  Runner<TileStats> runner(backend);
  check_luma(runner, {kNV12, make_noise_image({1000, 8000}, 3)}, {});
}

void test_one_tile_8k(Backend backend) {
  Runner<TileStats> runner(backend);
  cv::Mat1b image(4320, 7680, 255);
  image(4319, 7679) = 3;
  check_luma(runner, {kGRAY8, image}, {.columns = 1, .rows = 1});
}

void test_ignores_padding(Backend backend) {
  Runner<TileStats> runner(backend);
  runner.apply({kGRAY8, cv::Mat1b::zeros(23, 37), 11}, TileParams{.columns = 5, .rows = 3});
  g_assert_cmpuint(runner->get_result().size(), ==, 15);
  for (const TileTotals& tile : runner->get_result()) g_assert_cmpuint(tile.max(), ==, 0);
}

const Suite suite([] {
  add_algorithm_tests("/tilestats/random-grids", test_random_grids);
  add_algorithm_tests("/tilestats/random-differences", test_random_differences);
  add_algorithm_tests("/tilestats/random-detail", test_random_detail);
  add_algorithm_tests("/tilestats/tiny-tiles", test_tiny_tiles);
  add_algorithm_tests("/tilestats/tall-frame", test_tall_frame);
  add_algorithm_tests("/tilestats/one-tile-8k", test_one_tile_8k);
  add_algorithm_tests("/tilestats/ignores-padding", test_ignores_padding);
});

}  // namespace
}  // namespace cudavision::test::tilestats_suite
