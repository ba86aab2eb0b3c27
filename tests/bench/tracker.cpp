#include "tests/bench/tracker.hpp"

#include <gst/analytics/analytics.h>

#include "common/text.hpp"
#include "common/track/tracker.hpp"
#include "tests/bench/timing.hpp"
#include "tests/support/pipeline.hpp"

namespace cudavision::bench {
namespace {

constexpr Size kFrame{3840, 2160};
constexpr const char* kLine = "0%,70% 100%,70%";
constexpr int kUntimedFrames = 90;

// A grid of boxes that oscillate past each other.
void position_boxes(std::span<track::Detection> boxes, int frame) {
  const int columns = static_cast<int>(std::ceil(std::sqrt(boxes.size())));
  const Point2d cell{1.0 * kFrame.width / columns, 1.0 * kFrame.height / columns};
  const double offset = std::sin(frame / 20.0);
  for (int i = 0; i < std::ssize(boxes); ++i) {
    const int row = i / columns;
    boxes[i].box = track::Box::from_center(
        {(i % columns + 0.5) * cell.x, (row + 0.5 + offset * (i % 3 - 1) / 2) * cell.y}, cell.x / 3,
        cell.y / 2);
  }
}

void attach_detections(std::span<const track::Detection> boxes, GstBuffer* buffer) {
  GstAnalyticsRelationMetaInitParams capacity{boxes.size(), 128 * boxes.size()};
  GstAnalyticsRelationMeta* meta = gst_buffer_add_analytics_relation_meta_full(buffer, &capacity);
  GST_META_FLAGS(meta) = GST_META_FLAG_NONE;  // not pooled
  for (const track::Detection& detection : boxes) {
    const Rect box = detection.box.to_rect();
    GstAnalyticsODMtd entry;
    gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_static_string("object"), box.x, box.y,
                                           box.width, box.height, 1, &entry);
  }
}

void draw_mask(std::span<const track::Detection> boxes, GstBuffer* buffer) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_WRITE)) throw std::runtime_error("cannot map a frame");
  cv::Mat1b mask(kFrame.height, kFrame.width, map.data);
  for (const track::Detection& detection : boxes) {
    const auto [x, y, width, height] = detection.box.to_rect();
    mask(cv::Rect(x, y, width, height) & cv::Rect({}, mask.size())) = 255;
  }
  gst_buffer_unmap(buffer, &map);
}

}  // namespace

double time_tracker(int detections) {
  track::Tracker tracker;
  tracker.set_lines(parse_lines("lines", kLine, kFrame), {false});
  std::vector<track::Detection> boxes(detections, {.is_blob = false});
  int frames = 0;
  const auto step = [&] {
    position_boxes(boxes, ++frames);
    tracker.update(boxes, kFrame, {}, frames * kSecond / 30);
  };
  while (frames < kUntimedFrames) step();
  return time_on_cpu(step);
}

double time_tracker_element(int detections, Detector detector) {
  constexpr int kTimedFrames = 51;
  const bool is_foreign = detector == Detector::kForeign;
  test::Pipeline pipeline(format_text(
      "videotestsrc name=camera pattern=black num-buffers={} "
      "! video/x-raw,format=GRAY8,width={},height={} ! {} "
      R"(! cudatrack name=timed lines="{}" events-only=true ! fakesink enable-last-sample=false)",
      kUntimedFrames + kTimedFrames, kFrame.width, kFrame.height,
      is_foreign ? "identity"
                 : "cudaholefill max-blobs=1024 output=input attach-meta=true post-messages=false",
      kLine));
  std::vector<track::Detection> boxes(detections);
  std::vector<GstClockTime> times;
  GstClockTime start = 0;
  pipeline.watch_buffers("camera", "src", [&](GstBuffer* buffer) {
    position_boxes(boxes, static_cast<int>(times.size()));
    (is_foreign ? attach_detections : draw_mask)(boxes, buffer);
  });
  pipeline.watch_buffers("timed", "sink", [&](GstBuffer*) { start = gst_util_get_timestamp(); });
  pipeline.watch_buffers("timed", "src",
                         [&](GstBuffer*) { times.push_back(gst_util_get_timestamp() - start); });
  pipeline.run();
  size_t next = kUntimedFrames;
  return measure_median(kTimedFrames, [&] { return static_cast<double>(times.at(next++)) / 1e3; });
}

}  // namespace cudavision::bench
