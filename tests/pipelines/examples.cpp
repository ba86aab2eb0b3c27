#include <opencv2/imgproc.hpp>

#include "common/text.hpp"
#include "tests/support/scenes.hpp"
#include "tests/support/workspace.hpp"

namespace cudavision::test::examples_suite {
namespace {

constexpr const char* kNameWithQuotes = R"("$name_with_quotes")";
const cv::Size kSize(320, 240);

cv::Mat3b make_solid_image(const cv::Vec3b& color) { return {kSize, color}; }

bool is_near(const cv::Vec3b& color, const cv::Vec3i& expected) {
  return cv::norm(cv::Vec3i(color) - expected) < 40;
}

void test_cuts_and_hues() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  workspace.write_video(kNameWithQuotes, 45, [](int i) {
    return make_solid_image(i < 30 ? cv::Vec3b(230, 40, 20) : cv::Vec3b(20, 230, 40));
  });
  assert_single_match({workspace.run(R"(scene-cuts.sh "$name_with_quotes" | cut -d" " -f1)")},
                      "1.000\n");
  assert_single_match({workspace.run(R"(dominant-hue.sh "$name_with_quotes" | sed -n '1p;$p')")},
                      "0.000 5\n1.466 125\n");
}

// A disc moves down the right side of the frame from 1 s to 2 s.
void write_moving_disc(const Workspace& workspace) {
  const cv::Mat3b scene = apply_gain_and_noise(make_scene(1, kSize), 0.25, 0);
  workspace.write_video(kNameWithQuotes, 105, [&](int i) {
    cv::Mat3b frame = scene.clone();
    if (i >= 30 && i < 60)
      cv::circle(frame, {270, 140 + 2 * (i - 30)}, 12, {250, 130, 0}, cv::FILLED);
    return frame;
  });
}

void test_motion_counting_and_color() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  write_moving_disc(workspace);
  assert_single_match({workspace.run(R"(motion-alarm.sh "$name_with_quotes")")},
                      "1.000 columns=3, rows=2, active=< 5 >\n3.000 *active=<  >\n");
  assert_single_match({workspace.run(R"(count-traffic.sh "$name_with_quotes")")},
                      "1.3?? forward=< 1 >, backward=< 0 >\n");
  assert_single_match({workspace.run(R"(follow-color.sh "$name_with_quotes" 30 | sed -n '1p;$p')")},
                      "1.000 2?? 1??\n1.966 2?? 19?\n");
}

void test_covered_lenses() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  const cv::Mat3b scene = make_scene(2, {640, 360});
  cv::Mat3b blurred;
  cv::GaussianBlur(scene, blurred, {}, 8);
  const auto make_cover = [&](const cv::Vec3b& color) { return cv::Mat3b(scene.size(), color); };
  const auto run_with_middle_frames = [&](const cv::Mat3b& middle) {
    workspace.write_video(
        kNameWithQuotes, 20,
        [&](int i) { return apply_gain_and_noise(i >= 5 && i < 10 ? middle : scene, 1, 3); },
        "5/1");
    return workspace.run(R"(covered-lens.sh "$name_with_quotes")");
  };
  for (const cv::Mat3b& covered :
       {make_cover({0, 0, 0}), make_cover({255, 255, 255}), make_cover({200, 60, 40}), blurred})
    assert_single_match({run_with_middle_frames(covered)},
                        "1.000 *active=< 0 >\n2.600 *active=<  >\n");
  assert_single_match({run_with_middle_frames(apply_gain_and_noise(scene, 0.2, 0))}, "");
}

void test_freeze_raises_one_alarm() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  const cv::Mat3b street = make_scene(3, {960, 240});
  const auto pan = [&](double seconds) {
    return street.colRange(cvRound(20 * seconds), cvRound(20 * seconds) + 320);
  };
  const auto check = [&](const char* pattern) {
    const std::string alarms = workspace.run(R"(frozen-picture.sh "$name_with_quotes")");
    g_test_message("%s", alarms.c_str());
    g_assert_cmpint(std::ranges::count(alarms, '\n'), ==, 2);
    assert_single_match({alarms}, pattern);
  };
  for (const auto& [text, rate] : {std::pair{"25/1", 25.0}, {"1/2", 0.5}}) {
    const auto frame = [&](int i) {
      return pan(i / rate < 12 ? std::min(i / rate, 4.0) : i / rate);
    };
    workspace.write_video(
        kNameWithQuotes, cvRound(18 * rate), frame, text,
        "x264enc pass=qual quantizer=24 key-int-max=60 speed-preset=veryfast ! mp4mux");
    check("*active=< 0 >\n1?.000 *active=<  >\n");
  }
  // A live camera's still scene differs only by noise.
  workspace.write_video(
      kNameWithQuotes, 40, [&](int) { return apply_gain_and_noise(pan(0), 1, 1.5); }, "5/1");
  assert_equal(workspace.run(R"(frozen-picture.sh "$name_with_quotes")"), "");
  // No frames arrive from 2 s to 6 s.
  workspace.run(
      R"(gst-launch-1.0 concat name=c adjust-base=false ! video/x-raw,format=I420 ! x264enc ! mp4mux ! filesink location=gap.mp4 )"
      R"(videotestsrc horizontal-speed=1 num-buffers=60 ! c. )"
      R"(videotestsrc pattern=circular horizontal-speed=1 num-buffers=120 timestamp-offset=6000000000 ! c.; mv gap.mp4 "$name_with_quotes")");
  check("*active=< 0 >\n*active=<  >\n");
}

void test_count_parts() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  cv::Mat3b tray = make_solid_image({220, 220, 220});
  for (int i = 0; i < 5; ++i) {
    cv::circle(tray, {40 + 60 * i, 80}, 18, cv::Scalar::all(30), 8);
    cv::circle(tray, {40 + 60 * i, 180}, 2, cv::Scalar::all(30), cv::FILLED);
  }
  workspace.write_video(kNameWithQuotes, 1, [&](int) { return tray; });
  assert_single_match({workspace.run(R"(count-parts.sh "$name_with_quotes")")},
                      "0.000 holes-filled=5, specks-removed=5, blob-count=5*");
}

void test_green_screen() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  workspace.write_video("sky.mp4", 1, [](int) { return cv::Mat3b(90, 100, {0, 0, 220}); });
  for (const cv::Vec3b& green :
       {cv::Vec3b(0, 255, 0), cv::Vec3b(0, 177, 64), cv::Vec3b(70, 150, 60)}) {
    cv::Mat3b studio = make_solid_image(green);
    studio(cv::Rect(100, 60, 120, 120)) = cv::Vec3b(200, 60, 60);
    studio(cv::Rect(160, 120, 4, 4)) = green;
    studio(cv::Rect(100, 190, 120, 20)) =
        cv::Vec3b((cv::Vec3i(green) + 2 * cv::Vec3i(150, 150, 150)) / 3);
    studio(cv::Rect(26, 26, 8, 8)) = cv::Vec3b(200, 60, 60);
    workspace.write_video(kNameWithQuotes, 3, [&](int) { return studio; });
    workspace.run(
        R"(rm -f "$name_with_quotes.mp4"; green-screen.sh "$name_with_quotes" sky.mp4 "$name_with_quotes.mp4")");
    const cv::Mat3b out = workspace.read_first_frame(R"("$name_with_quotes.mp4")");
    g_assert_true(is_near(out(30, 30), {0, 0, 220}));
    g_assert_true(is_near(out(235, 315), {0, 0, 220}));
    g_assert_true(is_near(out(80, 120), {200, 60, 60}));
    g_assert_cmpint(out(122, 162)[2], <, 100);
    // The translucent gray strip shows the background and no green.
    g_assert_cmpint(out(200, 160)[1], <=, out(200, 160)[0] + 20);
    g_assert_cmpint(out(200, 160)[1], >, 8);
    g_assert_cmpint(out(200, 160)[2], >, out(200, 160)[1] + 20);
  }
}

void test_corner_pin_of_anamorphic_video_on_an_image() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  workspace.run(
      "gst-launch-1.0 videotestsrc pattern=red num-buffers=5 ! "
      "video/x-raw,format=I420,width=360,height=288,pixel-aspect-ratio=64/45 ! "
      "x264enc ! mp4mux ! filesink location=wide.mp4 videotestsrc pattern=blue num-buffers=1 ! "
      "pngenc ! filesink location=still.png; "
      "corner-pin.sh wide.mp4 still.png '640,0 1279,0 1279,359 640,359' pinned.mp4; cudavision "
      "pinned.mp4 identity -o pinned.png");
  const cv::Mat3b out = workspace.read_first_frame("pinned.png");
  assert_equal(out.size(), cv::Size(1280, 720));
  g_assert_true(is_near(out(350, 650), {255, 0, 0}));
  g_assert_true(is_near(out(370, 650), {0, 0, 255}));
  g_assert_true(is_near(out(350, 630), {0, 0, 255}));
  workspace.run("! corner-pin.sh wide.mp4 still.png 1,2,3 bad.mp4 && [[ ! -e bad.mp4 ]]");
}

void test_arrays() {
  const Workspace workspace;
  if (!workspace.has_gst_python() ||
      workspace.run_unchecked("python3 -c 'import numpy'").status != 0)
    return g_test_skip("no gst-python or NumPy");
  assert_single_match({workspace.run("arrays.py")}, "(50, 101, 3): deviation 3.2 became 0.?\n");
}

void test_warps() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  constexpr const char* kQuad = "'[[120, 60], [200, 60], [300, 220], [20, 220]]'";
  cv::Mat3b view = make_solid_image({0, 0, 220});
  cv::fillConvexPoly(view, std::vector<cv::Point>{{120, 60}, {200, 60}, {300, 220}, {20, 220}},
                     cv::Scalar(220, 0, 0));
  workspace.write_video(kNameWithQuotes, 3, [&](int) { return view; });
  workspace.run(format_text(
      R"(road-from-above.sh "$name_with_quotes" "$name_with_quotes.mp4" {0}; whiteboard.sh "$name_with_quotes" {0} "$name_with_quotes.png"; corner-pin.sh "$name_with_quotes.mp4" "$name_with_quotes" '5%,5% 20%,8% 20%,30% 5%,35%' pinned.mp4)",
      kQuad));
  for (const char* name : {R"("$name_with_quotes.mp4")", R"("$name_with_quotes.png")"}) {
    const cv::Mat3b out = workspace.read_first_frame(name);
    for (const int x : {out.cols / 10, out.cols * 9 / 10}) {
      g_assert_true(is_near(out(out.rows / 10, x), {220, 0, 0}));
    }
  }
  const cv::Mat3b pinned = workspace.read_first_frame("pinned.mp4");
  g_assert_true(is_near(pinned(140, 160), {220, 0, 0}));
  g_assert_true(is_near(pinned(100, 640), {0, 0, 220}));
  assert_single_match(
      {workspace.run_unchecked(R"(road-from-above.sh "$name_with_quotes" "$name_with_quotes.mp4")")
           .err},
      "*exists already*");
}

void test_camera() {
  assert_single_match({Workspace().run("camera.sh test:30")}, "0.* columns=4, rows=3, active=< ?*");
}

void test_embed() {
  assert_single_match({Workspace().run("embed")},
                      "blob of 400 pixels at x = 9.5\n*blob of 400 pixels at x = 49.5\n");
}

void test_json_lines() {
  const Workspace workspace;
  if (!workspace.has_gst_python()) return g_test_skip("no gst-python");
  const std::string lines = workspace.run(
      "messages.py videotestsrc num-buffers=1 pattern=white ! "
      "video/x-raw,format=GRAY8,width=4,height=2 ! "
      "cudatilestats name=tiles columns=2 packed=true ! cudaholefill ! fakesink");
  assert_single_match({lines}, R"({"element": "tiles", "timestamp": 0,*"min": [2??, 2??],*})"
                               "\n"
                               R"({*"blobs": [{"x": 0, "y": 0, "width": 4,*}]})"
                               "\n");
  const ProcessResult failure =
      workspace.run_unchecked("messages.py videotestsrc ! cudawarp matrix=1 ! fakesink");
  g_assert_cmpint(failure.status, ==, 1);
  assert_single_match({failure.err}, "cudawarp0: matrix: *");
}

const Suite suite([] {
  add_test("/examples/cuts-and-hues", test_cuts_and_hues);
  add_test("/examples/motion-counting-and-color", test_motion_counting_and_color);
  add_test("/examples/covered-lenses", test_covered_lenses);
  add_test("/examples/freeze-raises-one-alarm", test_freeze_raises_one_alarm);
  add_test("/examples/corner-pin-of-anamorphic-video-on-an-image",
           test_corner_pin_of_anamorphic_video_on_an_image);
  add_test("/examples/arrays", test_arrays);
  add_test("/examples/count-parts", test_count_parts);
  add_test("/examples/green-screen", test_green_screen);
  add_test("/examples/warps", test_warps);
  add_test("/examples/camera", test_camera);
  add_test("/examples/embed", test_embed);
  add_test("/examples/json-lines", test_json_lines);
});

}  // namespace
}  // namespace cudavision::test::examples_suite
