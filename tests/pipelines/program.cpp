#include "common/text.hpp"
#include "tests/support/scenes.hpp"
#include "tests/support/workspace.hpp"

namespace cudavision::test::program_suite {
namespace {

// Two seconds, with a white frame and a beep at 1 s.
void write_sync_clip(const Workspace& workspace, const std::string& muxer,
                     const std::string& filter = "identity", int rate = 48000) {
  workspace.run(
      format_text("gst-launch-1.0 {} name=mux ! filesink location=clap "
                  "concat name=v ! identity single-segment=true ! videoconvert ! "
                  "video/x-raw,format=I420 ! {} ! x264enc ! "
                  "h264parse ! queue ! mux. "
                  "videotestsrc pattern=black num-buffers=30 ! v. videotestsrc pattern=white "
                  "num-buffers=30 ! v. "
                  "concat name=a ! identity single-segment=true ! audio/x-raw,rate=48000 ! "
                  "audioresample ! audio/x-raw,rate={} ! audioconvert ! avenc_aac ! aacparse ! "
                  "queue max-size-time=0 max-size-buffers=0 ! mux. "
                  "audiotestsrc wave=silence samplesperbuffer=4800 num-buffers=10 ! a. "
                  "audiotestsrc samplesperbuffer=4800 num-buffers=10 ! a.",
                  muxer, filter, rate));
}

// Returns the delay from the white frame to the beep, in seconds.
double measure_audio_lag(const Workspace& workspace, const std::string& file) {
  Pipeline pipeline(
      format_text("filesrc location={} ! decodebin name=d ! video/x-raw ! queue ! cudatilestats "
                  "name=v above=128 events-only=true ! fakesink "
                  "d. ! audio/x-raw ! queue ! audioconvert ! level interval=5000000 ! fakesink",
                  (workspace / file).string()));
  double flash = -1;
  double beep = -1;
  pipeline.run([&](Ptr<GstMessage> message) {
    const ResultFields fields(gst_message_get_structure(message.get()));
    if (gst_message_has_name(message.get(), "cudatilestats")) flash = fields["running-time"];
    if (!gst_message_has_name(message.get(), "level") || beep >= 0) return;
    const auto* peaks =
        static_cast<GValueArray*>(g_value_get_boxed(gst_structure_get_value(fields.get(), "peak")));
    if (g_value_get_double(peaks->values) > -20) beep = fields["running-time"];
  });
  g_assert_cmpfloat(flash, >, 0);
  g_assert_cmpfloat(beep, >, 0);
  return (beep - flash) / 1e9;
}

void test_audio_stays_in_sync() {
  if (!has_element("x264enc") || !has_element("avenc_aac")) return;
  const Workspace workspace;
  for (const auto& [muxer, rate, name] : {std::tuple{"mp4mux", 48000, "a.mp4"},
                                          {"mpegtsmux", 48000, "b.mkv"},
                                          {"matroskamux", 48000, "c.webm"},
                                          {"mp4mux", 8000, "d.MOV"}}) {
    g_test_message("%s", muxer);
    write_sync_clip(workspace, muxer, "identity", rate);
    // MPEG-TS timestamps have an arbitrary origin.
    assert_single_match(
        {workspace.run(
            format_text("cudavision clap cudatilestats above=128 events-only=true -o {}", name))},
        "1.0?? *");
    g_assert_cmpfloat_with_epsilon(measure_audio_lag(workspace, name),
                                   measure_audio_lag(workspace, "clap"), 0.03);
  }
}

void test_every_audio_track_is_kept() {
  if (!has_element("x264enc") || !has_element("avenc_aac")) return;
  const Workspace workspace;
  workspace.run(
      "gst-launch-1.0 mp4mux name=m ! filesink location=in.mp4 videotestsrc num-buffers=300 ! "
      "video/x-raw,format=I420 ! x264enc ! queue ! m. "
      "audiotestsrc num-buffers=40 ! audio/x-raw,rate=8000 ! avenc_aac ! queue ! m. "
      "audiotestsrc num-buffers=400 ! avenc_aac ! queue max-size-time=0 max-size-buffers=0 ! m.; "
      "cudavision in.mp4 cudawarp -o out.mp4");
  assert_single_match({workspace.run("grep -ao mp4a out.mp4 | wc -l")}, "2\n");
}

void test_short_tracks_are_kept() {
  if (!has_element("x264enc") || !has_element("avenc_aac")) return;
  const Workspace workspace;
  for (const auto& [frames, tenths] : {std::pair{300, 10}, {30, 100}}) {
    workspace.run(format_text(
        "gst-launch-1.0 mp4mux name=m ! filesink location=in.mp4 videotestsrc num-buffers={} ! "
        "video/x-raw,format=I420 ! x264enc ! queue ! m. "
        "audiotestsrc samplesperbuffer=4410 num-buffers={} ! avenc_aac ! "
        "queue max-size-time=0 max-size-buffers=0 ! m.; "
        "cudavision in.mp4 cudawarp --overwrite -o out.mkv",
        frames, tenths));
    g_assert_cmpint(std::stoi(workspace.run("cudavision out.mkv cudatilestats | wc -l")), ==,
                    frames);
    const double bytes = std::stod(workspace.run(
        "gst-launch-1.0 -q filesrc location=out.mkv ! matroskademux ! audio/mpeg ! decodebin ! "
        "audioconvert ! audio/x-raw,format=S8,channels=1 ! fdsink | wc -c"));
    g_assert_cmpfloat_with_epsilon(bytes / 4410, tenths, 1);
  }
}

void test_interlaced_video_is_made_progressive() {
  if (!has_element("x264enc") || !has_element("avenc_aac")) return;
  const Workspace workspace;
  write_sync_clip(workspace, "mpegtsmux", "interlace field-pattern=2:2");
  assert_equal(workspace.run("cudavision clap cudahsvhist | wc -l"), "60\n");
  // A saved video has a frame for each field.
  workspace.run("cudavision clap cudahsvhist -o out.mp4");
  assert_equal(workspace.count_frames("out.mp4"), 120);
  assert_single_match({workspace.get_caps("out.mp4")}, "*interlace-mode=(string)progressive*");
}

void test_videos_are_upright_and_playable() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  cv::Mat3b image(120, 200, cv::Vec3b(0, 0, 200));
  image.colRange(0, 100) = cv::Vec3b(200, 0, 0);
  workspace.write_video(
      R"("$name_with_quotes")", 3, [&](int) { return image; }, "30/1",
      "taginject tags=image-orientation=rotate-90 ! x264enc ! qtmux");
  workspace.run(
      R"(cudavision "$name_with_quotes" videoconvert ! video/x-raw,format=P010_10LE ! cudawarp width=61 height=101 -o "$name_with_quotes.mp4"; mv "$name_with_quotes.mp4" out.mp4)");
  assert_single_match({workspace.get_caps("out.mp4")}, "*width=(int)62, height=(int)102*");
  const cv::Mat3b out = workspace.read_first_frame("out.mp4");
  g_assert_cmpfloat(cv::norm(cv::Vec3i(out(20, 30)) - cv::Vec3i(200, 0, 0)), <, 12);
  g_assert_cmpfloat(cv::norm(cv::Vec3i(out(80, 30)) - cv::Vec3i(0, 0, 200)), <, 12);
}

void test_variable_frame_times_are_kept() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  Pipeline recorder(format_text(
      "videotestsrc name=screen pattern=black num-buffers=11 ! video/x-raw,format=I420 ! "
      "jpegenc ! matroskamux ! filesink location={}",
      (workspace / "in.mkv").string()));
  recorder.watch_buffers("screen", "src", [](GstBuffer* buffer) {
    constexpr std::array kTenths{0, 15, 20, 30, 40, 44, 59, 60, 74, 80, 89};
    buffer->pts = kTenths.at(buffer->offset) * GST_SECOND / 10;
  });
  recorder.run();
  recorder.stop();
  for (const char* name : {"out.mp4", "out.mkv"}) {
    assert_single_match(
        {workspace.run(format_text("cudavision in.mkv identity -o {0}; "
                                   "cudavision {0} cudatilestats | cut -c-3 | xargs",
                                   name))},
        "0.0 1.5 2.0 3.0 4.0 4.4 5.9 6.0 7.4 8.0 8.9\n");
  }
}

void test_times_and_colors_are_parsed() {
  const Workspace workspace;
  for (const char* interval : {"1s", "1000ms", "0:01", "1000000000"})
    assert_equal(workspace.run(format_text("cudavision testbin://video,num-buffers=70 "
                                           "cudatilestats interval={} | cut -c-3 | xargs",
                                           interval)),
                 "0.0 1.0 2.0\n");
  for (const auto& [color, expected] : {std::pair{"#ff8000", cv::Vec3b(255, 128, 0)},
                                        {"White", {255, 255, 255}},
                                        {"#08f", {0, 136, 255}},
                                        {"0xff102030", {16, 32, 48}}}) {
    workspace.run(
        format_text("cudavision testbin://video video/x-raw,format=RGB ! cudawarp "
                    "matrix=1,0,50,0,1,0,0,0,1 border-color={} --overwrite -o out.png",
                    color));
    assert_equal(workspace.read_first_frame("out.png")(9, 9), expected);
  }
}

void test_json_has_frames_and_times() {
  if (!has_element("x264enc") || !has_element("mpegtsmux")) return;
  const Workspace workspace;
  const auto shots = [](int i) { return make_scene(i / 10); };
  // Multipart MJPEG has no timestamps.
  for (const char* encoding : {"x264enc ! mpegtsmux", "jpegenc ! multipartmux"}) {
    workspace.write_video("in", 20, shots, "25/1", encoding);
    assert_single_match(
        {workspace.run(R"(cudavision --json in 'cudahsvhist events-only=true' 'name=a "b"')")},
        R"({"element":"a \"b\"","frame":10,"time":0.4,*"cut":true,*"transition":"cut",*})"
        "\n");
    assert_single_match(
        {workspace.run(
            "cudavision --duration 0.2 in cudatilestats --overwrite -o out.mp4 | wc -l")},
        "5\n");
    Pipeline player("filesrc location=" + (workspace / "out.mp4").string() +
                    " ! qtdemux ! fakesink name=end");
    GstClockTime end = 0;
    player.watch_buffers("end", "sink",
                         [&](GstBuffer* frame) { end = frame->pts + frame->duration; });
    player.run();
    g_assert_cmpuint(end, ==, 200 * GST_MSECOND);
  }
}

void test_errors_print_one_line_and_leave_no_file() {
  if (!has_element("x264enc") || !has_element("avenc_aac")) return;
  const Workspace workspace;
  workspace.write_video("in.mp4", 30, [](int i) { return make_scene(i); });
  workspace.run(
      "gst-launch-1.0 audiotestsrc num-buffers=9 ! avenc_aac ! mp4mux ! filesink "
      "location=audio.m4a; ln -s in.mp4 link.mp4; echo old > old.mp4");
  const std::string before = workspace.run("ls -A; cksum *");
  for (const auto& [command, cause] : std::vector<std::pair<std::string, std::string>>{
           {"cudavision in.mp4 cudahsvhist hue-bins=360", "hue-bins is a number from 1 to 180"},
           {"cudavision in.mp4 cudahsvhist bins=3", "no property \"bins\""},
           {"cudavision in.mp4 cudamotion hold=-1", "not negative"},
           {"cudavision in.mp4 cudamotion hold=2", "the unit is nanoseconds"},
           {"cudavision in.mp4 cudamotion hold=1.5", "a time such as 2s"},
           {"cudavision in.mp4 cudawarp border-color=#12", "a colour such as"},
           {"cudavision in.mp4 cudahsvhist packed=true", "printed as text"},
           {"ulimit -f 9; cudavision in.mp4 cudawarp -o new.png", "File too large"},
           {"ulimit -f 9; cudavision in.mp4 cudawarp -o new.tif", "File too large"},
           {"cudavision in.mp4 cudawarp border=none", "one of constant, replicate"},
           {"cudavision in.mp4 cudatrack lines=0,0 9,9", "quote a value"},
           {"cudavision in.mp4 cudawarp src-quad=1,2 -o new.mp4", "8 numbers"},
           {"cudavision in.mp4 cudanothing", "no element"},
           {"cudavision in.mp4", "--help"},
           {"cudavision audio.m4a cudamotion", "no video"},
           {"cudavision missing.mp4 cudamotion", "No such file"},
           {"cudavision in.mp4 cudawarp -o old.mp4", "exists already"},
           {"cudavision in.mp4 cudawarp --overwrite -o link.mp4", "never overwritten"},
           {"cudavision file://$PWD/in.mp4 cudawarp --overwrite -o in.mp4", "never overwritten"},
           {"cudavision in.mp4 cudawarp --start 5 -o new.mp4", "ends before the start"},
           {"cudavision in.mp4 cudawarp --start 1:75", "--start takes a time"},
           {"cudavision in.mp4 cudawarp --duration 0", "positive time"},
           {"cudavision in.mp4 cudawarp --encoder vp9enc -o new.png", "only for video"},
           {"cudavision in.mp4 cudawarp --encoder x264enc -o new.webm", "cannot store"},
           {"cudavision in.mp4 fakesink -o new.mp4", "no frames to save"},
           {"cudavision in.mp4 valve drop=true drop-mode=forward-sticky-events -o new.mp4",
            "no frames"},
           {"cudavision in.mp4 cudawarp -o new.gif", "must end in"},
           {"cudavision in.mp4 cudawarp -o no/new.mp4", "No such file"},
           {"ulimit -f 9; cudavision in.mp4 cudawarp --overwrite -o old.mp4", "File too large"},
           {"cudavision in.mp4 cudahsvhist > /dev/full", "No space left"},
           {"GST_PLUGIN_FEATURE_RANK=avdec_h264:0,openh264dec:0,nvh264dec:0 cudavision in.mp4 "
            "cudamotion",
            "no H.264*decoder"},
           {"GST_PLUGIN_FEATURE_RANK=x264enc:0,openh264enc:0,nvh264enc:0 cudavision in.mp4 "
            "cudawarp -o new.mp4",
            "no H.264*encoder"},
       }) {
    const ProcessResult process = workspace.run_unchecked(command);
    assert_single_match({process.err}, ("cudavision: *" + cause + "*").c_str());
    g_assert_cmpint(process.status, >, 0);
    g_assert_true(process.out.empty());
    g_assert_cmpint(std::ranges::count(process.err, '\n'), ==, 1);
  }
  assert_equal(workspace.run("ls -A; cksum *"), before);
}

void test_start_keeps_times_and_frame_numbers() {
  if (!has_element("x264enc") || !has_element("mpegtsmux")) return;
  const Workspace workspace;
  for (const char* encoding : {"x264enc key-int-max=12 bframes=2 ! mp4mux",
                               "x264enc key-int-max=12 ! mpegtsmux", "jpegenc ! matroskamux"}) {
    workspace.write_video(
        "in", 50, [](int i) { return make_scene(i, {64, 48}); }, "25/1", encoding);
    const std::string command = "cudavision --json in cudatilestats columns=1 rows=1 ";

    for (const char* range : {"--start 1.2 --duration 400ms", "--start 0:01,2 --duration 0.4s"})
      assert_equal(
          workspace.run(command + range + " --overwrite -o out.mp4 | sed 's/.running-time[^,]*//'"),
          workspace.run(command + "| sed -n '31,40s/.running-time[^,]*//p'"));
    assert_equal(workspace.count_frames("out.mp4"), 10);
  }
}

void test_chains_may_branch() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  workspace.write_video("in.mp4", 10, [](int i) { return make_scene(i, {64, 48}); });
  assert_equal(
      workspace.run(
          "cudavision in.mp4 tee name=t ! queue ! videoconvert ! video/x-raw, format=GRAY8 ! "
          R"(filesink location="$name_with_quotes" t. ! queue ! cudahsvhist -o out.mp4 | wc -l; )"
          R"(wc -c < "$name_with_quotes")"),
      "10\n30720\n");
  assert_equal(workspace.count_frames("out.mp4"), 10);
  assert_equal(workspace.run("cudavision in.mp4 'cudahsvhist ! fakesink' | wc -l"), "10\n");
}

void test_damaged_files_give_status_3() {
  constexpr const char* kZeroMiddle =
      "dd if=/dev/zero of=in bs=1 seek=$((size / 2)) count=$((size / 5)) conv=notrunc status=none";
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  for (const auto& [muxer, damage] :
       {std::pair{"mp4mux faststart=true", "truncate -s $((size / 2)) in"},
        {"matroskamux", "truncate -s $((size / 2)) in"},
        {"matroskamux", kZeroMiddle},
        {"mp4mux", kZeroMiddle},
        {"mpegtsmux", kZeroMiddle}}) {
    g_test_message("%s: %s", muxer, damage);
    workspace.write_video(
        "in", 100, [](int i) { return make_scene(i, {96, 64}); }, "25/1",
        format_text("x264enc key-int-max=10 bframes=0 ! {}", muxer));
    assert_equal(workspace.run("cudavision in cudahsvhist 2>&1 | wc -l"), "100\n");
    const ProcessResult process = workspace.run_unchecked(format_text(
        "size=$(stat -c %s in); {}; cudavision in cudahsvhist --overwrite -o out.mp4", damage));
    g_assert_cmpint(process.status, ==, 3);
    assert_single_match(
        {process.err},
        "*cudavision: in is damaged: video is missing or corrupted from ?.??? s to ?.??? s*");
    g_assert_cmpint(workspace.count_frames("out.mp4"), >, 30);
  }
}

void test_late_video_keeps_its_offset() {
  if (!has_element("x264enc") || !has_element("avenc_aac")) return;
  const Workspace workspace;
  for (const auto& [muxer, audio_offset, first_time] :
       {std::tuple{"mp4mux", 0, "2.0"}, {"matroskamux", 0, "2.0"}, {"matroskamux", 2, "0.0"}}) {
    workspace.run(
        format_text("gst-launch-1.0 {} name=m ! filesink location=in videotestsrc num-buffers=30 "
                    "timestamp-offset=2000000000 ! video/x-raw,format=I420 ! x264enc bframes=0 ! "
                    "m. audiotestsrc num-buffers=130 timestamp-offset={} ! avenc_aac ! m.",
                    muxer, audio_offset * GST_SECOND));
    assert_equal(
        workspace.run("cudavision in cudatilestats | sed -n '1s/^\\(...\\).*/\\1/p' | tr -d '\\n'"),
        first_time);
  }
}

void test_passwords_are_never_printed() {
  const Workspace workspace;
  // Port 0 cannot be connected to.
  for (const char* arguments :
       {"rtsp:/user:secret@127.0.0.1:0 cudamotion", "' rtsp://user:secret@127.0.0.1:0' cudamotion",
        "rtsp://127.0.0.1:0/a:p@secret/s cudamotion",
        "rtsp://127.0.0.1:0/s?password=secret cudamotion", "user:secret@127.0.0.1:0/s cudamotion",
        "rstp://user:secret@127.0.0.1:0 cudamotion", "cudamotion rtsp://user:secret@127.0.0.1:0",
        "testbin://video cudamotion rtsp://user:secret@127.0.0.1:0/?a=b",
        "testbin://video cudamotion -o rtsp://user:secret@127.0.0.1:0/a.mp4",
        "--input=rtsp://user:secret@127.0.0.1:0 a cudamotion"}) {
    const ProcessResult process = workspace.run_unchecked(format_text("cudavision {}", arguments));
    g_test_message("%s", process.err.c_str());
    g_assert_cmpint(process.status, >, 0);
    assert_single_match({process.err}, "cudavision: *");
    g_assert_false(process.err.contains("secret"));
  }
  assert_single_match(
      {workspace.run_unchecked("cudavision rtsp://user:sec/ret@127.0.0.1:0/s cudamotion").err},
      "cudavision: cannot read rtsp://...: *password contains /*%2F*");
}

void test_progress_is_only_for_terminals() {
  const Workspace workspace;
  const std::string command = "cudavision --duration 1 testbin://video identity sleep-time=30000";
  assert_single_match({workspace.run_unchecked(command).err}, "");
  if (workspace.run_unchecked("command -v script").status != 0)
    return g_test_skip("no script command");
  assert_single_match({workspace.run("script -qec '" + command + "' /dev/null")},
                      "*frames a second, *%, 0:0? left*");
}

const Suite suite([] {
  add_test("/program/audio-stays-in-sync", test_audio_stays_in_sync);
  add_test("/program/every-audio-track-is-kept", test_every_audio_track_is_kept);
  add_test("/program/short-tracks-are-kept", test_short_tracks_are_kept);
  add_test("/program/interlaced-video-is-made-progressive",
           test_interlaced_video_is_made_progressive);
  add_test("/program/videos-are-upright-and-playable", test_videos_are_upright_and_playable);
  add_test("/program/variable-frame-times-are-kept", test_variable_frame_times_are_kept);
  add_test("/program/times-and-colors-are-parsed", test_times_and_colors_are_parsed);
  add_test("/program/json-has-frames-and-times", test_json_has_frames_and_times);
  add_test("/program/errors-print-one-line-and-leave-no-file",
           test_errors_print_one_line_and_leave_no_file);
  add_test("/program/start-keeps-times-and-frame-numbers",
           test_start_keeps_times_and_frame_numbers);
  add_test("/program/late-video-keeps-its-offset", test_late_video_keeps_its_offset);
  add_test("/program/chains-may-branch", test_chains_may_branch);
  add_test("/program/damaged-files-give-status-3", test_damaged_files_give_status_3);
  add_test("/program/passwords-are-never-printed", test_passwords_are_never_printed);
  add_test("/program/progress-is-only-for-terminals", test_progress_is_only_for_terminals);
});

}  // namespace
}  // namespace cudavision::test::program_suite
