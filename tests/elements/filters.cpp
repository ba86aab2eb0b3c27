#include <glib/gstdio.h>
#include <gst/video/video.h>

#include <opencv2/imgproc.hpp>

#include "common/text.hpp"
#include "tests/support/harness.hpp"

namespace cudavision::test::filters_suite {
namespace {

bool is_uniform(const cv::Mat& samples, int value) {
  return cv::countNonZero(samples != value) == 0;
}

void test_mean_shift_applies_its_properties(Backend backend) {
  Harness harness(backend,
                  "cudameanshift spatial-radius=7 color-radius=33 pyramid-levels=1 "
                  "max-iterations=3 epsilon=2.5");
  const HostFrame frame(kBGR, make_random_scene({97, has_exact_pyramids() ? 61 : 60}));
  cv::Mat expected;
  cv::pyrMeanShiftFiltering(frame.to_rgb(), expected, 7, 33, 1,
                            {cv::TermCriteria::COUNT | cv::TermCriteria::EPS, 3, 2.5});
  g_assert_cmpint(max_difference(harness.process(frame), {kBGR, expected}), ==, 0);
  g_assert_true(harness.pop_results().empty());

  harness.set("mode", "segment");
  harness.set("min-region-area", "100000");
  const cv::Mat1b segmented = harness.process(frame).to_luma();
  g_assert_true(is_uniform(segmented, segmented(0, 0)));
  g_assert_cmpfloat(harness.pop_results().at(0)["region-count"], ==, 1);
}

void test_mask_results_are_format_independent(Backend backend) {
  const HostFrame mask = make_flat_frame(0, {96, 64});
  mask.plane(0)(cv::Rect(4, 5, 3, 2)) = 255;
  mask.plane(0)(cv::Rect(30, 20, 40, 30)) = 255;
  mask.plane(0)(cv::Rect(40, 30, 3, 3)) = 0;
  for (const char* conversion :
       {"identity", "videoconvert ! video/x-raw,format=NV12,colorimetry=bt601",
        "videoconvert ! video/x-raw,format=RGBA",
        "videoconvert ! video/x-raw,format=I420 ! jpegenc ! jpegdec"}) {
    if (g_str_has_suffix(conversion, "jpegdec") && !has_element("jpegdec")) return;
    Harness convert(backend, "cudaholefill");
    const auto bin = adopt(GST_ELEMENT(
        gst_object_ref_sink(gst_parse_bin_from_description(conversion, TRUE, nullptr))));
    GstHarness* converter = gst_harness_new_with_element(bin.get(), "sink", "src");
    gst_harness_set_src_caps(converter, make_caps(mask.view()).release());
    GstBuffer* converted = gst_harness_push_and_pull(converter, make_buffer(mask.view()).release());
    gst_harness_set_src_caps(convert.get(), gst_pad_get_current_caps(converter->sinkpad));
    convert.push(adopt(converted));
    gst_harness_teardown(converter);

    const std::vector<ResultFields> results = convert.pop_results();
    g_assert_cmpfloat(results.at(0)["holes-filled"], ==, 1);
    g_assert_cmpfloat(results[0]["specks-removed"], ==, 0);
    g_assert_cmpfloat(results[0]["blob-count"], ==, 2);
    const std::vector<ResultFields> blobs = results[0].get_structures("blobs");
    g_assert_cmpfloat(blobs.at(0)["area"], ==, 1200);
    const ResultFields& small_blob = blobs.at(1);
    g_assert_cmpfloat(small_blob["x"], ==, 4);
    g_assert_cmpfloat(small_blob["y"], ==, 5);
    g_assert_cmpfloat(small_blob["width"], ==, 3);
    g_assert_cmpfloat(small_blob["height"], ==, 2);
    g_assert_cmpfloat(small_blob["area"], ==, 6);
    g_assert_cmpfloat(small_blob["centroid-x"], ==, 5);
    g_assert_cmpfloat(small_blob["centroid-y"], ==, 5.5);
  }
}

void test_alpha_masks_negotiate_alpha(Backend backend) {
  Pipeline pipeline(
      with_backend(backend,
                   "videotestsrc num-buffers=1 ! video/x-raw,format=I420 ! videoconvert ! "
                   "cudaholefill name=fill channel=alpha ! fakesink"));
  pipeline.run();
  GstVideoInfo info;
  gst_video_info_from_caps(
      &info, adopt(gst_pad_get_current_caps(pipeline.pad("fill", "sink").get())).get());
  g_assert_true(GST_VIDEO_INFO_HAS_ALPHA(&info));
}

void test_thin_rings_enclose_holes(Backend backend) {
  const HostFrame rings = make_flat_frame(0, {200, 80});
  for (int i = 0; i < 3; ++i) cv::circle(rings.plane(0), {35 + 60 * i, 40}, 10 + 8 * i, 255);
  for (const std::string edges : {"true", "false"}) {
    Harness harness(backend, "cudaholefill max-hole-area=-1 edge-holes=" + edges);
    const cv::Mat1b filled = harness.process(rings).to_luma();
    g_assert_cmpint(filled(0, 0), ==, 0);
    g_assert_cmpint(filled(40, 35), ==, 255);
    g_assert_cmpint(filled(40, 155), ==, 255);
    g_assert_cmpfloat(harness.pop_results().at(0)["holes-filled"], ==, 3);
  }
}

void test_downstream_allocator_is_used(Backend backend) {
  if (!has_element("shmsink")) return;
  const OutputFile socket;
  g_unlink(socket.path.c_str());
  for (const std::string& element : get_elements()) {
    Pipeline pipeline(with_backend(
        backend,
        format_text(
            R"({} ! {} ! shmsink name=sink wait-for-connection=false sync=false socket-path="{}")",
            make_test_source(), element, socket.path)));
    int shm_buffer_count = 0;
    pipeline.watch_buffers("sink", "sink", [&](GstBuffer* buffer) {
      shm_buffer_count += g_str_has_prefix(
          G_OBJECT_TYPE_NAME(gst_buffer_peek_memory(buffer, 0)->allocator), "GstShm");
    });
    pipeline.run();
    g_assert_cmpint(shm_buffer_count, ==, 4);
  }
}

void test_warp_known_answers(Backend backend) {
  const HostFrame dot = make_flat_frame(0, {6, 3});
  dot.plane(0)(1, 1) = 255;
  const cv::Mat1b moved =
      Harness(backend, "cudawarp matrix=1,0,2,0,1,0,0,0,1").process(dot).to_luma();
  g_assert_cmpint(moved(1, 3), ==, 255);
  g_assert_cmpint(cv::countNonZero(moved), ==, 1);

  Harness mirror(backend, R"(cudawarp src-quad="100%,0% 0%,0% 0%,100% 100%,100%")");
  const auto make_row = [](std::initializer_list<uint8_t> values) {
    return HostFrame(kGRAY8, cv::Mat1b({1, 4}, values));
  };
  g_assert_cmpint(
      max_difference(mirror.process(make_row({10, 20, 30, 40})), make_row({40, 30, 20, 10})), ==,
      0);
}

void test_warp_border_is_black_not_green(Backend backend) {
  Harness harness(backend, "cudawarp matrix=1,0,8,0,1,0,0,0,1");
  for (const auto& [colorimetry, black] : {std::pair{"bt709", 16}, {"1:3:5:1", 0}}) {
    const HostFrame out = harness.process({kNV12, make_random_scene({32, 16})},
                                          std::string(",colorimetry=") + colorimetry);
    g_assert_true(is_uniform(out.plane(0).colRange(0, 8), black));
    g_assert_true(is_uniform(out.plane(1).colRange(0, 8), 128));
  }
}

void test_warp_follows_chroma_siting(Backend backend) {
  const HostFrame frame(kI420, Size{16, 4});
  for (int x = 0; x < 8; ++x) frame.plane(1).col(x) = 32 * x;
  for (const auto& [siting, offset] : {std::pair{"mpeg2", 0.0}, {"jpeg", 0.5}}) {
    const cv::Mat1b u = Harness(backend, "cudawarp width=32")
                            .process(frame, std::string(",chroma-site=") + siting)
                            .plane(1);
    for (int x = 1; x < 15; ++x) {
      const double luma_x = (2 * x + offset + 0.5) / 2 - 0.5;
      g_assert_cmpfloat_with_epsilon(u(2, x), 32 * (luma_x - offset) / 2, 1.01);
    }
  }
}

void test_warp_output_size(Backend backend) {
  const auto assert_output_size = [&](const std::string& properties, const char* downstream,
                                      Size size) {
    Harness harness(backend, "cudawarp " + properties);
    gst_harness_set_sink_caps_str(harness.get(), downstream);
    assert_equal(
        harness.process(make_flat_frame(9, {80, 40}), ",pixel-aspect-ratio=4/3").view().size, size);
    const auto caps = adopt(gst_pad_get_current_caps(harness.get()->sinkpad));
    g_assert_true(gst_caps_is_subset(
        caps.get(), adopt(gst_caps_from_string("video/x-raw,pixel-aspect-ratio=4/3")).get()));
  };
  assert_output_size("", "video/x-raw", {80, 40});
  assert_output_size("width=31 height=77", "video/x-raw", {31, 77});
  assert_output_size("width=40", "video/x-raw", {40, 20});
  assert_output_size("height=10", "video/x-raw", {20, 10});
  assert_output_size("", "video/x-raw,width=50,height=60", {50, 60});
  assert_output_size("", "video/x-raw,height=60", {120, 60});

  Harness harness(backend, "cudawarp");
  harness.process(make_flat_frame(9));
  harness.set("width", "20");
  assert_equal(harness.process(make_flat_frame(9)).view().size, Size({20, 20}));
}

void test_warp_percentages_follow_the_size(Backend backend) {
  Harness harness(backend, R"(cudawarp dst-quad="50%,0% 100%,0% 100%,100% 50%,100%")");
  for (const Size size : {Size{1280, 720}, Size{640, 360}, Size{1920, 1080}}) {
    const cv::Mat1b out = harness.process(make_flat_frame(200, size)).to_luma();
    g_assert_true(is_uniform(out.colRange(0, size.width / 2), 0));
    g_assert_true(is_uniform(out.colRange(size.width / 2, size.width), 200));
  }
}

void test_metas_are_preserved(Backend backend) {
  for (const std::string& element : get_elements()) {
    Harness harness(backend, element);
    const HostFrame frame = make_flat_frame(9);
    harness.set_caps_for(frame);
    Ptr<GstBuffer> in = make_buffer(frame.view());
    GstVideoRegionOfInterestMeta* region =
        gst_buffer_add_video_region_of_interest_meta(in.get(), "car", 10, 20, 5, 6);
    region->id = 7;
    gst_video_region_of_interest_meta_add_param(region, gst_structure_new_empty("plate"));
    gst_buffer_add_reference_timestamp_meta(
        in.get(), adopt(gst_caps_new_empty_simple("timestamp/x-test")).get(), 5, 6);
    gst_structure_set(gst_custom_meta_get_structure(
                          gst_buffer_add_custom_meta(in.get(), "CudaVisionHoleFillMeta")),
                      "blob-count", G_TYPE_INT, 42, nullptr);
    harness.push(std::move(in));

    const Ptr<GstBuffer> out = harness.pull();
    const bool mirrors = element.starts_with("cudawarp");
    g_assert_cmpuint(gst_buffer_get_n_meta(out.get(), GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE),
                     ==, 1);
    region = gst_buffer_get_video_region_of_interest_meta_id(out.get(), 7);
    assert_equal(region->x, (mirrors ? 65U : 10U));
    g_assert_cmpint(region->y, ==, 20);
    g_assert_cmpint(region->w, ==, 5);
    g_assert_cmpint(region->h, ==, 6);
    g_assert_nonnull(gst_video_region_of_interest_meta_get_param(region, "plate"));
    const GstReferenceTimestampMeta* time =
        gst_buffer_get_reference_timestamp_meta(out.get(), nullptr);
    g_assert_cmpint(time->timestamp, ==, 5);
    g_assert_cmpint(time->duration, ==, 6);
    g_assert_cmpfloat(get_meta_fields(out.get(), "CudaVisionHoleFillMeta")["blob-count"], ==, 42);
    g_assert_cmpuint(out->duration, ==, GST_SECOND / 30);
  }
}

const Suite suite([] {
  add_backend_tests("/filters/mean-shift-applies-its-properties",
                    test_mean_shift_applies_its_properties);
  add_backend_tests("/filters/mask-results-are-format-independent",
                    test_mask_results_are_format_independent);
  add_backend_tests("/filters/alpha-masks-negotiate-alpha", test_alpha_masks_negotiate_alpha);
  add_backend_tests("/filters/thin-rings-enclose-holes", test_thin_rings_enclose_holes);
  add_backend_tests("/filters/downstream-allocator-is-used", test_downstream_allocator_is_used);
  add_backend_tests("/filters/warp-known-answers", test_warp_known_answers);
  add_backend_tests("/filters/warp-border-is-black-not-green", test_warp_border_is_black_not_green);
  add_backend_tests("/filters/warp-follows-chroma-siting", test_warp_follows_chroma_siting);
  add_backend_tests("/filters/warp-output-size", test_warp_output_size);
  add_backend_tests("/filters/warp-percentages-follow-the-size",
                    test_warp_percentages_follow_the_size);
  add_backend_tests("/filters/metas-are-preserved", test_metas_are_preserved);
});

}  // namespace
}  // namespace cudavision::test::filters_suite
