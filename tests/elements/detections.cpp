#include <gst/analytics/analytics.h>

#include "tests/support/harness.hpp"

namespace cudavision::test::detections_suite {
namespace {

std::vector<Rect> get_boxes(GstBuffer* buffer, const char* type) {
  std::vector<Rect> boxes;
  gpointer state = nullptr;
  GstAnalyticsODMtd detection;
  while (gst_analytics_relation_meta_iterate(gst_buffer_get_analytics_relation_meta(buffer), &state,
                                             gst_analytics_od_mtd_get_mtd_type(), &detection)) {
    if (gst_analytics_od_mtd_get_obj_type(&detection) != g_quark_from_string(type)) continue;
    Rect& box = boxes.emplace_back();
    gfloat confidence = 0;
    gst_analytics_od_mtd_get_location(&detection, &box.x, &box.y, &box.width, &box.height,
                                      &confidence);
  }
  return boxes;
}

// Two cars, of which the second has a class.
Ptr<GstBuffer> make_buffer_with_cars(const HostFrame& frame) {
  Ptr<GstBuffer> buffer = make_buffer(frame.view());
  GstAnalyticsRelationMeta* meta = gst_buffer_add_analytics_relation_meta(buffer.get());
  GstAnalyticsODMtd car;
  GstAnalyticsClsMtd color;
  gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string("car"), 60, 2, 8, 9, 0.25F,
                                         &car);
  gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string("car"), 10, 20, 5, 6, 0.5F,
                                         &car);
  gst_analytics_relation_meta_add_one_cls_mtd(meta, 0.75F, g_quark_from_string("red"), &color);
  gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, car.id,
                                           color.id);
  return buffer;
}

void assert_is_red(GstBuffer* buffer, guint car) {
  GstAnalyticsClsMtd color;
  g_assert_true(gst_analytics_relation_meta_get_direct_related(
      gst_buffer_get_analytics_relation_meta(buffer), car, GST_ANALYTICS_REL_TYPE_RELATE_TO,
      gst_analytics_cls_mtd_get_mtd_type(), nullptr, &color));
  g_assert_cmpstr(g_quark_to_string(gst_analytics_cls_mtd_get_quark(&color, 0)), ==, "red");
}

void test_detections_survive_buffer_copies(Backend backend) {
  for (const char* element : {"cudameanshift", "cudahsvhist display=true",
                              "cudatilestats attach-meta=true", "cudaholefill attach-meta=true"}) {
    Harness harness(backend, element);
    harness.set_caps_for(make_flat_frame(0));
    const Ptr<GstBuffer> held = make_buffer_with_cars(make_flat_frame(0));
    harness.push(adopt(gst_buffer_ref(held.get())));
    const Ptr<GstBuffer> out = harness.pull();
    g_assert_true(out != held);
    assert_equal(get_boxes(out.get(), "car"), get_boxes(held.get(), "car"));
    assert_is_red(out.get(), 1);
  }
}

void test_blobs_are_added_up_to_the_limit(Backend backend) {
  Harness harness(backend, "cudaholefill attach-meta=true max-blobs=9000");
  const HostFrame mask = make_flat_frame(0, {400, 320});
  for (int i = 0; i < 8000; ++i) mask.plane(0)(i / 100 * 4, i % 100 * 4) = 255;
  mask.plane(0)(cv::Rect(4, 4, 3, 2)) = 255;
  harness.set_caps_for(mask);
  harness.push(make_buffer_with_cars(mask));
  const Ptr<GstBuffer> out = harness.pull();
  const std::vector<Rect> blobs = get_boxes(out.get(), "blob");
  g_assert_cmpuint(blobs.size(), ==, 1024);
  assert_equal(blobs[0], Rect({4, 4, 3, 2}));
  assert_equal(blobs[2], Rect({4, 0, 1, 1}));
  g_assert_cmpuint(
      get_meta_fields(out.get(), "CudaVisionHoleFillMeta").get_structures("blobs").size(), ==,
      8000);
  g_assert_cmpuint(get_boxes(out.get(), "car").size(), ==, 2);
  assert_is_red(out.get(), 1);
}

// cudatrack grows a meta that this plugin created, and replaces any other.
void test_many_detections_are_related_to_tracks(Backend backend) {
  constexpr int kCount = 500;
  const HostFrame mask = make_flat_frame(0, {400, 320});
  const auto box = [](int i) { return Rect{i % 25 * 16, i / 25 * 16, 3, 3}; };
  for (int i = 0; i < kCount; ++i) mask.plane(0)(cv::Rect(box(i).x, box(i).y, 3, 3)) = 255;
  Harness detector(backend, "cudaholefill attach-meta=true max-blobs=999 output=input");
  detector.set_caps_for(mask);
  detector.push(make_buffer(mask.view()));
  std::array<Ptr<GstBuffer>, 2> inputs{detector.pull(), make_buffer(mask.view())};
  GstAnalyticsRelationMeta* foreign = gst_buffer_add_analytics_relation_meta(inputs[1].get());
  for (int i = 0; i < kCount; ++i) {
    GstAnalyticsODMtd entry;
    gst_analytics_relation_meta_add_od_mtd(foreign, g_quark_from_string("blob"), box(i).x, box(i).y,
                                           3, 3, 1, &entry);
  }
  for (Ptr<GstBuffer>& input : inputs) {
    Harness tracker(backend, "cudatrack min-age=0");
    tracker.set_caps_for(mask);
    tracker.push(std::move(input));
    const Ptr<GstBuffer> out = tracker.pull();
    g_assert_cmpuint(gst_buffer_get_n_meta(out.get(), GST_ANALYTICS_RELATION_META_API_TYPE), ==, 1);
    const std::vector<Rect> boxes = get_boxes(out.get(), "blob");
    for (int i = 0; i < kCount; ++i) {
      GstAnalyticsTrackingMtd track;
      g_assert_true(gst_analytics_relation_meta_get_direct_related(
          gst_buffer_get_analytics_relation_meta(out.get()), i, GST_ANALYTICS_REL_TYPE_RELATE_TO,
          gst_analytics_tracking_mtd_get_mtd_type(), nullptr, &track));
      assert_equal(boxes.at(i), box(i));
      assert_equal(static_cast<int>(track.id), kCount + i);
    }
  }
}

void test_detections_are_warped(Backend backend) {
  Harness harness(backend, R"(cudawarp src-quad="0%,0% 50%,0% 50%,50% 0%,50%" width=80)");
  harness.set_caps_for(make_flat_frame(0));
  harness.push(make_buffer_with_cars(make_flat_frame(0)));
  const Ptr<GstBuffer> out = harness.pull();
  assert_equal(get_boxes(out.get(), "car"), std::vector<Rect>({{20, 40, 10, 12}}));
  assert_is_red(out.get(), 0);
}

void test_regions_stay_paired_with_detections(Backend backend) {
  Harness harness(backend, R"(cudawarp src-quad="0%,0% 50%,0% 50%,50% 0%,50%")");
  harness.set_caps_for(make_flat_frame(0));
  Ptr<GstBuffer> buffer = make_buffer_with_cars(make_flat_frame(0));
  gst_buffer_add_video_region_of_interest_meta(buffer.get(), "car", 60, 2, 8, 9)->id = 0;
  gst_buffer_add_video_region_of_interest_meta(buffer.get(), "car", 10, 20, 5, 6)->id = 1;
  GstVideoRegionOfInterestMeta* plate =
      gst_buffer_add_video_region_of_interest_meta(buffer.get(), "plate", 11, 24, 2, 1);
  plate->id = 9;
  plate->parent_id = 1;
  harness.push(std::move(buffer));
  const Ptr<GstBuffer> out = harness.pull();
  assert_equal(get_boxes(out.get(), "car"), std::vector<Rect>({{10, 20, 5, 6}}));
  g_assert_cmpuint(gst_buffer_get_video_region_of_interest_meta_id(out.get(), 0)->y, ==, 20);
  g_assert_cmpint(gst_buffer_get_video_region_of_interest_meta_id(out.get(), 9)->parent_id, ==, 0);
}

#if GST_CHECK_VERSION(1, 26, 0)
void test_oriented_detections_keep_their_angle(Backend backend) {
  Harness harness(backend, "cudawarp width=160");
  harness.set_caps_for(make_flat_frame(0));
  Ptr<GstBuffer> buffer = make_buffer(make_flat_frame(0).view());
  GstAnalyticsODMtd ship;
  gst_analytics_relation_meta_add_oriented_od_mtd(
      gst_buffer_add_analytics_relation_meta(buffer.get()), g_quark_from_string("ship"), 20, 30, 30,
      10, 0.7F, 1, &ship);
  harness.push(std::move(buffer));
  const Ptr<GstBuffer> out = harness.pull();
  ship.meta = gst_buffer_get_analytics_relation_meta(out.get());
  Rect box;
  gfloat angle = 0;
  gst_analytics_od_mtd_get_oriented_location(&ship, &box.x, &box.y, &box.width, &box.height, &angle,
                                             nullptr);
  assert_equal(box, Rect{40, 60, 60, 20});
  g_assert_cmpfloat_with_epsilon(angle, 0.7, 1e-6);
}
#endif

void test_labels_are_attached(Backend backend) {
  const HostFrame frame = make_flat_frame(0, {6, 2});
  frame.plane(0)(cv::Rect(4, 0, 2, 1)) = 255;
  frame.plane(0)(1, 0) = 255;
  for (const auto& [element, meta, expected] :
       {std::tuple{"cudaholefill max-hole-area=0", "CudaVisionHoleFillMeta",
                   std::vector<double>{0, 0, 0, 0, 1, 1, 2, 0, 0, 0, 0, 0}},
        {"cudameanshift mode=segment min-region-area=0",
         "CudaVisionMeanShiftMeta",
         {1, 1, 1, 1, 2, 2, 3, 1, 1, 1, 1, 1}}}) {
    Harness harness(backend, element + std::string(" attach-labels=true"));
    harness.set_caps_for(frame);
    harness.push(make_buffer(frame.view()));
    assert_equal(get_meta_fields(harness.pull().get(), meta).get_packed<uint32_t>("labels"),
                 expected);
    g_assert_false(harness.pop_results().at(0).has("labels"));
  }
}

void test_late_frames_get_their_metas(Backend backend) {
  for (const char* element : {"cudamotion", "cudatrack", "cudaholefill attach-labels=true",
                              "cudahsvhist attach-meta=true"}) {
    Harness harness(backend, element + std::string(" post-messages=false"));
    harness.process(make_flat_frame(0));
    gst_harness_push_upstream_event(
        harness.get(), gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, 10 * GST_SECOND, GST_SECOND));
    for (int i = 0; i < 3; ++i) harness.push(make_buffer(make_flat_frame(0).view()));
    g_assert_cmpuint(gst_harness_buffers_received(harness.get()), ==, 4);
  }
}

const Suite suite([] {
#if GST_CHECK_VERSION(1, 26, 0)
  add_backend_tests("/detections/oriented-detections-keep-their-angle",
                    test_oriented_detections_keep_their_angle);
#endif
  add_backend_tests("/detections/regions-stay-paired-with-detections",
                    test_regions_stay_paired_with_detections);
  add_backend_tests("/detections/labels-are-attached", test_labels_are_attached);
  add_backend_tests("/detections/late-frames-get-their-metas", test_late_frames_get_their_metas);
  add_backend_tests("/detections/many-detections-are-related-to-tracks",
                    test_many_detections_are_related_to_tracks);
  add_backend_tests("/detections/detections-are-warped", test_detections_are_warped);
  add_backend_tests("/detections/detections-survive-buffer-copies",
                    test_detections_survive_buffer_copies);
  add_backend_tests("/detections/blobs-are-added-up-to-the-limit",
                    test_blobs_are_added_up_to_the_limit);
});

}  // namespace
}  // namespace cudavision::test::detections_suite
