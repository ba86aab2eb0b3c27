#include <gst/analytics/analytics.h>

#include "tests/support/harness.hpp"

// cudatrack after a third-party detector.
namespace cudavision::test::tracking_suite {
namespace {

using Numbers = std::vector<double>;

// A car of 20 by 20 pixels, with its bottom at `y`.
Ptr<GstBuffer> push_car(Harness& harness, const HostFrame& frame, int y) {
  harness.set_caps_for(frame);
  Ptr<GstBuffer> buffer = make_buffer(frame.view());
  GstAnalyticsODMtd car;
  gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(buffer.get()),
                                         g_quark_from_string("car"), 100, y - 20, 20, 20, 1, &car);
  harness.push(std::move(buffer));
  return harness.pull();
}

void test_fields_and_entries(Backend backend) {
  Harness harness(
      backend,
      R"(cudatrack lines="0%,50% 100%,50%" zones="0,150 300,150 300,199 0,199" min-age=300000000)");
  Ptr<GstBuffer> out;
  for (int y = 40; y <= 160; y += 3) out = push_car(harness, make_flat_frame(0, {300, 200}), y);
  const std::vector<ResultFields> results = harness.pop_results();
  g_assert_true(results[8].get_structures("tracks").empty());
  const std::vector<ResultFields> crossings = results[22].get_structures("crossings");
  g_assert_cmpuint(crossings.size(), ==, 1);
  g_assert_cmpfloat(crossings[0]["line"], ==, 0);
  g_assert_cmpfloat(crossings[0]["id"], ==, 1);
  g_assert_cmpfloat(crossings[0]["forward"], ==, 1);
  g_assert_cmpstr(gst_structure_get_string(crossings[0].get(), "type"), ==, "car");
  const ResultFields& last = results.back();
  assert_equal(last.get_numbers("forward"), Numbers{1});
  assert_equal(last.get_numbers("backward"), Numbers{0});
  assert_equal(last.get_numbers("occupancy"), Numbers{1});
  const std::vector<ResultFields> tracks = last.get_structures("tracks");
  const ResultFields& track = tracks.at(0);
  g_assert_cmpstr(gst_structure_get_string(track.get(), "type"), ==, "car");
  g_assert_cmpfloat(track["id"], ==, 1);
  g_assert_cmpfloat(track["x"], ==, 100);
  g_assert_cmpfloat(track["y"], ==, 140);
  g_assert_cmpfloat(track["width"], ==, 20);
  g_assert_cmpfloat(track["height"], ==, 20);
  g_assert_cmpfloat_with_epsilon(track["velocity-y"], 90, 0.1);

  GstAnalyticsTrackingMtd entry;
  g_assert_true(gst_analytics_relation_meta_get_direct_related(
      gst_buffer_get_analytics_relation_meta(out.get()), 0, GST_ANALYTICS_REL_TYPE_RELATE_TO,
      gst_analytics_tracking_mtd_get_mtd_type(), nullptr, &entry));
  guint64 id = 0;
  GstClockTime first_seen = 1;
  GstClockTime last_seen = 0;
  gboolean is_lost = TRUE;
  gst_analytics_tracking_mtd_get_info(&entry, &id, &first_seen, &last_seen, &is_lost);
  g_assert_cmpint(id, ==, 1);
  g_assert_cmpint(first_seen, ==, 0);
  assert_equal(last_seen, out->pts);
  g_assert_false(is_lost);
}

void test_totals_survive_seeks_and_size_changes(Backend backend) {
  Harness harness(
      backend,
      R"(cudatrack lines="0%,50% 100%,50%" zones="0%,60% 100%,60% 100%,100% 0%,100%" events-only=true)");
  const auto drive = [&](int height) {
    for (int y = 40; y <= 160; y += 3) push_car(harness, make_flat_frame(0, {300, height}), y);
  };
  drive(200);
  harness.flush();
  drive(200);
  drive(220);
  harness.set("lines", "0%,50% 100%,50% | 0,60 300,60");
  harness.flush();
  drive(220);
  const std::vector<ResultFields> results = harness.pop_results();
  Numbers occupancies;
  for (const ResultFields& fields : results) {
    if (fields.get_structures("crossings").empty())
      occupancies.push_back(fields.get_numbers("occupancy").at(0));
  }
  assert_equal(occupancies, Numbers({1, 0, 1, 0, 1, 0, 1}));
  assert_equal(results.back().get_numbers("forward"), Numbers({4, 1}));
}

void test_display_marks_boxes_lines_and_zones(Backend backend) {
  Harness harness(
      backend,
      R"(cudatrack display=true min-age=0 lines="-900,-900 900,900" zones="200,20 280,20 280,900")");
  const HostFrame frame = make_flat_frame(0, {300, 200});
  const cv::Mat1b drawn =
      copy_to_host_frame(push_car(harness, frame, 180).get(), make_caps(frame.view()).get())
          .to_luma() > 100;
  for (const cv::Point point :
       {cv::Point(100, 170), {119, 170}, {70, 70}, {199, 199}, {240, 20}, {280, 199}})
    g_assert_true(drawn(point));
  g_assert_false(drawn(170, 110));
  // The id 1, above the box.
  const cv::Mat1b one({5, 3}, {0, 1, 0, 1, 1, 0, 0, 1, 0, 0, 1, 0, 1, 1, 1});
  for (int i = 0; i < 15; ++i)
    g_assert_cmpint(drawn(148 + i / 3 * 2, 100 + i % 3 * 2), ==, 255 * one(i));
}

void test_missing_detections_warn_once(Backend backend) {
  Harness harness(backend, "cudatrack");
  for (int i = 0; i < 60; ++i) harness.process(make_flat_frame(0));
  assert_single_match(harness.pop_texts(GST_MESSAGE_WARNING), "*detections*cudamotion*");
}

void test_lost_tracks_are_marked_and_leave_zones(Backend backend) {
  Harness harness(backend, R"(cudatrack zones="0%,0% 100%,0% 100%,100% 0%,100%" events-only=true)");
  const HostFrame frame = make_flat_frame(0, {300, 200});
  for (int i = 0; i < 31; ++i) push_car(harness, frame, 100);
  for (int i = 0; i < 60; ++i) {
    Ptr<GstBuffer> buffer = make_buffer(frame.view());
    gst_buffer_add_analytics_relation_meta(buffer.get());
    harness.push(std::move(buffer));
    buffer = harness.pull();
    GstAnalyticsTrackingMtd entry{0, gst_buffer_get_analytics_relation_meta(buffer.get())};
    gboolean is_lost = FALSE;
    if (i == 0)
      g_assert_true(
          gst_analytics_tracking_mtd_get_info(&entry, nullptr, nullptr, nullptr, &is_lost) &&
          is_lost);
  }
  const std::vector<ResultFields> results = harness.pop_results();
  assert_equal(results.size(), size_t{2});
  assert_equal(results[0].get_structures("zone-events").at(0)["entered"], 1.0);
  assert_equal(results[1].get_structures("zone-events").at(0)["entered"], 0.0);
  g_assert_cmpfloat_with_epsilon(results[1].get_structures("zone-events").at(0)["dwell-time"], 1e9,
                                 1e3);
}

void test_types_and_parts_are_selected(Backend backend) {
  for (const auto& [properties, expected] : {std::pair{"", "person car "},
                                             {R"(types="face, car")", "face car "},
                                             {"min-confidence=0.95", "car "}}) {
    Harness harness(backend, std::string("cudatrack ") + properties);
    harness.set_caps_for(make_flat_frame(0));
    Ptr<GstBuffer> buffer = make_buffer(make_flat_frame(0).view());
    GstAnalyticsRelationMeta* meta = gst_buffer_add_analytics_relation_meta(buffer.get());
    GstAnalyticsODMtd entry;
    for (const auto& [type, confidence] :
         {std::pair{"person", 0.9F}, {"face", 0.9F}, {"car", 1.0F}})
      gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string(type), 9, 9, 20, 20,
                                             confidence, &entry);
    gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_CONTAIN, 0, 1);
    harness.push(std::move(buffer));
    std::string types;
    for (const ResultFields& track : harness.pop_results().at(0).get_structures("tracks"))
      types += gst_structure_get_string(track.get(), "type") + std::string(" ");
    assert_equal(types, expected);
  }
}

int count_final_tracks(Backend backend, const std::string& source) {
  int track_count = 0;
  Pipeline(with_backend(backend, source + " ! cudatrack ! fakesink"))
      .run([&](Ptr<GstMessage> message) {
        track_count = static_cast<int>(
            ResultFields(gst_message_get_structure(message.get())).get_structures("tracks").size());
      });
  return track_count;
}

// Half of the 10 x 6 squares are bright.
void test_every_blob_is_tracked_by_default(Backend backend) {
  assert_equal(count_final_tracks(backend,
                                  "videotestsrc pattern=checkers-8 num-buffers=15 "
                                  "! video/x-raw,format=GRAY8,width=80,height=48 "
                                  "! cudaholefill threshold=110 connectivity=4 max-hole-area=0 "
                                  "attach-meta=true post-messages=false"),
               30);
}

// videorate copies each buffer.
void test_blobs_survive_a_stock_copy(Backend backend) {
  assert_equal(
      count_final_tracks(backend,
                         "videotestsrc pattern=ball num-buffers=20 ! cudaholefill attach-meta=true "
                         "post-messages=false ! videorate ! video/x-raw,framerate=25/1"),
      1);
}

#if GST_CHECK_VERSION(1, 28, 0)
// GStreamer exempts a pad template's caps from the leak tracer, but not the caps nested in them.
void exempt_tensor_template(GstElement* decoder) {
  const auto caps = adopt(gst_pad_template_get_caps(gst_element_get_pad_template(decoder, "sink")));
  const GstStructure* groups = gst_value_get_structure(
      gst_structure_get_value(gst_caps_get_structure(caps.get(), 0), "tensors"));
  const GValue* tensor =
      gst_value_unique_list_get_value(gst_structure_get_value(groups, "yolo-v8-out"), 0);
  GST_MINI_OBJECT_FLAG_SET(g_value_get_boxed(tensor), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
}

// A person and a dog walk down the frame. Each column is a box's center and size, and two scores.
void test_people_are_counted_behind_yolo(Backend backend) {
  if (!has_element("yolov8tensordec")) return;
  const OutputFile labels;
  g_file_set_contents(labels.path.c_str(), "person\ndog\n", -1, nullptr);
  Harness decoder(Backend::kCpu, "yolov8tensordec label-file=" + labels.path);
  exempt_tensor_template(decoder.element());
  Harness tracker(backend, R"(cudatrack types=person lines="0%,50% 100%,50%")");
  const HostFrame frame(kRGB, Size{320, 320});
  const Ptr<GstCaps> caps = make_caps(frame.view());
  const auto tensor_caps = adopt(gst_caps_from_string(
      "tensor/strided,tensor-id=yolo-v8-out,dims=<1,6,2>,dims-order=col-major,type=float32"));
  GValue list = G_VALUE_INIT;
  GValue item = G_VALUE_INIT;
  gst_value_set_caps(g_value_init(&item, GST_TYPE_CAPS), tensor_caps.get());
  gst_value_unique_list_append_and_take_value(g_value_init(&list, GST_TYPE_UNIQUE_LIST), &item);
  const auto groups = adopt(gst_structure_new_empty("tensorgroups"));
  gst_structure_take_value(groups.get(), "yolo-v8-out", &list);
  gst_caps_set_simple(caps.get(), "tensors", GST_TYPE_STRUCTURE, groups.get(), nullptr);
  gst_harness_set_src_caps(decoder.get(), gst_caps_ref(caps.get()));
  tracker.set_caps_for(frame);
  for (int i = 0; i < 40; ++i) {
    const auto y = static_cast<float>(60 + 4 * i);
    const std::array<float, 12> values{80, 240, y, y, 30, 40, 70, 30, 0.9F, 0, 0, 0.9F};
    std::array<gsize, 3> dimensions{1, 6, 2};
    auto** tensors = g_new(GstTensor*, 1);
    tensors[0] =
        gst_tensor_new_simple(g_quark_from_string("yolo-v8-out"), GST_TENSOR_DATA_TYPE_FLOAT32,
                              gst_buffer_new_memdup(values.data(), sizeof values),
                              GST_TENSOR_DIM_ORDER_COL_MAJOR, dimensions.size(), dimensions.data());
    Ptr<GstBuffer> buffer = make_buffer(frame.view());
    gst_tensor_meta_set(gst_buffer_add_tensor_meta(buffer.get()), 1, tensors);
    decoder.push(std::move(buffer));
    buffer = decoder.pull();
    g_assert_cmpuint(
        gst_analytics_relation_get_length(gst_buffer_get_analytics_relation_meta(buffer.get())), >=,
        2);
    tracker.push(std::move(buffer));
  }
  assert_equal(tracker.pop_results().back().get_numbers("forward"), Numbers{1});
}
#endif

const Suite suite([] {
#if GST_CHECK_VERSION(1, 28, 0)
  add_backend_tests("/tracking/people-are-counted-behind-yolo",
                    test_people_are_counted_behind_yolo);
#endif
  add_backend_tests("/tracking/lost-tracks-are-marked-and-leave-zones",
                    test_lost_tracks_are_marked_and_leave_zones);
  add_backend_tests("/tracking/types-and-parts-are-selected", test_types_and_parts_are_selected);
  add_backend_tests("/tracking/every-blob-is-tracked-by-default",
                    test_every_blob_is_tracked_by_default);
  add_backend_tests("/tracking/blobs-survive-a-stock-copy", test_blobs_survive_a_stock_copy);
  add_backend_tests("/tracking/fields-and-entries", test_fields_and_entries);
  add_backend_tests("/tracking/totals-survive-seeks-and-size-changes",
                    test_totals_survive_seeks_and_size_changes);
  add_backend_tests("/tracking/display-marks-boxes-lines-and-zones",
                    test_display_marks_boxes_lines_and_zones);
  add_backend_tests("/tracking/missing-detections-warn-once", test_missing_detections_warn_once);
});

}  // namespace
}  // namespace cudavision::test::tracking_suite
