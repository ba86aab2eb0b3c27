#include <opencv2/imgcodecs.hpp>

#include "tests/support/workspace.hpp"

// Video files as cameras, phones and ffmpeg write them.
namespace cudavision::test::videos_suite {
namespace {

constexpr const char* kEncodeTestPattern =
    "ffmpeg -v error -y -f lavfi -i testsrc2=160x90:25:2 -pix_fmt yuv420p";

double compare_images(const Workspace& workspace, const char* first, const char* second) {
  return cv::norm(cv::imread(workspace / first), cv::imread(workspace / second), cv::NORM_INF);
}

void test_full_range_and_16_bit_gray_are_kept() {
  const Workspace workspace;
  cv::Mat1b steps(32, 256);
  for (int x = 0; x < steps.cols; ++x) steps.col(x) = x / 16 * 17;
  cv::imwrite(workspace / "steps.png", steps);
  for (const char* encoding : {"-pix_fmt yuvj420p -qp 0", "-pix_fmt gray16le -c:v ffv1"}) {
    workspace.run(
        format_text("ffmpeg -v error -y -i steps.png {} in.mkv; rm -f out.*; cudavision in.mkv "
                    "cudawarp -o out.png; cudavision in.mkv cudawarp -o out.mp4; ffmpeg -v error "
                    "-i out.mp4 -frames 1 out.bmp",
                    encoding));
    g_assert_cmpfloat(compare_images(workspace, "out.png", "steps.png"), <=, 1);
    g_assert_cmpfloat(compare_images(workspace, "out.bmp", "steps.png"), <=, 5);
    assert_single_match({workspace.run("cudavision in.mkv cudaholefill threshold=240")},
                        "*width=16, height=32,*");
  }
  assert_equal(cv::imread(workspace / "out.png", cv::IMREAD_UNCHANGED).type(), CV_16UC1);
}

void test_matroska_orientation_is_applied() {
  const Workspace workspace;
  workspace.run(format_text("{} -frames 2 plain.mp4", kEncodeTestPattern));
  for (const char* options :
       {"-display_rotation 90", "-display_rotation -90", "-display_rotation 180", "-display_hflip",
        "-display_rotation 90 -display_hflip"}) {
    workspace.run(format_text(
        "rm -f in.*; ffmpeg -v error {} -i plain.mp4 -c copy in.mkv; cat in.mkv | cudavision - "
        "identity -o in.png; "
        "ffmpeg -v error -i in.mkv -frames 1 -qp 0 in.ts; cudavision in.ts identity -o in.tif",
        options));
    // Chroma siting differs after a rotation.
    g_assert_cmpfloat(cv::PSNR(cv::imread(workspace / "in.png"), cv::imread(workspace / "in.tif")),
                      >, 24);
  }
}

void test_lens_is_removed_before_the_rotation() {
  const Workspace workspace;
  workspace.run(format_text(
      "{} -frames 2 plain.mp4; ffmpeg -v error -display_rotation 90 -i plain.mp4 -c copy "
      "turned.mp4; "
      "lens='cudawarp camera-matrix=145,0,80,0,145,45,0,0,1 distortion=-0.27,0.14,0,0'; "
      "cudavision plain.mp4 $lens video-direction=90l -o a.png; cudavision turned.mp4 $lens -o "
      "b.png; cudavision turned.mp4 $lens -o b.mp4; cudavision b.mp4 identity -o c.png",
      kEncodeTestPattern));
  g_assert_cmpfloat(compare_images(workspace, "a.png", "b.png"), ==, 0);
  assert_equal(cv::imread(workspace / "c.png").size(), cv::Size(90, 160));
}

// The edit list ends among reordered frames.
void test_trimmed_video_has_its_last_frames() {
  const Workspace workspace;
  workspace.run(format_text("{} -x264-params bframes=4:b-adapt=0 whole.mov", kEncodeTestPattern));
  for (const int frame_count : {21, 23, 25}) {
    assert_equal(
        workspace.run(format_text(
            R"(python3 -c 'd = open("whole.mov", "rb").read(); i = d.find(b"elst") + 12; open("in.mov", "wb").write(d[:i] + ({}).to_bytes(4) + d[i + 4:])'; cudavision in.mov cudahsvhist 2>&1)",
            40 * frame_count)),
        workspace.run(format_text("cudavision whole.mov cudahsvhist | sed -n 1,{}p", frame_count)));
  }
}

void test_joined_streams_are_whole_or_reported() {
  const Workspace workspace;
  const ProcessResult process = workspace.run_unchecked(format_text(
      "{} part.ts; cat part.ts part.ts > in.ts; cudavision in.ts cudahsvhist", kEncodeTestPattern));
  g_assert_cmpint(process.status, ==, std::ranges::count(process.out, '\n') == 100 ? 0 : 3);
}

void test_missing_parts_are_named() {
  const Workspace workspace;
  assert_single_match(
      {workspace
           .run_unchecked(
               "(echo DHAV; head -c 9999 /dev/zero) > in.dav; cudavision in.dav cudahsvhist")
           .err},
      "*no demuxer for Dahua*");
  assert_single_match(
      {workspace
           .run_unchecked(format_text("{} -frames 1 -c:v libaom-av1 -cpu-used 8 in.webm; "
                                      "GST_PLUGIN_FEATURE_RANK=av1dec:0,dav1ddec:0,nvav1dec:0 "
                                      "cudavision in.webm cudahsvhist",
                                      kEncodeTestPattern))
           .err},
      "*GStreamer has no AV1 decoder\n");
}

const Suite suite([] {
  const auto add_video_test = [](const std::string& name, void (*body)()) {
    add_test("/videos/" + name, [body] {
      if (has_element("x264enc")) body();
    });
  };
  add_video_test("full-range-and-16-bit-gray-are-kept", test_full_range_and_16_bit_gray_are_kept);
  add_video_test("matroska-orientation-is-applied", test_matroska_orientation_is_applied);
  add_video_test("lens-is-removed-before-the-rotation", test_lens_is_removed_before_the_rotation);
  add_video_test("trimmed-video-has-its-last-frames", test_trimmed_video_has_its_last_frames);
  add_video_test("joined-streams-are-whole-or-reported", test_joined_streams_are_whole_or_reported);
  add_video_test("missing-parts-are-named", test_missing_parts_are_named);
});

}  // namespace
}  // namespace cudavision::test::videos_suite
