#include <gst/controller/controller.h>

#include <atomic>
#include <thread>

#include "common/text.hpp"
#include "tests/support/harness.hpp"

namespace cudavision::test::properties_suite {
namespace {

constexpr const char* kMirror = "100%,0% 0%,0% 0%,100% 100%,100%";

std::string get_property_text(GstElement* element, const char* name) {
  GValue value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(element), name, g_value_init(&value, G_TYPE_STRING));
  std::string text = take_string(g_value_dup_string(&value));
  g_value_unset(&value);
  return text;
}

void test_invalid_values_stop_the_pipeline(Backend backend) {
  for (const auto& [element, pattern] : {
           std::pair{R"(cudawarp src-quad="0,0 9,0 0,9 9,9")", "src-quad: *crossed*"},
           {R"(cudawarp dst-quad="0,0 5,0 9,0 0,9")", "dst-quad: *line*"},
           {R"(cudawarp src-quad="0,0 9,0 9,9 0")", "src-quad: *8 numbers*"},
           {"cudawarp matrix=1,0,0,0,1,0,0,0,nan", "matrix: *finite*"},
           {"cudaholefill connectivity=6", "connectivity: *4 or 8*"},
           {R"(cudamotion region="1,2 3,4")", "region: *3 to 256 points*has 2"},
           {R"(cudamotion ignore="1,2 3,4 5")", "ignore: points take 2 numbers each*"},
           {R"(cudatrack lines="1,2 3,4 5,6 7,8")", "lines: *put | between lines"},
           {R"(cudatrack lines="1,2 1,2")", "lines: *same point"},
           {R"(cudatrack zones="1,2 3,4 5,x")", "zones: *not a number"},
           {"cudatilestats events-only=true", "events-only: *above or below*"},
           {"cudatilestats columns=700", "columns: *640*"},
           {"cudatilestats rows=500", "rows: *480*"},
           {"cudatilestats tile-width=1 tile-height=1", "tile-width and tile-height: *262144"},
       }) {
    Pipeline pipeline(with_backend(
        backend, format_text("videotestsrc num-buffers=3 ! video/x-raw,width=640,height=480 ! "
                             "{} ! fakesink name=sink",
                             element)));
    pipeline.watch_buffers("sink", "sink", [](GstBuffer*) { g_assert_not_reached(); });
    assert_single_match(collect_texts(pipeline, GST_MESSAGE_ERROR), pattern);
  }
}

void test_invalid_values_while_playing_warn(Backend backend) {
  const HostFrame frame(kNV12, make_random_scene({64, 48}));
  for (const auto& [element, property, valid, invalid] : std::vector<std::array<const char*, 4>>{
           {"cudawarp", "src-quad", "5,5 60,2 55,40 3,44", "5,5 60,2 3,44 55,40"},
           {"cudawarp", "matrix", "1 0 4 0 1 0 0 0 1", "1 2 3"},
           {"cudaholefill", "connectivity", "4", "5"},
           {"cudaholefill", "channel", "Brightness", "alpha"},
           {"cudatilestats display=true", "columns", "3", "65"},
       }) {
    Harness harness(backend, element);
    harness.set(property, valid);
    const HostFrame before = harness.process(frame);
    harness.set(property, invalid);
    assert_single_match(harness.pop_texts(GST_MESSAGE_WARNING),
                        format_text("{}: *", property).c_str());
    assert_equal(get_property_text(harness.element(), property), valid);
    g_assert_cmpint(max_difference(harness.process(frame), before), ==, 0);
  }
}

void test_invalid_output_size_warns(Backend backend) {
  Harness harness(backend, "cudawarp width=40");
  gst_harness_set_sink_caps_str(harness.get(), "video/x-raw,width=[1,50000],height=[1,100]");
  const HostFrame frame = make_flat_frame(9, {80, 40});
  harness.process(frame);
  for (const auto& [property, value, pattern] : std::vector<std::array<const char*, 3>>{
           {"width", "400", "width: downstream rejects the output size 400x200*"},
           {"height", "101", "height: downstream rejects the output size 40x101*"},
       }) {
    harness.set(property, value);
    assert_single_match(harness.pop_texts(GST_MESSAGE_WARNING), pattern);
    assert_equal(harness.process(frame).view().size, Size({40, 20}));
  }
  g_object_set(harness.element(), "width", 0, "height", 9000, nullptr);
  assert_single_match(harness.pop_texts(GST_MESSAGE_WARNING),
                      "width and height: *18000x9000*limit*");
  assert_equal(get_property_text(harness.element(), "width"), "40");
  g_object_set(harness.element(), "width", 400, "height", 50, nullptr);
  assert_equal(harness.process(frame).view().size, Size({400, 50}));
}

void test_values_set_together_are_checked_together(Backend backend) {
  Harness harness(backend, "cudatilestats");
  harness.process(make_flat_frame(0));
  g_object_set(harness.element(), "events-only", TRUE, "below", 24.0, nullptr);
  g_assert_true(harness.pop_texts(GST_MESSAGE_WARNING).empty());
  harness.process(make_flat_frame(0));
  g_assert_false(harness.pop_results().at(0).has("mean"));
}

void test_matrix_and_quads_clear_each_other() {
  const Harness harness(Backend::kCpu,
                        format_text(R"(cudawarp src-quad="{0}" dst-quad="{0}")", kMirror));
  harness.set("matrix", "1 0 0 0 1 0 0 0 1");
  g_assert_true(get_property_text(harness.element(), "src-quad").empty());
  g_assert_true(get_property_text(harness.element(), "dst-quad").empty());
  harness.set("dst-quad", kMirror);
  g_assert_true(get_property_text(harness.element(), "matrix").empty());
}

void test_quad_changes_without_renegotiation(Backend backend) {
  Harness harness(backend, "cudawarp");
  harness.process(make_flat_frame(200));
  const guint events = gst_harness_events_received(harness.get());
  for (int x = 0; x < 40; ++x) {
    harness.set("dst-quad", format_text("{0},0 {1},0 {1},79 {0},79", x, x + 79));
    g_assert_cmpint(cv::countNonZero(harness.process(make_flat_frame(200)).to_luma()), ==,
                    80 * (80 - x));
  }
  g_assert_cmpuint(gst_harness_events_received(harness.get()), ==, events);
}

void test_controller_sets_properties(Backend backend) {
  Harness harness(backend, "cudatilestats");
  const auto ramp = adopt(gst_interpolation_control_source_new());
  g_object_set(ramp.get(), "mode", GST_INTERPOLATION_MODE_NONE, nullptr);
  for (int i = 0; i < 5; ++i) {
    gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(ramp.get()),
                                       i * (GST_SECOND / 30), i + 1);
  }
  gst_object_add_control_binding(GST_OBJECT(harness.element()),
                                 gst_direct_control_binding_new_absolute(
                                     GST_OBJECT(harness.element()), "columns", ramp.get()));
  for (int i = 0; i < 5; ++i) {
    harness.process(make_flat_frame(0));
    g_assert_cmpfloat(harness.pop_results().at(0)["columns"], ==, i + 1);
  }
}

std::string make_random_value(GParamSpec* spec) {
  if (G_IS_PARAM_SPEC_BOOLEAN(spec)) return g_test_rand_bit() ? "true" : "false";
  if (G_IS_PARAM_SPEC_ENUM(spec)) {
    return std::to_string(random_int(0, G_PARAM_SPEC_ENUM(spec)->enum_class->maximum));
  }
  if (G_IS_PARAM_SPEC_STRING(spec)) {
    return std::array{kMirror, "1 0 3 0 1 2 0 0 1", "nonsense", ""}[random_int(0, 3)];
  }
  if (G_IS_PARAM_SPEC_DOUBLE(spec)) return std::to_string(random_int(0, 1));
  if (!G_IS_PARAM_SPEC_INT(spec)) return std::to_string(random_int(0, 1 << 30));
  return std::to_string(
      random_int(G_PARAM_SPEC_INT(spec)->minimum,
                 std::min(G_PARAM_SPEC_INT(spec)->maximum, G_PARAM_SPEC_INT(spec)->minimum + 20)));
}

void test_concurrent_changes(Backend backend) {
  const HostFrame frame(kRGBA, make_random_scene({24, 20}));
  for (const std::string& element : get_elements()) {
    Harness harness(backend, element);
    harness.process(frame);
    guint count = 0;
    g_autofree GParamSpec** specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(harness.element()), &count);
    std::vector<std::pair<const char*, std::string>> changes;
    for (guint i = 0; i < 20 * count; ++i) {
      GParamSpec* spec = specs[i % count];
      if ((spec->flags & GST_PARAM_MUTABLE_PLAYING) != 0) {
        changes.emplace_back(spec->name, make_random_value(spec));
      }
    }
    g_assert_cmpuint(changes.size(), >=, 20UL * 7);
    std::atomic<int> frames = 0;
    const std::jthread setter([&](const std::stop_token& stop) {
      for (size_t i = 0; !stop.stop_requested(); i = (i + 1) % changes.size()) {
        harness.set(changes[i].first, changes[i].second);
        get_property_text(harness.element(), changes[i].first);
        std::this_thread::yield();
      }
    });
    for (; frames < 300; ++frames) {
      harness.process(frame);
      g_assert_true(harness.pop_texts(GST_MESSAGE_ERROR).empty());
    }
  }
}

// Either pair of quads gives the identity; one of each would mirror the frame.
void test_changes_are_atomic(Backend backend) {
  Harness harness(backend, "cudawarp");
  const HostFrame frame(kGRAY8, make_random_scene({24, 20}));
  const std::jthread setter([&](const std::stop_token& stop) {
    for (const char* quad = kMirror; !stop.stop_requested();
         quad = quad == nullptr ? kMirror : nullptr) {
      g_object_set(harness.element(), "src-quad", quad, "dst-quad", quad, nullptr);
      std::this_thread::yield();
    }
  });
  for (int i = 0; i < 1000; ++i)
    g_assert_cmpint(max_difference(harness.process(frame), frame), ==, 0);
}

void test_invalid_value_does_not_discard_a_valid_one(Backend backend) {
  Harness harness(backend, "cudaholefill");
  harness.process(make_flat_frame(0));
  gst_bus_set_flushing(harness.bus(), TRUE);
  const std::jthread invalid_setter([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) g_object_set(harness.element(), "connectivity", 5, nullptr);
  });
  for (int area = 0; area < 50'000; ++area) {
    g_object_set(harness.element(), "max-speck-area", area, nullptr);
    int read_back = -1;
    int connectivity = 0;
    g_object_get(harness.element(), "max-speck-area", &read_back, "connectivity", &connectivity,
                 nullptr);
    assert_equal(read_back, area);
    g_assert_cmpint(connectivity, ==, 8);
  }
}

void test_frozen_notifications_apply_values(Backend backend) {
  Harness harness(backend, "cudatilestats");
  harness.process(make_flat_frame(0));
  const auto get_columns_on_another_thread = [&] {
    std::jthread([&] { harness.process(make_flat_frame(0)); }).join();
    return harness.pop_results().back()["columns"];
  };
  g_object_freeze_notify(G_OBJECT(harness.element()));
  harness.set("columns", "5");
  assert_equal(get_property_text(harness.element(), "columns"), "5");
  g_assert_cmpfloat(get_columns_on_another_thread(), ==, 5);
  harness.set("columns", "6");
  harness.set("columns", "999");
  assert_equal(get_property_text(harness.element(), "columns"), "6");
  assert_single_match(harness.pop_texts(GST_MESSAGE_WARNING), "columns: *");
  harness.set("columns", "7");
  harness.process(make_flat_frame(0));
  g_assert_cmpfloat(harness.pop_results().back()["columns"], ==, 7);
  std::jthread([&] { harness.set("columns", "8"); }).join();
  g_object_thaw_notify(G_OBJECT(harness.element()));
  g_assert_cmpfloat(get_columns_on_another_thread(), ==, 8);
}

void test_active_backend_notifies(Backend backend) {
  std::vector<std::string> backends;
  const Pipeline pipeline(
      with_backend(backend, make_test_source() + " ! cudawarp name=warp ! fakesink"));
  const auto on_notify = +[](GstElement* element, GParamSpec*, std::vector<std::string>* all) {
    all->push_back(get_property_text(element, "active-backend"));
  };
  g_signal_connect(pipeline.element("warp").get(), "notify::active-backend", G_CALLBACK(on_notify),
                   &backends);
  pipeline.run();
  pipeline.stop();
  g_assert_cmpuint(backends.size(), ==, 2);
  assert_equal(backends[0], (backend == Backend::kCpu ? "CPU" : "NVIDIA GPU"));
  g_assert_true(backends[1].starts_with("CUDA if"));
}

const Suite suite([] {
  add_backend_tests("/properties/frozen-notifications-apply-values",
                    test_frozen_notifications_apply_values);
  add_backend_tests("/properties/active-backend-notifies", test_active_backend_notifies);
  add_backend_tests("/properties/threads/invalid-value-does-not-discard-a-valid-one",
                    test_invalid_value_does_not_discard_a_valid_one);
  add_backend_tests("/properties/invalid-values-stop-the-pipeline",
                    test_invalid_values_stop_the_pipeline);
  add_backend_tests("/properties/invalid-values-while-playing-warn",
                    test_invalid_values_while_playing_warn);
  add_backend_tests("/properties/invalid-output-size-warns", test_invalid_output_size_warns);
  add_backend_tests("/properties/values-set-together-are-checked-together",
                    test_values_set_together_are_checked_together);
  add_test("/properties/matrix-and-quads-clear-each-other", test_matrix_and_quads_clear_each_other);
  add_backend_tests("/properties/quad-changes-without-renegotiation",
                    test_quad_changes_without_renegotiation);
  add_backend_tests("/properties/controller-sets-properties", test_controller_sets_properties);
  add_backend_tests("/properties/threads/concurrent-changes", test_concurrent_changes);
  add_backend_tests("/properties/threads/changes-are-atomic", test_changes_are_atomic);
});

}  // namespace
}  // namespace cudavision::test::properties_suite
