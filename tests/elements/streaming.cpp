#include <atomic>
#include <semaphore>
#include <set>
#include <thread>

#include "common/text.hpp"
#include "tests/support/harness.hpp"

namespace cudavision::test::streaming_suite {
namespace {

constexpr const char* kSmall = "video/x-raw,format=NV12,width=160,height=120";

// Returns the running times of the next `count` messages from `element`.
std::vector<double> wait_for_running_times(const Pipeline& pipeline, const char* element,
                                           size_t count) {
  std::vector<double> times;
  while (times.size() < count) {
    const Ptr<GstMessage> message =
        pipeline.wait_for_message(GST_MESSAGE_ELEMENT | GST_MESSAGE_ERROR);
    if (message->type == GST_MESSAGE_ERROR) g_error("%s", get_message_text(message.get()).c_str());
    if (gst_message_has_name(message.get(), element)) {
      times.push_back(ResultFields(gst_message_get_structure(message.get()))["running-time"]);
    }
  }
  return times;
}

void test_adds_no_latency(Backend backend) {
  const auto query_latency = [](const std::string& elements) {
    Pipeline pipeline(
        format_text("videotestsrc name=source is-live=true num-buffers=5 ! {} ! {} ! fakesink "
                    "name=sink sync=true",
                    kSmall, elements));
    GstClockTime newest = 0;
    pipeline.watch_buffers("source", "src", [&](GstBuffer* buffer) { newest = buffer->pts; });
    pipeline.watch_buffers("sink", "sink",
                           [&](GstBuffer* buffer) { g_assert_cmpuint(buffer->pts, ==, newest); });
    pipeline.run();
    const auto query = adopt(gst_query_new_latency());
    g_assert_true(gst_element_query(pipeline.get(), query.get()));
    return take_string(gst_structure_to_string(gst_query_get_structure(query.get())));
  };
  assert_equal(query_latency(make_chain(backend)), query_latency("identity"));
}

void test_slow_filter_drops_frames_for_qos(Backend backend) {
  Pipeline pipeline(with_backend(
      backend, format_text("videotestsrc is-live=true num-buffers=60 ! {} ! queue ! cudahsvhist "
                           "! cudameanshift name=slow spatial-radius=2 ! "
                           "fakesink name=sink sync=true qos=true",
                           kSmall)));
  int filtered = 0;
  GstClockTime last = 0;
  pipeline.watch_buffers("slow", "src", [&](GstBuffer* buffer) {
    if (++filtered <= 3) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    last = buffer->pts;
  });
  int analyzed = 0;
  pipeline.run([&](Ptr<GstMessage>) { ++analyzed; });
  g_assert_cmpint(analyzed, ==, 60);
  g_assert_cmpint(filtered, <, 60);
  g_assert_cmpuint(last, >, GST_SECOND * 3 / 2);
}

void test_lossy_stream_stops_and_resumes(Backend backend) {
  if (!has_element("x264enc")) return;
  Pipeline receiver(
      "udpsrc name=socket address=127.0.0.1 port=0 "
      "caps=application/x-rtp,media=video,encoding-name=H264,clock-rate=90000 ! "
      "rtpjitterbuffer latency=40 ! rtph264depay ! h264parse ! decodebin ! videoconvert ! " +
      make_chain(backend) + " ! fakesink sync=true");
  std::atomic<int> received = 0;
  receiver.watch_buffers("e0", "sink", [&](GstBuffer*) { ++received; });
  receiver.play();
  int port = 0;
  g_object_get(receiver.element("socket").get(), "port", &port, nullptr);
  int analyzed = 0;
  for (const int width : {320, 480}) {
    const Pipeline sender(format_text(
        "videotestsrc is-live=true num-buffers=900 pattern=ball ! "
        "video/x-raw,format=I420,width={},height=240 ! "
        "x264enc tune=zerolatency key-int-max=5 ! rtph264pay config-interval=-1 mtu=300 ! "
        "identity drop-probability=0.03 ! udpsink host=127.0.0.1 port={}",
        width, port));
    sender.play();
    for (int matching = 0; matching < 15;) {
      const Ptr<GstMessage> message =
          receiver.wait_for_message(GST_MESSAGE_ELEMENT | GST_MESSAGE_ERROR);
      if (message->type == GST_MESSAGE_ERROR)
        g_error("%s", get_message_text(message.get()).c_str());
      if (!gst_message_has_name(message.get(), "cudahsvhist")) continue;
      ++analyzed;
      matching += ResultFields(gst_message_get_structure(message.get()))["width"] == width ? 1 : 0;
    }
    sender.stop();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
  }
  gst_element_send_event(receiver.get(), gst_event_new_eos());
  receiver.run([&](Ptr<GstMessage> message) {
    analyzed += gst_message_has_name(message.get(), "cudahsvhist");
  });
  g_assert_cmpint(analyzed, ==, received);
}

void test_seeks_reset_state(Backend backend) {
  const Pipeline pipeline(with_backend(
      backend,
      format_text(
          "videotestsrc pattern=ball ! {} ! cudatilestats source=difference ! fakesink sync=true",
          kSmall)));
  pipeline.play();
  wait_for_running_times(pipeline, "cudatilestats", 2);
  for (const int second : {50, 10, 90}) {
    g_assert_true(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                          second * GST_SECOND));
    double time = -1;
    while (std::abs(time - second) > 5) {
      time = ResultFields(gst_message_get_structure(
                 pipeline.wait_for_message(GST_MESSAGE_ELEMENT).get()))["stream-time"] /
             1e9;
    }
    g_assert_cmpfloat_with_epsilon(time, second + 1 / 30.0, 1e-3);
  }
}

void test_gaps_pass_through(Backend backend) {
  for (const std::string& element : get_elements()) {
    Harness harness(backend, element);
    const HostFrame before = harness.process(make_flat_frame(200));
    const guint events = gst_harness_events_received(harness.get());
    g_assert_true(
        gst_harness_push_event(harness.get(), gst_event_new_gap(GST_SECOND / 30, GST_SECOND / 30)));
    g_assert_cmpuint(gst_harness_events_received(harness.get()), ==, events + 1);
    auto empty = adopt(gst_buffer_new());
    GST_BUFFER_FLAG_SET(empty.get(), GST_BUFFER_FLAG_GAP);
    g_assert_cmpint(harness.push(std::move(empty)), ==, GST_FLOW_OK);
    g_assert_cmpuint(gst_buffer_get_size(harness.pull().get()), ==, 0);
    g_assert_cmpint(max_difference(harness.process(make_flat_frame(200)), before), ==, 0);
  }
}

void test_caps_change_mid_stream(Backend backend) {
  for (const std::string& element : get_elements()) {
    const std::string description =
        element + (element.starts_with("cudawarp") || element.starts_with("cudameanshift")
                       ? ""
                       : " display=true");
    Harness harness(backend, description);
    for (int i = 0; i < scale_case_count(25); ++i) {
      const HostFrame frame(random_format(), make_random_scene(random_size(200)));
      const char* colorimetry = is_yuv(frame.view().format.layout) && g_test_rand_bit()
                                    ? ",colorimetry=bt601,interlace-mode=interleaved"
                                    : "";
      if (*colorimetry != '\0' && frame.view().size.height % 4 != 0) continue;
      g_assert_cmpint(
          max_difference(harness.process(frame, colorimetry),
                         Harness(Backend::kCpu, description).process(frame, colorimetry)),
          ==, 0);
    }
  }
}

void test_element_is_inserted_and_removed(Backend backend) {
  Pipeline pipeline(
      with_backend(backend, format_text("videotestsrc num-buffers=60 ! {} ! cudawarp name=before ! "
                                        "cudaholefill name=after ! cudahsvhist ! fakesink",
                                        kSmall)));
  const auto before = pipeline.element("before");
  const auto after = pipeline.element("after");
  std::set<GstBufferPool*> pools;
  pipeline.watch_buffers("before", "src", [&](GstBuffer* buffer) { pools.insert(buffer->pool); });
  int frames = 0;
  Ptr<GstElement> inserted;
  pipeline.watch_buffers("before", "sink", [&](GstBuffer*) {
    if (++frames % 10 != 0) return;
    if (inserted) {
      gst_element_set_state(inserted.get(), GST_STATE_NULL);
      gst_bin_remove(GST_BIN(pipeline.get()), std::exchange(inserted, nullptr).get());
      g_assert_true(gst_element_link(before.get(), after.get()));
      return;
    }
    inserted = ref_object(
        gst_parse_launch(with_backend(backend, "cudameanshift mode=segment").c_str(), nullptr));
    gst_bin_add(GST_BIN(pipeline.get()), inserted.get());
    gst_element_unlink(before.get(), after.get());
    g_assert_true(gst_element_link_many(before.get(), inserted.get(), after.get(), nullptr));
    gst_element_set_state(inserted.get(), GST_STATE_PLAYING);
  });
  std::multiset<std::string> names;
  pipeline.run([&](Ptr<GstMessage> message) {
    names.insert(gst_structure_get_name(gst_message_get_structure(message.get())));
  });
  g_assert_cmpuint(names.count("cudahsvhist"), ==, 60);
  g_assert_cmpuint(names.count("cudameanshift"), ==, 30);
  g_assert_cmpuint(pools.size(), ==, 1);
}

// The frame would take many minutes.
void test_stop_cancels_a_slow_frame() {
  Pipeline pipeline(
      "videotestsrc pattern=snow ! video/x-raw,format=RGBA,width=3840,height=2160 ! cudameanshift "
      "name=slow backend=cpu spatial-radius=64 max-iterations=100 epsilon=0 ! fakesink");
  std::binary_semaphore started(0);
  pipeline.watch_buffers("slow", "sink", [&](GstBuffer*) { started.release(); });
  pipeline.watch_buffers("slow", "src", [](GstBuffer*) { g_assert_not_reached(); });
  pipeline.play();
  started.acquire();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  gst_element_set_state(pipeline.get(), GST_STATE_READY);
  g_assert_null(gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), GST_MESSAGE_ERROR));
}

const Suite suite([] {
  add_test("/streaming/stop-cancels-a-slow-frame", test_stop_cancels_a_slow_frame);
  add_backend_tests("/streaming/adds-no-latency", test_adds_no_latency);
  add_backend_tests("/streaming/slow-filter-drops-frames-for-qos",
                    test_slow_filter_drops_frames_for_qos);
  add_backend_tests("/streaming/lossy-stream-stops-and-resumes",
                    test_lossy_stream_stops_and_resumes);
  add_backend_tests("/streaming/seeks-reset-state", test_seeks_reset_state);
  add_backend_tests("/streaming/gaps-pass-through", test_gaps_pass_through);
  add_backend_tests("/streaming/caps-change-mid-stream", test_caps_change_mid_stream);
  add_backend_tests("/streaming/element-is-inserted-and-removed",
                    test_element_is_inserted_and_removed);
});

}  // namespace
}  // namespace cudavision::test::streaming_suite
