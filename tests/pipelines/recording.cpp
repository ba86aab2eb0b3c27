#include "tests/support/workspace.hpp"

// cudavision with live inputs.
namespace cudavision::test::recording_suite {
namespace {

// Runs `script` beside mock_camera.py, whose address is $url. `$stats` is a cheap chain, and
// `wait_for_lines N` waits until the file "log" has that many.
ProcessResult run_with_camera(const Workspace& workspace, const std::string& camera,
                              const std::string& script) {
  const ProcessResult process = workspace.run_unchecked(R"(
      wait_for_lines() { for _ in {1..600}; do (($(wc -l < ${2:-log}) >= $1)) && return; sleep 0.05; done; exit 99; }
      stats='cudatilestats columns=1 rows=1'
      : > log; : > url
      trap 'kill -9 $(jobs -p) 2> /dev/null || true' EXIT
      "$G_TEST_SRCDIR"/tests/pipelines/mock_camera.py )" +
                                                        camera + R"( > url 2> camera.log &
      wait_for_lines 1 url; url=$(<url)
      )" + script);
  g_test_message("%s%s", process.out.c_str(), process.err.c_str());
  g_assert_false(process.err.contains("secret"));
  return process;
}

int count_logged_frames(const Workspace& workspace) {
  return std::stoi(workspace.run("grep -c columns log"));
}

constexpr int kMaxLostFrames = 60;  // 2 s

void test_kill_loses_at_most_two_seconds() {
  // One camera's audio ends, which must not hold the video back.
  for (const auto& [name, camera] :
       {std::pair{"a.mp4", "audio=0.5"}, {"a.mkv", "audio=sent"}, {"a.webm", "audio=none"}}) {
    const Workspace workspace;
    run_with_camera(
        workspace, camera,
        format_text("cudavision $url $stats -o {} > log & wait_for_lines {}; kill -9 $!", name,
                    random_int(75, 90)));
    g_assert_cmpint(workspace.count_frames(name), >=,
                    count_logged_frames(workspace) - kMaxLostFrames);
  }
}

void test_signals_finish_the_file() {
  for (const char* signal : {"INT", "TERM", "HUP"}) {
    const Workspace workspace;
    const ProcessResult process =
        run_with_camera(workspace, "audio=sent",
                        format_text("cudavision $url $stats -o a.mp4 > log & wait_for_lines 10; [[ "
                                    "-e a.mp4 ]] && kill -{0} $! && kill -{0} $! && wait $!",
                                    signal));
    g_assert_cmpint(process.status, ==, 0);
    assert_equal(workspace.count_frames("a.mp4"), count_logged_frames(workspace));
  }
}

void test_nohup_is_honored() {
  const Workspace workspace;
  const ProcessResult process = run_with_camera(
      workspace, "",
      "nohup cudavision --duration 1 $url $stats > log & wait_for_lines 1; kill -HUP $!; wait $!");
  g_assert_cmpint(process.status, ==, 0);
  assert_equal(count_logged_frames(workspace), 30);
}

void test_stdout_failures_do_not_stop_it() {
  // The results of 64x64 tiles soon fill a pipe and the queue.
  for (const auto& [redirection, status, notice] :
       {std::tuple{"> /dev/full", 1, "*No space left*"},
        {">&-", 1, "*Bad file descriptor*"},
        {"| true", 0, ""},
        {"| { until [[ -e a.mp4 ]]; do sleep 0.05; done; for _ in {1..600}; do grep -q mfra a.mp4 "
         "&& break; sleep 0.05; done; }",
         0, "*stdout is stalled*"}}) {
    const Workspace workspace;
    const ProcessResult process =
        run_with_camera(workspace, "",
                        format_text("set -o pipefail; cudavision --duration 1 $url cudatilestats "
                                    "columns=64 rows=64 -o a.mp4 {}",
                                    redirection));
    g_assert_cmpint(process.status, ==, status);
    assert_single_match({process.err}, notice);
    assert_equal(workspace.count_frames("a.mp4"), 30);
  }
}

void test_errors_keep_the_file() {
  for (const auto& [command, cause] :
       {std::pair{"ulimit -f 16; cudavision $url", "*cannot write a.mp4: File too large\n"},
        {"cudavision $url identity error-after=45 !", "*is back\n*identity0: Failed after*"}}) {
    const Workspace workspace;
    const ProcessResult process = run_with_camera(
        workspace, "frames=30",
        format_text("({} $stats -o a.mp4) | cat > log; exit ${{PIPESTATUS[0]}}", command));
    g_assert_cmpint(process.status, ==, 1);
    assert_single_match({process.err}, cause);
    g_assert_cmpint(workspace.count_frames("a.mp4"), >=,
                    std::max(15, count_logged_frames(workspace) - kMaxLostFrames));
  }
}

void test_second_run_is_refused() {
  const Workspace workspace;
  const ProcessResult process = run_with_camera(workspace, "", R"(
      cudavision $url $stats -o a.mp4 > log & wait_for_lines 5
      cudavision $url $stats -o a.mp4 || cudavision $url $stats --overwrite -o a.mp4 || { kill $!; wait $!; })");
  assert_single_match({process.err},
                      "*another process is recording*\n*another process is recording*");
  assert_equal(workspace.count_frames("a.mp4"), count_logged_frames(workspace));
}

void test_unsent_audio_is_omitted() {
  const Workspace workspace;
  g_assert_cmpint(
      run_with_camera(workspace, "audio=listed", "cudavision --duration 1 $url identity -o a.mp4")
          .status,
      ==, 0);
  assert_equal(workspace.count_frames("a.mp4"), 30);
}

void test_reconnection_continues_one_file() {
  for (const char* name : {"a.webm", "a.mp4"}) {
    const Workspace workspace;
    const ProcessResult process = run_with_camera(
        workspace, "frames=20,audio=sent width=640,height=360,rate=15,audio=sent,audio_rate=16000",
        format_text(
            "cudavision --json $url $stats -o {} > log & wait_for_lines 35; kill $!; wait $!",
            name));
    g_assert_cmpint(process.status, ==, 0);
    assert_single_match({process.err}, "cudavision: *; reconnecting in 0.5 s\n*is back\n");
    assert_single_match(
        {workspace.run("cat log")},
        R"(*{"status":"online","wall-time":"2???-??-??T??:??:??.???Z"}*"status":"offline"*"status":"online"*"frame":30,"time":*,"wall-time":"2*Z",*"width":640,*)");
    assert_equal(workspace.count_frames(name), count_logged_frames(workspace));
    assert_single_match({workspace.get_caps(name)}, "*width=(int)320, height=(int)240*");
    assert_single_match({workspace.get_caps(name, "audio")}, "*channels=(int)1*");
  }
}

void test_stalled_camera_is_reconnected() {
  const Workspace workspace;
  const ProcessResult process =
      run_with_camera(workspace, "frames=10,end=stall frames=1000",
                      "cudavision $url $stats > log & wait_for_lines 15; kill $!; wait $!");
  assert_single_match({process.err}, "*sends no frames; reconnecting*is back\n");
  g_assert_cmpfloat(std::stod(workspace.run("tail -n 1 log")), >, 5);
}

void test_slow_chain_drops_frames() {
  const Workspace workspace;
  const ProcessResult process = run_with_camera(
      workspace, "",
      "cudavision --json --duration 4 $url identity sleep-time=100000 ! $stats -o a.mp4 > log");
  g_assert_cmpint(process.status, ==, 0);
  assert_single_match({process.err}, "*frames are dropped\n");
  assert_single_match({workspace.run("cat log")}, R"(*"status":"overloaded"*)");
  g_assert_cmpint(count_logged_frames(workspace), <, 80);
  assert_equal(workspace.count_frames("a.mp4"), count_logged_frames(workspace));
}

void test_late_udp_camera_plays() {
  const Workspace workspace;
  const ProcessResult process = run_with_camera(workspace, "--protocol udp delay=2.5",
                                                "cudavision --duration 0.5 $url $stats > log");
  assert_equal(process.err, "");
  assert_equal(count_logged_frames(workspace), 15);
}

void test_mjpeg_has_arrival_times() {
  const Workspace workspace;
  const ProcessResult process =
      run_with_camera(workspace, "--protocol http rate=5,frames=6",
                      "cudavision $url $stats > log & wait_for_lines 8; kill $!; wait $!");
  assert_single_match({process.err}, "*reconnecting*is back\n*");
  // At 25 frames per second, it would be 0.2 s.
  g_assert_cmpfloat(std::stod(workspace.run("sed -n 6p log")), >, 0.5);
}

void test_connection_errors_name_the_cause() {
  const Workspace workspace;
  const ProcessResult process =
      run_with_camera(workspace, "", "cudavision ${url/secret/wrong} $stats -o a.mp4");
  assert_single_match({process.err}, "cudavision: cannot read rtsp://127.0.0.1:*Unauthorized*");
  g_assert_false(std::filesystem::exists(workspace / "a.mp4"));
  workspace.run(
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera "
      "-keyout key.pem -out camera.pem; cat key.pem >> camera.pem");
  assert_single_match({run_with_camera(workspace, "--protocol tls", "cudavision $url $stats").err},
                      "*certificate is self-signed*");
}

void test_webcams_play_and_are_reconnected() {
  if (!has_element("v4l2src")) return;
  const Workspace workspace;
  workspace.run(
      "gst-launch-1.0 videotestsrc pattern=green num-buffers=1 ! "
      "video/x-raw,format=YUY2,width=1920,height=1080 ! tee name=t ! queue ! filesink "
      "location=a.yuy2 t. ! queue ! jpegenc ! filesink location=a.jpg");
  for (const auto& [image, caps, width] : {std::tuple{"a.yuy2", "", 1920},
                                           {"a.jpg", "", 1920},
                                           {"a.yuy2", "video/x-raw,width=640 !", 640}}) {
    // The mock drops after 20 frames.
    const ProcessResult process = workspace.run_unchecked(
        format_text("MOCK_WEBCAM={} LD_PRELOAD=\"$G_TEST_BUILDDIR/tests/libmock-webcam.so "
                    "$LD_PRELOAD\" timeout 60 cudavision --json /dev/zero {} cudahsvhist "
                    "hue-bins=1 | sed -n '/\"frame\":24,/{{p;q}}'",
                    image, caps));
    assert_single_match({process.out},
                        format_text(R"(*"width":{},*"colorful-fraction":1.0,*)", width).c_str());
    assert_single_match({process.err},
                        "cudavision: */dev/zero*; reconnecting in 0.5 s\n*is back\n*");
  }
}

const Suite suite([] {
  const auto add_camera_test = [](const std::string& name, void (*body)()) {
    add_test("/recording/" + name, [body] {
      if (has_element("x264enc") && has_element("avenc_aac") && has_element("rtspsrc")) body();
    });
  };
  add_camera_test("kill-loses-at-most-two-seconds", test_kill_loses_at_most_two_seconds);
  add_camera_test("signals-finish-the-file", test_signals_finish_the_file);
  add_camera_test("nohup-is-honored", test_nohup_is_honored);
  add_camera_test("stdout-failures-do-not-stop-it", test_stdout_failures_do_not_stop_it);
  add_camera_test("errors-keep-the-file", test_errors_keep_the_file);
  add_camera_test("second-run-is-refused", test_second_run_is_refused);
  add_camera_test("unsent-audio-is-omitted", test_unsent_audio_is_omitted);
  add_camera_test("reconnection-continues-one-file", test_reconnection_continues_one_file);
  add_camera_test("stalled-camera-is-reconnected", test_stalled_camera_is_reconnected);
  add_camera_test("slow-chain-drops-frames", test_slow_chain_drops_frames);
  add_camera_test("late-udp-camera-plays", test_late_udp_camera_plays);
  add_camera_test("mjpeg-has-arrival-times", test_mjpeg_has_arrival_times);
  add_camera_test("connection-errors-name-the-cause", test_connection_errors_name_the_cause);
  add_camera_test("webcams-play-and-are-reconnected", test_webcams_play_and_are_reconnected);
});

}  // namespace
}  // namespace cudavision::test::recording_suite
