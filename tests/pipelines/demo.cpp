#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "common/text.hpp"
#include "tests/support/workspace.hpp"

namespace cudavision::test::demo_suite {
namespace {

void check_warp(const cv::Mat3b& input, const cv::Mat3b& panel) {
  const auto quad = [&](std::vector<cv::Point2f> fractions) {
    for (cv::Point2f& point : fractions)
      point = {point.x * input.cols - 0.5F, point.y * input.rows - 0.5F};
    return fractions;
  };
  cv::Mat expected;
  cv::warpPerspective(
      input, expected,
      cv::getPerspectiveTransform(quad({{0.25, 0.63}, {0.75, 0.63}, {1.25, 1}, {-0.25, 1}}),
                                  quad({{0.1, 0}, {0.9, 0}, {0.9, 1}, {0.1, 1}})),
      input.size());
  g_assert_cmpfloat(cv::norm(panel, expected, cv::NORM_L1) / (3.0 * input.total()), <, 3);
}

// The plot covers the bottom left corner, and nothing else.
void check_histogram(const cv::Mat3b& input, const cv::Mat3b& panel) {
  const int side = std::min(input.cols, input.rows) * 2 / 5;
  cv::Mat1b changed;
  cv::transform(input != panel, changed, cv::Matx13f::ones());
  assert_equal(cv::boundingRect(changed),
               cv::Rect(side / 16, input.rows - side / 16 - side, side, side));
}

int count_bright_tiles(const cv::Mat1b& gray) {
  int count = 0;
  for (int y = 0; y < gray.rows; y += 40) {
    for (int x = 0; x < gray.cols; x += 40) {
      count += cv::mean(gray(cv::Rect(x, y, 40, 40) & cv::Rect({}, gray.size())))[0] > 190 ? 1 : 0;
    }
  }
  return count;
}

// Compares each panel and the printed figures with OpenCV's results for the first panel.
void check_outputs(const Workspace& workspace, const std::string& printed, cv::Size image_size) {
  const cv::Mat3b sheet = workspace.read_first_frame("demo.png");
  assert_equal(sheet.size(), workspace.read_first_frame("demo.mp4").size());
  const auto panel = [&](int i) -> cv::Mat3b {
    const cv::Point margin = cv::Point(cv::Size(640, 360) - image_size) / 2;
    return sheet(cv::Rect(cv::Point(8 + i % 3 * 648, 36 + i / 3 * 396) + margin, image_size))
        .clone();
  };
  cv::Mat filtered;
  cv::pyrMeanShiftFiltering(panel(0), filtered, 8, 32, 0);
  g_assert_cmpfloat(cv::norm(panel(1), filtered, cv::NORM_INF), ==, 0);
  check_warp(panel(0), panel(2));
  check_histogram(panel(0), panel(3));

  cv::Mat1b gray;
  cv::cvtColor(panel(0), gray, cv::COLOR_RGB2GRAY);
  assert_single_match({printed},
                      format_text("*cudatilestats  {} of *", count_bright_tiles(gray)).c_str());
  cv::Mat1b repaired;
  cv::inRange(panel(5), cv::Scalar::all(255), cv::Scalar::all(255), repaired);
  const int changed = cv::countNonZero(repaired != (gray >= 170));
  g_assert_cmpint(changed, >, 0);
  g_assert_cmpint(changed, <, image_size.area() / 10);
}

void test_generated_scene() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  const std::string printed = workspace.run("cudavision-demo");
  assert_single_match(
      {printed}, has_gpu() ? "*blobs*back end*cuda*a second*" : "*blobs*back end*cpu*a second*");
  assert_single_match({printed},
                      "*cudamotion     10 moving objects\ncudatrack      2 went right, 3 left\n*");
  check_outputs(workspace, printed, {640, 360});
}

void test_portrait_image() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  workspace.run(
      R"(gst-launch-1.0 videotestsrc num-buffers=1 ! video/x-raw,width=301,height=777 ! pngenc ! filesink location=p; mv p "$name_with_quotes")");
  const std::string printed = workspace.run(R"(cudavision-demo "$name_with_quotes")");
  assert_single_match({printed}, "*frames * 101, at*");
  check_outputs(workspace, printed, {139, 360});
}

void test_invalid_files_print_one_line() {
  const Workspace workspace;
  workspace.run(
      "echo text > text.mp4; touch empty.mp4 demo.mp4; head -c 9000 /dev/zero > zeros.mp4");
  for (const std::string name :
       {"missing.mp4", "text.mp4", "empty.mp4", "zeros.mp4", "demo.mp4", "."}) {
    const ProcessResult process = workspace.run_unchecked("cudavision-demo " + name);
    g_assert_cmpint(process.status, ==, 1);
    g_assert_cmpint(std::ranges::count(process.err, '\n'), ==, 1);
    assert_single_match({process.err}, ("demo: *" + name + "*").c_str());
  }
  g_assert_false(std::filesystem::exists(workspace / "demo.png"));
}

void test_interrupt_leaves_a_playable_video() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  workspace.run(
      "cudavision-demo & until find . -name '.cudavision-*' -size +0 | grep -q .; do sleep 0.05; "
      "done; kill -INT $!; wait $!");
  assert_equal(workspace.read_first_frame("demo.png").size(),
               workspace.read_first_frame("demo.mp4").size());
}

const Suite suite([] {
  add_test("/demo/generated-scene", test_generated_scene);
  add_test("/demo/interrupt-leaves-a-playable-video", test_interrupt_leaves_a_playable_video);
  add_test("/demo/portrait-image", test_portrait_image);
  add_test("/demo/invalid-files-print-one-line", test_invalid_files_print_one_line);
});

}  // namespace
}  // namespace cudavision::test::demo_suite
