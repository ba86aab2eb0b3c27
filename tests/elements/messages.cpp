#include <atomic>
#include <thread>

#include "tests/support/harness.hpp"

namespace cudavision::test::messages_suite {
namespace {

// Its messages take about 6 MB each.
constexpr const char* kVerbose = "cudatilestats tile-width=1 tile-height=1";
constexpr Size kVerboseSize{256, 256};

void test_messages_carry_frame_times(Backend backend) {
  Harness harness(backend, "cudaholefill");
  harness.set_caps_for(make_flat_frame(0));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.time = 5 * GST_SECOND;
  segment.base = 7 * GST_SECOND;
  gst_harness_push_event(harness.get(), gst_event_new_segment(&segment));
  harness.process(make_flat_frame(0));
  const std::vector<ResultFields> results = harness.pop_results();
  g_assert_cmpfloat(results.at(0)["timestamp"], ==, 0);
  g_assert_cmpfloat(results[0]["stream-time"], ==, 5e9);
  g_assert_cmpfloat(results[0]["running-time"], ==, 7e9);
  g_assert_cmpfloat(results[0]["duration"], ==, 33'333'333);
}

void test_interval_never_hides_an_event(Backend backend) {
  Harness harness(backend, "cudatilestats interval=1000000000 above=100 hold=0");
  for (int i = 0; i < 61; ++i) harness.process(make_flat_frame(i == 10 ? 200 : 0));
  std::vector<int> frames;
  for (const ResultFields& fields : harness.pop_results()) {
    frames.push_back(cvRound(fields["timestamp"] * 30e-9));
  }
  assert_equal(frames, std::vector({0, 10, 11, 30, 60}));
}

void test_frames_without_timestamps_use_the_frame_rate(Backend backend) {
  Harness harness(backend, "cudatilestats above=100 events-only=true");
  harness.set_caps_for(make_flat_frame(0));
  for (int i = 0; i < 17; ++i) {
    g_assert_cmpint(
        gst_harness_push(harness.get(),
                         make_buffer(make_flat_frame(i == 0 ? 200 : 0).view()).release()),
        ==, GST_FLOW_OK);
    g_assert_cmpuint(harness.pop_results().size(), ==, i == 0 || i == 16 ? 1 : 0);
  }
}

void test_metas_equal_messages(Backend backend) {
  for (const auto& [element, meta_name] :
       {std::pair{"cudahsvhist", "CudaVisionHsvHistMeta"},
        {"cudatilestats", "CudaVisionTileStatsMeta"},
        {"cudaholefill", "CudaVisionHoleFillMeta"},
        {"cudameanshift mode=segment", "CudaVisionMeanShiftMeta"}}) {
    Harness harness(backend,
                    std::string(element) + " name=mine attach-meta=true interval=1000000000");
    const HostFrame frame(kRGBA, make_random_scene({60, 50}));
    harness.set_caps_for(frame);
    const Ptr<GstBuffer> held = make_buffer(frame.view());
    harness.push(adopt(gst_buffer_ref(held.get())));
    harness.push(make_buffer(frame.view()));
    g_assert_null(gst_buffer_get_custom_meta(held.get(), meta_name));

    const std::vector<ResultFields> results = harness.pop_results();
    g_assert_cmpuint(results.size(), ==, 1);
    const auto fields = adopt(gst_structure_copy(gst_custom_meta_get_structure(
        gst_buffer_get_custom_meta(harness.pull().get(), meta_name))));
    g_assert_cmpstr(gst_structure_get_string(fields.get(), "element"), ==, "mine");
    gst_structure_remove_field(fields.get(), "element");
    gst_structure_set_name(fields.get(), gst_structure_get_name(results[0].get()));
    assert_equal_structures(fields.get(), results[0].get());
    g_assert_cmpfloat(get_meta_fields(harness.pull().get(), meta_name)["timestamp"], ==,
                      33'333'333);
  }
}

void test_qos_drops_only_without_messages(Backend backend) {
  for (const auto& [element, posts] : {std::pair{"cudahsvhist", true},
                                       {"cudaholefill", true},
                                       {"cudameanshift mode=segment", true},
                                       {"cudameanshift", false},
                                       {"cudawarp", false},
                                       {"cudahsvhist post-messages=false", false}}) {
    Harness harness(backend, element);
    harness.process(make_flat_frame(0));
    gst_harness_push_upstream_event(
        harness.get(), gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, GST_SECOND / 4, 0));
    for (int i = 1; i < 30; ++i) harness.push(make_buffer(make_flat_frame(0).view()));
    g_assert_cmpuint(harness.pop_results().size(), ==, posts ? 30 : 0);
    const guint passed = gst_harness_buffers_received(harness.get());
    g_assert_cmpuint(passed, >=, posts ? 30 : 11);
    g_assert_cmpuint(passed, <=, posts ? 30 : 29);
  }
}

void test_unread_bus_is_bounded(Backend backend) {
  Harness harness(backend, kVerbose);
  for (int i = 0; i < 40; ++i) harness.process(make_flat_frame(0, kVerboseSize));
  int results = 0;
  std::vector<std::string> warnings;
  while (const auto message = adopt(gst_bus_pop(harness.bus()))) {
    results += message->type == GST_MESSAGE_ELEMENT ? 1 : 0;
    if (message->type == GST_MESSAGE_WARNING) warnings.push_back(get_message_text(message.get()));
  }
  g_assert_cmpint(results, ==, 11);
  assert_single_match(warnings, "64 MB of messages are unread*");
  harness.process(make_flat_frame(0, kVerboseSize));
  g_assert_cmpuint(harness.pop_results().size(), ==, 1);
}

void test_slow_reader_loses_nothing(Backend backend) {
  Harness harness(backend, kVerbose);
  std::atomic<int> pushed = 0;
  const std::jthread streaming([&] {
    for (; pushed < 24; ++pushed) harness.process(make_flat_frame(0, kVerboseSize));
  });
  for (int read = 0; read < 24; ++read) {
    std::this_thread::sleep_for(std::chrono::milliseconds(60));
    const auto message =
        adopt(gst_bus_timed_pop_filtered(harness.bus(), 60 * GST_SECOND, GST_MESSAGE_ELEMENT));
    guint64 timestamp = 0;
    gst_structure_get_uint64(gst_message_get_structure(message.get()), "timestamp", &timestamp);
    g_assert_cmpuint(timestamp, ==, gst_util_uint64_scale_int(GST_SECOND, read, 30));
    g_assert_cmpint(pushed - read, <=, 11);
  }
}

void test_reader_may_keep_all_messages(Backend backend) {
  Harness harness(backend, kVerbose);
  std::vector<Ptr<GstMessage>> kept;
  for (int i = 0; i < 30; ++i) {
    harness.process(make_flat_frame(0, kVerboseSize));
    kept.emplace_back(gst_bus_pop_filtered(harness.bus(), GST_MESSAGE_ELEMENT));
    g_assert_nonnull(kept.back().get());
  }
}

void test_events_have_a_separate_limit(Backend backend) {
  Harness harness(backend, std::string(kVerbose) + " above=100 hold=0");
  const auto count_state_changes = [&](int frames, int period) {
    for (int i = 0; i < frames; ++i)
      harness.process(make_flat_frame(i / period % 2 * 200, kVerboseSize));
    int changes = 0;
    bool was_active = false;
    while (const auto message = adopt(gst_bus_pop_filtered(harness.bus(), GST_MESSAGE_ELEMENT))) {
      const bool is_active = gst_value_array_get_size(gst_structure_get_value(
                                 gst_message_get_structure(message.get()), "active")) > 0;
      changes += std::exchange(was_active, is_active) != is_active ? 1 : 0;
    }
    return changes;
  };
  g_assert_cmpint(count_state_changes(42, 6), ==, 6);
  g_assert_cmpint(count_state_changes(30, 1), <, 15);
}

const Suite suite([] {
  add_backend_tests("/messages/reader-may-keep-all-messages", test_reader_may_keep_all_messages);
  add_backend_tests("/messages/events-have-a-separate-limit", test_events_have_a_separate_limit);
  add_backend_tests("/messages/messages-carry-frame-times", test_messages_carry_frame_times);
  add_backend_tests("/messages/interval-never-hides-an-event", test_interval_never_hides_an_event);
  add_backend_tests("/messages/frames-without-timestamps-use-the-frame-rate",
                    test_frames_without_timestamps_use_the_frame_rate);
  add_backend_tests("/messages/metas-equal-messages", test_metas_equal_messages);
  add_backend_tests("/messages/qos-drops-only-without-messages",
                    test_qos_drops_only_without_messages);
  add_backend_tests("/messages/unread-bus-is-bounded", test_unread_bus_is_bounded);
  add_backend_tests("/messages/slow-reader-loses-nothing", test_slow_reader_loses_nothing);
});

}  // namespace
}  // namespace cudavision::test::messages_suite
