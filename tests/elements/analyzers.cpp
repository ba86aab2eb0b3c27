#include "common/text.hpp"
#include "tests/support/harness.hpp"

namespace cudavision::test::analyzers_suite {
namespace {

using Numbers = std::vector<double>;

HostFrame make_solid_frame(const cv::Vec3b& color) { return {kRGB, cv::Mat3b(48, 64, color)}; }

void test_buffers_pass_through(Backend backend) {
  for (const char* element :
       {"cudahsvhist", "cudatilestats source=difference", "cudamotion", "cudatrack",
        "cudaholefill output=input", "cudaholefill channel=hue"}) {
    Harness harness(backend, element);
    const HostFrame frame(kNV12, make_random_scene({321, 241}));
    harness.set_caps_for(frame);
    for (int i = 0; i < 3; ++i) {
      Ptr<GstBuffer> in = make_buffer(frame.view());
      const GstBuffer* address = in.get();
      harness.push(std::move(in));
      const Ptr<GstBuffer> out = harness.pull();
      assert_equal(out.get(), address);
      g_assert_true(gst_buffer_is_writable(out.get()));
    }
  }
}

void test_histogram_fields(Backend backend) {
  Harness harness(backend, "cudahsvhist hue-bins=6 saturation-bins=2");
  harness.process(make_solid_frame({0, 0, 255}));
  harness.set("packed", "true");
  harness.process(make_solid_frame({0, 0, 255}));
  const std::vector<ResultFields> results = harness.pop_results();
  const ResultFields& first = results.at(0);
  const Numbers counts{0, 0, 0, 0, 0, 0, 0, 0, 0, 64 * 48, 0, 0};
  g_assert_true(gst_structure_has_name(first.get(), "cudahsvhist"));
  assert_equal(first.get_numbers("histogram"), counts);
  assert_equal(results.at(1).get_packed<uint32_t>("histogram"), counts);
  g_assert_cmpfloat(first["hue-bins"], ==, 6);
  g_assert_cmpfloat(first["saturation-bins"], ==, 2);
  g_assert_cmpfloat(first["width"], ==, 64);
  g_assert_cmpfloat(first["height"], ==, 48);
  g_assert_cmpfloat(first["distance"], ==, 0);
  g_assert_cmpfloat(first["cut"], ==, 0);
  g_assert_cmpfloat(first["colorful-fraction"], ==, 1);
  g_assert_cmpfloat(first["dominant-hue"], ==, 270);
}

void test_hue_follows_colorimetry(Backend backend) {
  Harness harness(backend, "cudahsvhist hue-bins=180");
  const HostFrame frame(kY444, Size{8, 8});
  for (int plane = 0; plane < 3; ++plane) frame.plane(plane) = std::array{110, 100, 200}[plane];
  // In degrees, from the float64 formulas.
  for (const auto& [colorimetry, hue] :
       {std::pair{"bt601", 3.0}, {"bt709", 8.5}, {"bt2020", 6.5}, {"1:3:5:1", 8.5}}) {
    harness.process(frame, std::string(",colorimetry=") + colorimetry);
    g_assert_cmpfloat_with_epsilon(harness.pop_results().at(0)["dominant-hue"], hue, 2.1);
  }
}

void test_cut_is_detected_and_pan_is_not(Backend backend) {
  Harness harness(backend, "cudahsvhist events-only=true");
  cv::Mat scene;
  cv::repeat(make_random_scene({64, 48}), 1, 2, scene);
  for (int x = 0; x < 64; x += 5) harness.process({kRGB, scene.colRange(x, x + 64)});
  g_assert_true(harness.pop_results().empty());

  harness.flush();
  for (int i = 0; i < 60; ++i) {
    harness.process(make_solid_frame(i < 30 ? cv::Vec3b(255, 0, 0) : cv::Vec3b(0, 255, 0)));
  }
  const std::vector<ResultFields> results = harness.pop_results();
  g_assert_cmpuint(results.size(), ==, 1);
  g_assert_cmpfloat(results[0]["timestamp"], ==, 1e9);
  g_assert_cmpfloat(results[0]["cut"], ==, 1);
  g_assert_false(results[0].has("histogram"));
}

void test_tile_fields(Backend backend) {
  Harness harness(backend, "cudatilestats tile-width=2 tile-height=2 above=5");
  const HostFrame frame(kGRAY8, cv::Mat1b({1, 2, 9, 3, 4, 7}).reshape(1, 2));
  harness.process(frame);
  harness.set("packed", "true");
  harness.process(frame);
  const std::vector<ResultFields> results = harness.pop_results();
  const ResultFields& baseline = results.at(0);
  const ResultFields& packed = results.at(1);
  g_assert_cmpfloat(baseline["columns"], ==, 2);
  g_assert_cmpfloat(baseline["rows"], ==, 1);
  assert_equal(baseline.get_numbers("active"), Numbers({1}));
  assert_equal(baseline.get_numbers("sum"), Numbers({10, 16}));
  assert_equal(packed.get_packed<uint64_t>("sum"), Numbers({10, 16}));
  assert_equal(baseline.get_numbers("min"), Numbers({1, 7}));
  assert_equal(packed.get_packed<uint32_t>("min"), Numbers({1, 7}));
  assert_equal(baseline.get_numbers("max"), Numbers({4, 9}));
  assert_equal(packed.get_packed<uint32_t>("max"), Numbers({4, 9}));
  assert_equal(baseline.get_numbers("mean"), Numbers({2.5, 8}));
  assert_equal(packed.get_packed<double>("mean"), Numbers({2.5, 8}));
}

void test_motion_in_one_tile(Backend backend) {
  Harness harness(backend, "cudatilestats source=difference above=1");
  for (int i = 0; i < 5; ++i) {
    const HostFrame frame = make_flat_frame(20, {120, 80});
    frame.plane(0)(cv::Rect(42 + 4 * i, 50, 10, 10)) = 200;
    harness.process(frame);
  }
  const std::vector<ResultFields> results = harness.pop_results();
  g_assert_cmpuint(results.size(), ==, 4);
  for (const ResultFields& fields : results)
    assert_equal(fields.get_numbers("active"), Numbers({4}));
}

void test_alarm_posts_one_start_and_one_end(Backend backend) {
  Harness harness(backend, "cudatilestats below=24 events-only=true");
  // The bright frame within the dark interval is shorter than `hold`.
  for (int i = 0; i < 90; ++i) harness.process(make_flat_frame(i / 30 == 1 && i != 40 ? 16 : 120));
  const std::vector<ResultFields> results = harness.pop_results();
  g_assert_cmpuint(results.size(), ==, 2);
  g_assert_cmpfloat(results[0]["timestamp"], ==, 1e9);
  assert_equal(results[0].get_numbers("active"), Numbers({0, 1, 2, 3}));
  g_assert_cmpfloat(results[1]["timestamp"], ==, 2.5e9);
  g_assert_true(results[1].get_numbers("active").empty());
  g_assert_false(results[1].has("mean"));
}

void test_caps_changes_and_flushes_post_no_event(Backend backend) {
  for (const char* element :
       {"cudahsvhist events-only=true",
        "cudatilestats source=difference columns=4 rows=3 above=1 events-only=true"}) {
    Harness harness(backend, element);
    const auto push_frames = [&](Format format, Size size, const std::string& caps = "") {
      const HostFrame frame(format, cv::Mat3b(size.height, size.width,
                                              {static_cast<uint8_t>(random_int(0, 255)), 255, 9}));
      for (int i = 0; i < 2; ++i) harness.process(frame, caps);
    };
    for (const Size size : {Size{1280, 720}, Size{640, 360}, Size{1920, 1080}}) {
      push_frames(kNV12, size);
    }
    push_frames(kNV12, {1920, 1080}, ",colorimetry=bt601");
    push_frames(kRGBA, {1920, 1080});
    harness.flush();
    push_frames(kRGBA, {1920, 1080});
    g_assert_true(harness.pop_results().empty());
  }
}

void test_hold_reduces_events_on_real_footage(Backend backend) {
  const std::string path = find_media_file("carpark_432p.mp4");
  if (path.empty()) return;
  const auto count_events = [&](const char* hold) {
    int count = 0;
    Pipeline(
        with_backend(backend, format_text("filesrc location=\"{}\" ! decodebin ! videoconvert ! "
                                          "cudatilestats source=difference "
                                          "columns=3 rows=2 above=4 events-only=true {} ! fakesink",
                                          path, hold)))
        .run([&](Ptr<GstMessage>) { ++count; });
    return count;
  };
  const int held = count_events("");
  g_test_message("%d events", held);
  g_assert_cmpint(held, >=, 8);
  g_assert_cmpint(held, <=, 50);
  g_assert_cmpint(count_events("hold=0"), >, held);
}

void test_display_preserves_results_and_input(Backend backend) {
  for (const std::string element : {"cudahsvhist", "cudatilestats above=100", "cudaholefill"}) {
    for (const Format& format : kFormats) {
      const HostFrame frame(format, make_random_scene({161, 121}));
      Harness baseline(backend, element);
      Harness displaying(backend, element + " display=true");
      displaying.set_caps_for(frame);
      const Ptr<GstBuffer> held = make_buffer(frame.view());
      displaying.push(adopt(gst_buffer_ref(held.get())));
      const Ptr<GstCaps> caps = make_caps(frame.view());
      const HostFrame drawn = copy_to_host_frame(displaying.pull().get(), caps.get());
      g_assert_cmpint(max_difference(copy_to_host_frame(held.get(), caps.get()), frame), ==, 0);
      g_assert_cmpint(max_difference(drawn, baseline.process(frame)), >, 0);
      assert_equal_structures(displaying.pop_results().at(0).get(),
                              baseline.pop_results().at(0).get());
      g_assert_cmpint(
          max_difference(drawn, Harness(Backend::kCpu, element + " display=true").process(frame)),
          ==, 0);
    }
  }
}

void test_alarms_end_on_reset(Backend backend) {
  for (const bool seeks : {true, false}) {
    Harness harness(backend, "cudatilestats below=24 events-only=true");
    harness.process(make_flat_frame(0));
    if (seeks) harness.flush();
    for (int i = 0; i < 30; ++i) harness.process(make_flat_frame(120, {seeks ? 80 : 40, 80}));
    harness.flush();
    const std::vector<ResultFields> results = harness.pop_results();
    g_assert_cmpuint(results.size(), ==, 2);
    g_assert_cmpuint(results[0].get_numbers("active").size(), ==, 4);
    g_assert_true(results[1].get_numbers("active").empty());
  }
}

void test_transparent_pixels_have_no_hue(Backend backend) {
  Harness harness(backend, "cudahsvhist");
  cv::Mat4b masked(48, 64, {0, 255, 0, 0});
  for (int i = 0; i < 2; ++i) harness.process({kBGRA, masked});
  masked(cv::Rect(0, 0, 8, 8)) = cv::Vec4b(255, 10, 0, 1);
  harness.process({kBGRA, masked});
  const std::vector<ResultFields> results = harness.pop_results();
  g_assert_cmpfloat(results.at(1)["distance"], ==, 0);
  g_assert_cmpfloat(results[1]["dominant-hue"], ==, -1);
  g_assert_cmpfloat(results[1]["colorful-fraction"], ==, 0);
  g_assert_cmpfloat(results.at(2)["dominant-hue"], <, 15);
  g_assert_cmpfloat(results[2]["colorful-fraction"], ==, 1);
}

void test_high_bit_depth_results_equal_8_bit(Backend backend) {
  const cv::Mat scene = make_random_scene({161, 121});
  for (const auto& [name, format_8bit] : {std::pair{"P010_10LE", kNV12},
                                          {"P012_LE", kNV12},
                                          {"P016_LE", kNV12},
                                          {"I420_10LE", kI420},
                                          {"Y444_16LE", kY444}}) {
    const HostFrame high_depth(*find_format(name), scene);
    high_depth.add_low_bit_noise(1);
    for (const char* element :
         {"cudahsvhist", "cudatilestats", "cudaholefill", "cudameanshift mode=segment"}) {
      Harness harness(backend, element);
      const cv::Mat3b high_depth_output = harness.process(high_depth).to_rgb();
      g_assert_cmpfloat(
          cv::norm(high_depth_output, harness.process({format_8bit, scene}).to_rgb(), cv::NORM_INF),
          ==, 0);
      const std::vector<ResultFields> results = harness.pop_results();
      const auto format_results = [&](int i) {
        const auto fields = adopt(gst_structure_copy(results.at(i).get()));
        gst_structure_remove_fields(fields.get(), "timestamp", "stream-time", "running-time",
                                    nullptr);
        return take_string(gst_structure_to_string(fields.get()));
      };
      assert_equal(format_results(0), format_results(1));
    }
  }
}

// Long and short frame intervals alternate, so the automatic launch mode changes. The settings
// change too, so that buffers grow while launches are pending.
void test_launch_mode_changes_preserve_results() {
  g_setenv("CUDAVISION_LAUNCH_MODE", "auto", TRUE);
  for (const auto& [element, property] : {std::pair{"cudahsvhist", "hue-bins"},
                                          {"cudaholefill", "max-blobs"},
                                          {"cudatilestats", "columns"}}) {
    Harness cpu(Backend::kCpu, element);
    Harness cuda(Backend::kCuda, element);
    for (int i = 0; i < 12; ++i) {
      const HostFrame frame(kNV12, make_random_scene({320, 240}));
      if (i % 4 < 2) g_usleep(5000);
      for (const Harness* harness : {&cpu, &cuda})
        harness->set(property, std::to_string(1 + i / 2 * 30));
      g_assert_cmpint(max_difference(cpu.process(frame), cuda.process(frame)), ==, 0);
      assert_equal_structures(cpu.pop_results().at(0).get(), cuda.pop_results().at(0).get());
    }
  }
}

const Suite suite([] {
  add_backend_tests("/analyzers/high-bit-depth-results-equal-8-bit",
                    test_high_bit_depth_results_equal_8_bit);
  add_backend_tests("/analyzers/alarms-end-on-reset", test_alarms_end_on_reset);
  add_backend_tests("/analyzers/transparent-pixels-have-no-hue",
                    test_transparent_pixels_have_no_hue);
  add_gpu_test("/analyzers/launch-mode-changes-preserve-results",
               test_launch_mode_changes_preserve_results);
  add_backend_tests("/analyzers/buffers-pass-through", test_buffers_pass_through);
  add_backend_tests("/analyzers/histogram-fields", test_histogram_fields);
  add_backend_tests("/analyzers/hue-follows-colorimetry", test_hue_follows_colorimetry);
  add_backend_tests("/analyzers/cut-is-detected-and-pan-is-not",
                    test_cut_is_detected_and_pan_is_not);
  add_backend_tests("/analyzers/tile-fields", test_tile_fields);
  add_backend_tests("/analyzers/motion-in-one-tile", test_motion_in_one_tile);
  add_backend_tests("/analyzers/alarm-posts-one-start-and-one-end",
                    test_alarm_posts_one_start_and_one_end);
  add_backend_tests("/analyzers/caps-changes-and-flushes-post-no-event",
                    test_caps_changes_and_flushes_post_no_event);
  add_backend_tests("/analyzers/hold-reduces-events-on-real-footage",
                    test_hold_reduces_events_on_real_footage);
  add_backend_tests("/analyzers/display-preserves-results-and-input",
                    test_display_preserves_results_and_input);
});

}  // namespace
}  // namespace cudavision::test::analyzers_suite
