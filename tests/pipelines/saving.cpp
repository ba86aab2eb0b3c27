#include "tests/support/scenes.hpp"
#include "tests/support/workspace.hpp"

// cudavision's output files, encoders and decoders.
namespace cudavision::test::saving_suite {
namespace {

constexpr const char* kUseMockEncoder =
    "mkdir -p plugins; ln -sf $G_TEST_BUILDDIR/tests/libgstmockencoder.so plugins; export "
    "GST_PLUGIN_PATH=$GST_PLUGIN_PATH:$PWD/plugins; ";

void write_test_video(const Workspace& workspace, const std::string& caps = "format=I420",
                      const std::string& encoding = "x264enc") {
  workspace.run(
      format_text("gst-launch-1.0 videotestsrc num-buffers=10 ! video/x-raw,{} ! {} ! matroskamux "
                  "! filesink location=in.mkv",
                  caps, encoding));
}

void test_interrupt_never_replaces_a_file() {
  const Workspace workspace;
  workspace.run(
      "gst-launch-1.0 matroskamux name=m ! filesink location=in.mkv videotestsrc pattern=ball "
      "num-buffers=300 ! video/x-raw,format=I420 ! x264enc ! m. audiotestsrc num-buffers=430 ! "
      "avenc_aac ! m.");
  for (const auto& [name, saved_name] :
       {std::pair{"new.mp4", "new.mp4"}, {"old.mp4", "old.partial.mp4"}}) {
    const ProcessResult process = workspace.run_unchecked(format_text(
        "echo good > old.mp4; : > log; cudavision in.mkv identity sleep-time=50000 ! cudahsvhist "
        "--overwrite -o {} > log & until [[ -s log ]]; do sleep 0.05; done; kill $!; wait $!",
        name));
    g_assert_cmpint(process.status, ==, 128 + SIGTERM);
    assert_equal(workspace.run("cat old.mp4"), "good\n");
    const int frame_count = std::stoi(workspace.run("wc -l < log"));
    assert_equal(workspace.count_frames(saved_name), frame_count);
    const double sample_count = std::stod(workspace.run(format_text(
        "gst-launch-1.0 -q playbin uri=file://$PWD/{} video-sink=fakesink audio-sink='audioconvert "
        "! audio/x-raw,format=S8,channels=1 ! fdsink sync=false' | wc -c",
        saved_name)));
    g_assert_cmpfloat_with_epsilon(sample_count / 44100, frame_count / 30.0, 0.35);
  }
}

void test_overwrite_keeps_links_and_modes() {
  const Workspace workspace;
  write_test_video(workspace);
  for (const char* input : {"in.mkv", "--duration 0.33 testbin://video,is-live=true"}) {
    assert_equal(
        workspace.run(format_text("mkdir -p d; echo old > d/a.mp4; chmod 600 d/a.mp4; ln -sf "
                                  "d/a.mp4 link.mp4; cudavision {} identity --overwrite -o "
                                  "link.mp4; readlink link.mp4; stat -c %a d/a.mp4; ls -A d",
                                  input)),
        "d/a.mp4\n600\na.mp4\n");
    assert_equal(workspace.count_frames("d/a.mp4"), 10);
  }
}

void test_level_is_the_lowest_that_fits() {
  const Workspace workspace;
  write_test_video(workspace, "format=I420,width=640,height=360");
  workspace.run("cudavision in.mkv identity -o out.mp4");
  assert_single_match({workspace.get_encoded_caps("out.mp4")},
                      "*level=(string)3, profile=(string)high,*");
}

void test_hardware_encoder_falls_back() {
  const Workspace workspace;
  for (const auto& [size, environment, uses_hardware] :
       {std::tuple{cv::Size(320, 240), "", true},
        {{320, 240}, "MOCK_ENCODER_FAILS=1", false},
        {{128, 96}, "", false},
        {{5312, 128}, "", false}}) {
    write_test_video(workspace,
                     format_text("format=I420,width={},height={}", size.width, size.height));
    const std::string log = workspace.run(format_text(
        "{}{} cudavision in.mkv identity --overwrite -o out.mp4", kUseMockEncoder, environment));
    assert_equal(log.contains("10 frames"), uses_hardware);
    assert_equal(workspace.read_first_frame("out.mp4").size(), size);
    assert_equal(workspace.count_frames("out.mp4"), 10);
  }
}

void test_encoder_option_sets_quality_and_depth() {
  const Workspace workspace;
  write_test_video(workspace, "format=I420_10LE");
  assert_equal(workspace.run("cudavision in.mkv cudawarp -o default.mp4 2>&1"),
               "cudavision: default.mp4 is saved without 10-bit depth\n");
  assert_equal(workspace.run("for q in 10 40; do cudavision in.mkv cudawarp --encoder \"x264enc "
                             "quantizer=$q\" -o $q.mp4; done 2>&1"),
               "");
  assert_single_match({workspace.get_encoded_caps("10.mp4")}, "*profile=(string)high-10*");
  g_assert_cmpuint(std::filesystem::file_size(workspace / "10.mp4"), >,
                   2 * std::filesystem::file_size(workspace / "40.mp4"));
}

void test_subtitles_are_kept_or_reported() {
  const Workspace workspace;
  // The cues are further apart than a track may lag, and the audio ends early.
  workspace.run(
      R"(printf '1\n00:00:01,000 --> 00:00:02,000\nsalt & pepper\n\n2\n00:00:55,000 --> 00:00:56,000\nlate cue\n\n' > in.srt
      gst-launch-1.0 matroskamux name=m ! filesink location=in.mkv videotestsrc num-buffers=60 ! video/x-raw,format=I420,framerate=1/1 ! x264enc ! m. \
        audiotestsrc num-buffers=40 ! taginject tags=language-code=fr ! avenc_aac ! m. \
        filesrc location=in.srt ! subparse ! text/x-raw,format=utf8 ! m.)");
  for (const char* name : {"out.mkv", "out.mp4"}) {
    assert_equal(
        workspace.run(format_text(
            "cudavision in.mkv identity -o {0} 2>&1; grep -aoE 'salt & pepper|late cue' {0}",
            name)),
        "salt & pepper\nlate cue\n");
  }
  assert_single_match(
      {workspace.run(
          "gst-launch-1.0 -t filesrc location=out.mkv ! matroskademux ! audio/mpeg ! fakesink")},
      "*language code: fr*");
  assert_equal(
      workspace.run(
          "cudavision in.mkv identity --no-audio -o out.webm 2>&1; grep -ac OPUS out.webm || true"),
      "cudavision: out.webm is saved without subtitles\n0\n");
}

void test_lost_transparency_is_reported() {
  const Workspace workspace;
  workspace.run(
      "for alpha in ff 80; do gst-launch-1.0 videotestsrc num-buffers=1 pattern=solid-color "
      "foreground-color=0x${alpha}ff0000 ! "
      "video/x-raw,format=RGBA ! pngenc ! filesink location=$alpha.png; done");
  assert_equal(workspace.run("exec 2>&1; cudavision ff.png identity -o a.jpg; cudavision 80.png "
                             "identity -o b.png; cudavision 80.png identity -o c.jpg"),
               "cudavision: c.jpg is saved without transparency\n");
}

void test_hdr_is_tone_mapped() {
  const Workspace workspace;
  // ITU-R BT.2408's grey card is at 38% in both PQ and HLG, which is code 397.
  for (const char* colorimetry : {"bt2100-pq", "bt2100-hlg"}) {
    workspace.run(format_text(
        "python3 -c \"import sys; sys.stdout.buffer.write(bytes([141, 1]) * 4096 + bytes([0, 2]) * "
        "2048)\" > raw; "
        "gst-launch-1.0 filesrc location=raw ! rawvideoparse width=64 height=64 format=i420-10le "
        "colorimetry={} ! x264enc pass=quant quantizer=1 ! matroskamux ! filesink location=in.mkv",
        colorimetry));
    assert_single_match({workspace.run("for name in out.png out.mp4; do cudavision in.mkv identity "
                                       "--overwrite -o $name; done 2>&1")},
                        "*tone-mapped to BT.709*");
    // It is 26 cd/m2, which is 12.8% of reference white, and 100 in sRGB.
    g_assert_cmpfloat_with_epsilon(workspace.read_first_frame("out.png")(32, 32)[1], 100, 3);
    assert_single_match({workspace.get_caps("out.mp4")}, "*colorimetry=(string)bt709*");
  }
}

// videocrop lists every format, but cannot crop this one, which NVDEC gives for 10 bits.
void test_formats_are_converted_for_stock_filters() {
  const Workspace workspace;
  for (const char* chain :
       {"videocrop left=102", "cudamotion post-messages=false ! videocrop left=102"}) {
    assert_single_match(
        {workspace.run(format_text(
            "cudavision --json 'testbin://video,num-buffers=2,caps=[video/x-raw,format=P010_10LE]' "
            "{} ! cudahsvhist",
            chain))},
        R"(*"frame":1,*"width":218,*)");
  }
}

// Returns the output with the best ranked decoders, which must equal that with software decoding.
std::string compare_with_software_decoding(const Workspace& workspace, const std::string& chain) {
  const std::string output =
      workspace.run("cudavision in.mkv " + with_backend(Backend::kCuda, chain));
  assert_equal(
      output,
      workspace.run(
          "GST_PLUGIN_FEATURE_RANK=nvh264dec:0,nvh265dec:0,nvvp9dec:0 cudavision in.mkv " + chain));
  return output;
}

void test_nvdec_equals_software_decoding() {
  const Workspace workspace;
  for (const auto& [format, encoding] :
       {std::pair{"GRAY8", "x264enc"}, {"I420", "x264enc"}, {"I420_10LE", "vp9enc deadline=1"}}) {
    write_test_video(workspace, format_text("format={}", format), encoding);
    for (const char* chain :
         {"cudatilestats", "videocrop left=102 ! cudatilestats",
          "cudamotion post-messages=false ! videocrop left=101 ! cudatilestats"})
      g_assert_cmpint(std::ranges::count(compare_with_software_decoding(workspace, chain), '\n'),
                      ==, 10);
  }
}

void test_frames_reach_the_encoder_in_cuda_memory() {
  const Workspace workspace;
  write_test_video(workspace);
  for (const char* chain : {"cudamotion post-messages=false", "cudawarp width=640"}) {
    assert_single_match(
        {workspace.run(format_text("{}cudavision in.mkv {} --overwrite -o out.mp4", kUseMockEncoder,
                                   with_backend(Backend::kCuda, chain)))},
        "*10 frames, the last under CUDA caps and on the encoder's stream\n");
    assert_equal(workspace.count_frames("out.mp4"), 10);
  }
}

const Suite suite([] {
  const auto add_saving_test = [](const std::string& name, void (*body)()) {
    add_test("/saving/" + name, [body] {
      if (has_element("x264enc") && has_element("avenc_aac")) body();
    });
  };
  add_saving_test("interrupt-never-replaces-a-file", test_interrupt_never_replaces_a_file);
  add_saving_test("overwrite-keeps-links-and-modes", test_overwrite_keeps_links_and_modes);
  add_saving_test("level-is-the-lowest-that-fits", test_level_is_the_lowest_that_fits);
  add_saving_test("hardware-encoder-falls-back", test_hardware_encoder_falls_back);
  add_saving_test("encoder-option-sets-quality-and-depth",
                  test_encoder_option_sets_quality_and_depth);
  add_saving_test("subtitles-are-kept-or-reported", test_subtitles_are_kept_or_reported);
  add_saving_test("lost-transparency-is-reported", test_lost_transparency_is_reported);
  add_saving_test("formats-are-converted-for-stock-filters",
                  test_formats_are_converted_for_stock_filters);
  add_saving_test("hdr-is-tone-mapped", test_hdr_is_tone_mapped);
  add_gpu_test("/saving/nvdec-equals-software-decoding", test_nvdec_equals_software_decoding);
  add_gpu_test("/saving/frames-reach-the-encoder-in-cuda-memory",
               test_frames_reach_the_encoder_in_cuda_memory);
});

}  // namespace
}  // namespace cudavision::test::saving_suite
