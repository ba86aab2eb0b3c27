#include <gst/video/video.h>

#include "common/text.hpp"
#include "tests/support/harness.hpp"

// cudawarp's handling of tags and caps.
namespace cudavision::test::warping_suite {
namespace {

// Each orientation tag, and the video-direction that makes such a frame upright.
constexpr auto kTags = std::to_array<std::pair<const char*, const char*>>({
    {"rotate-0", "identity"},
    {"rotate-90", "90r"},
    {"rotate-180", "180"},
    {"rotate-270", "90l"},
    {"flip-rotate-0", "horiz"},
    {"flip-rotate-90", "ur-ll"},
    {"flip-rotate-180", "vert"},
    {"flip-rotate-270", "ul-lr"},
});
constexpr const char* kWarp =
    R"(cudawarp src-quad="6%,4% 97%,1% 72%,98% 2%,63%" interpolation=cubic)";

void send_tag(const Harness& harness, const char* orientation) {
  gst_harness_push_event(harness.get(), gst_event_new_tag(gst_tag_list_new(
                                            GST_TAG_IMAGE_ORIENTATION, orientation, nullptr)));
}

std::string get_last_tag(const Harness& harness) {
  const auto event = adopt(gst_pad_get_sticky_event(harness.get()->sinkpad, GST_EVENT_TAG, 0));
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event.get(), &tags);
  gchar* orientation = nullptr;
  gst_tag_list_get_string(tags, GST_TAG_IMAGE_ORIENTATION, &orientation);
  return take_string(orientation);
}

std::string get_output_caps(const Harness& harness) {
  return take_string(
      gst_caps_to_string(adopt(gst_pad_get_current_caps(harness.get()->sinkpad)).get()));
}

// One element sees every tag in turn, so they also change mid-stream.
void test_points_refer_to_the_upright_frame(Backend backend) {
  const HostFrame frame(kRGB, make_random_scene({96, 64}));
  Harness following(backend, kWarp);
  following.set_caps_for(frame);
  for (const auto& [tag, direction] : kTags) {
    Harness flip(Backend::kCpu, std::string("videoflip video-direction=") + direction);
    const HostFrame expected = Harness(backend, kWarp).process(flip.process(frame));
    send_tag(following, tag);
    const HostFrame out = following.process(frame);
    assert_equal(out.view().size, expected.view().size);
    assert_equal(get_last_tag(following), "rotate-0");
    g_assert_cmpint(max_difference(out, expected), <=, 1);
  }
}

void test_video_direction_overrides_the_tag(Backend backend) {
  const HostFrame frame(kRGB, make_random_scene({96, 64}));
  Harness harness(backend, "cudawarp");
  g_assert_true(GST_IS_VIDEO_DIRECTION(harness.element()));
  harness.set_caps_for(frame);
  send_tag(harness, "rotate-90");
  for (const std::string direction :
       {"identity", "90r", "180", "90l", "horiz", "vert", "ul-lr", "ur-ll"}) {
    harness.set("video-direction", direction);
    const HostFrame expected =
        Harness(Backend::kCpu, "videoflip video-direction=" + direction).process(frame);
    g_assert_cmpint(max_difference(harness.process(frame), expected), ==, 0);
  }
  send_tag(harness, "rotate-180");
  assert_equal(get_last_tag(harness), "rotate-180");
  harness.set("video-direction", "custom");
  assert_single_match(harness.pop_texts(GST_MESSAGE_WARNING), "video-direction: *");
}

void test_rotation_swaps_size_and_pixel_aspect_ratio(Backend backend) {
  Harness harness(backend, "cudawarp width=20 video-direction=90r");
  assert_equal(harness.process(make_flat_frame(9, {80, 40}), ",pixel-aspect-ratio=4/3").view().size,
               Size({20, 40}));
  assert_single_match({get_output_caps(harness)}, "*pixel-aspect-ratio=(fraction)3/4*");
}

void test_implied_colorimetry_is_stated(Backend backend) {
  for (const auto& [size, width, pattern] :
       {std::tuple{Size{640, 480}, 1280, "*bt601*"}, {{1280, 720}, 640, "*bt709*"}}) {
    Harness harness(backend, format_text("cudawarp width={}", width));
    gst_harness_set_src_caps_str(
        harness.get(),
        format_text("video/x-raw,format=NV12,width={},height={}", size.width, size.height).c_str());
    harness.push(make_buffer(HostFrame(kNV12, size).view()));
    assert_single_match({get_output_caps(harness)}, pattern);
    assert_single_match({get_output_caps(harness)}, size.height > 576
                                                        ? "*chroma-site=(string)mpeg2*"
                                                        : "*chroma-site=(string)jpeg*");
  }
}

void test_derived_sides_are_even_where_subsampled(Backend backend) {
  for (const auto& [format, height] : {std::pair{kNV12, 282}, {kP010, 282}, {kRGBA, 281}}) {
    const HostFrame frame(format, Size{1280, 720});
    g_assert_cmpint(Harness(backend, "cudawarp width=500").process(frame).view().size.height, ==,
                    height);
    Harness by_caps(backend, "cudawarp");
    gst_harness_set_sink_caps_str(by_caps.get(), "video/x-raw,width=500");
    g_assert_cmpint(by_caps.process(frame).view().size.height, ==, height);
  }
}

void test_interlaced_frames_are_warped_by_field(Backend backend) {
  const HostFrame combed = make_flat_frame(0);
  for (int y = 0; y < 80; y += 2) combed.plane(0).row(y) = 200;
  Harness harness(backend, R"(cudawarp src-quad="5%,5% 95%,5% 95%,95% 5%,95%" width=80 height=80)");
  g_assert_cmpint(max_difference(harness.process(combed, ",interlace-mode=interleaved"), combed),
                  ==, 0);
  g_assert_cmpint(max_difference(harness.process(combed, ",interlace-mode=mixed"), combed), >, 100);
  Ptr<GstBuffer> flagged = make_buffer(combed.view());
  GST_BUFFER_FLAG_SET(flagged.get(), GST_VIDEO_BUFFER_FLAG_INTERLACED);
  harness.push(std::move(flagged));
  g_assert_cmpint(
      max_difference(copy_to_host_frame(harness.pull().get(), make_caps(combed.view()).get()),
                     combed),
      ==, 0);
}

void test_range_only_colorimetry_is_kept(Backend backend) {
  const HostFrame frame(kI420, cv::Mat1b(48, 64, uint8_t{240}), 0,
                        {.matrix = {0.299, 0.114, true}});
  const auto process = [&](Harness& harness) {
    gst_harness_set_src_caps_str(harness.get(),
                                 "video/x-raw,format=I420,width=64,height=48,colorimetry=1:0:0:0");
    harness.push(make_buffer(frame.view()));
  };
  Harness warp(backend, "cudawarp width=1280");
  process(warp);
  assert_single_match({get_output_caps(warp)}, "*colorimetry=(string)1:4:*");
  // In limited range, 240 would be brighter than white.
  for (const auto& [threshold, blob_count] : {std::pair{240, 1.0}, {241, 0.0}}) {
    Harness mask(backend, format_text("cudaholefill threshold={}", threshold));
    process(mask);
    assert_equal(mask.pop_results().at(0)["blob-count"], blob_count);
  }
}

void test_output_has_the_shape_of_the_rectangle(Backend backend) {
  const HostFrame frame(kNV12, Size{640, 480});
  const auto get_size = [&](const std::string& properties, const char* caps = "") {
    return Harness(backend, "cudawarp " + properties).process(frame, caps).view().size;
  };
  const std::string strip = R"(src-quad="25%,0% 50%,0% 50%,100% 25%,100%")";
  assert_equal(get_size(strip), Size{160, 480});
  assert_equal(get_size(strip + " width=80"), Size{80, 240});
  assert_equal(get_size(strip + " height=120"), Size{40, 120});
  assert_equal(get_size(strip + " video-direction=90r"), Size{120, 640});
  assert_equal(get_size(strip, ",pixel-aspect-ratio=4/3"), Size{160, 480});
  assert_equal(get_size(strip + R"( dst-quad="5,5 99,5 99,99 5,99")"), Size{640, 480});
  // A square floor tile, seen at 60 degrees with a focal length of 500.
  const std::string tile =
      R"(src-quad="246.68,203.09 392.32,203.09 416.89,288.19 222.11,288.19" width=100)";
  assert_equal(get_size(tile + R"( camera-matrix="500 0 319.5 0 500 239.5 0 0 1")"),
               Size{100, 100});
  g_assert_cmpint(get_size(R"(src-quad="319,240 320,240 9000,480 -9000,480")").area(), <,
                  3 * 640 * 480);

  Harness animated(backend, "cudawarp " + strip);
  animated.process(frame);
  animated.set("src-quad", "0%,0% 100%,0% 100%,50% 0%,50%");
  gst_harness_push_upstream_event(animated.get(), gst_event_new_reconfigure());
  assert_equal(animated.process(frame).view().size, Size{160, 480});
}

const Suite suite([] {
  add_backend_tests("/warping/range-only-colorimetry-is-kept", test_range_only_colorimetry_is_kept);
  add_backend_tests("/warping/output-has-the-shape-of-the-rectangle",
                    test_output_has_the_shape_of_the_rectangle);
  add_backend_tests("/warping/points-refer-to-the-upright-frame",
                    test_points_refer_to_the_upright_frame);
  add_backend_tests("/warping/video-direction-overrides-the-tag",
                    test_video_direction_overrides_the_tag);
  add_backend_tests("/warping/rotation-swaps-size-and-pixel-aspect-ratio",
                    test_rotation_swaps_size_and_pixel_aspect_ratio);
  add_backend_tests("/warping/implied-colorimetry-is-stated", test_implied_colorimetry_is_stated);
  add_backend_tests("/warping/derived-sides-are-even-where-subsampled",
                    test_derived_sides_are_even_where_subsampled);
  add_backend_tests("/warping/interlaced-frames-are-warped-by-field",
                    test_interlaced_frames_are_warped_by_field);
});

}  // namespace
}  // namespace cudavision::test::warping_suite
