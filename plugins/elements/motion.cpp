/**
 * SECTION:element-cudamotion
 * @title: cudamotion
 *
 * Detects moving objects in front of a fixed camera, and ignores noise, illumination changes and
 * camera jitter. It posts `motion`, `moving-fraction`, `blob-count` and `blobs` in an element
 * message, and adds the blobs to the buffer as GstAnalytics detections.
 *
 * ## Example launch line
 *
 * |[
 * gst-launch-1.0 -m videotestsrc pattern=ball ! cudamotion events-only=true ! fakesink
 * ]|
 */

#include <utility>

#include "common/draw/overlays.hpp"
#include "common/motion/detector.hpp"
#include "common/shapes.hpp"
#include "plugins/elements/elements.hpp"
#include "plugins/messages/analytics.hpp"
#include "plugins/messages/blobs.hpp"

namespace cudavision {
namespace {

enum class Output { kInput, kMask };

struct MotionSettings : Settings, motion::Params {
  uint64_t hold = kSecond;
  Output output = Output::kInput;
};

class MotionElement final : public TypedElement<MotionElement, MotionSettings> {
 public:
  void validate_settings(const std::optional<Negotiated>& negotiated) const override {
    const Size size = negotiated ? negotiated->input : Size{kMaxFrameSide, kMaxFrameSide};
    parse_polygons("region", settings().region, size);
    parse_polygons("ignore", settings().ignore, size);
  }

  std::string find_warning(const Negotiated& negotiated) const override {
    const std::string warning = find_shape_outside("region", settings().region, negotiated.input);
    return warning.empty() ? find_shape_outside("ignore", settings().ignore, negotiated.input)
                           : warning;
  }

  void set_info(Device& device) override {
    detector_.emplace(device.create_algorithm<motion::Model>(),
                      device.create_algorithm<HoleFill>());
  }

  FrameResult process_frame(const FrameContext& context) override {
    const uint64_t now = context.timestamps.monotonic_time;
    detector_->run(context.frames.input(), settings(), now);
    result_ = detector_->get_result();
    if (settings().output == Output::kMask) detector_->render_mask(context.frames.output());

    if (result_.has_moving_object) last_motion_time_ = now;
    const bool was_moving = is_moving_;
    is_moving_ =
        result_.has_moving_object || (was_moving && now - last_motion_time_ < settings().hold);
    return {.has_results = true,
            .is_event = is_moving_ != was_moving || result_.is_reset,
            .has_metas = true};
  }

  FrameResult reset_state() override {
    detector_->reset();
    result_ = {};
    return {.has_results = std::exchange(is_moving_, false), .is_event = true};
  }

  void fill_message(StructureBuilder& fields) override {
    fields.set("motion", is_moving_);
    fields.set("moving-fraction", result_.moving_fraction);
    fields.set("reset", result_.is_reset);
    serialize_blobs(fields, result_.blob_count, result_.blobs,
                    [this](StructureBuilder& blob, size_t i) {
                      blob.set("stationary", result_.states[i].is_stationary);
                    });
  }

  void draw_overlay(DrawList& draw_list) override { draw_blobs(draw_list, result_.blobs); }
  void add_metas(GstBuffer* output) override {
    constexpr float kTransientConfidence = 0.5;  // below cudatrack's default minimum
    add_detections(output, kMotionType, result_.blobs, [this](size_t i) {
      return result_.states[i].is_persistent ? 1 : kTransientConfidence;
    });
  }

 private:
  std::optional<motion::Detector> detector_;
  motion::Result result_;
  bool is_moving_ = false;
  uint64_t last_motion_time_ = 0;
};

}  // namespace

ElementSpec make_motion_spec() {
  constexpr const char* kMetaName = "CudaVisionMotionMeta";
  using S = MotionSettings;
  PropertyTable<S> table(
      make_message_properties(kMetaName, "the start and end of motion, and model resets"));
  table.add("sensitivity", &S::sensitivity, 0, 1, "Higher finds fainter motion");
  table.add("min-area", &S::min_area, 0, 1, "Minimum blob area, as a fraction of the frame");
  table.add("absorb-time", &S::absorb_time,
            "An object that is static this long becomes background, in ns");
  table.add("min-duration", &S::min_duration,
            "Only an object that lasts this long is motion, in ns");
  table.add(
      "region", &S::region, {},
      "Polygons to watch: x,y points in pixels or like 25%, with | between polygons; unset is all");
  table.add("ignore", &S::ignore, {}, "Polygons to leave out, written the same way");
  table.add("hold", &S::hold, "How long motion stays true after the last moving object, in ns");
  table.add("model-size", &S::model_size, motion::kMinModelSize, motion::kMaxModelSize,
            "The frame is averaged down until its longer side is at most this; raise it for very "
            "small objects");
  table.add("max-blobs", &S::max_blobs, 0, kMaxDetections, "How many of the largest blobs to list");
  table.add(
      "output", &S::output,
      register_enum("GstCudaMotionOutput", {{"input", "The input, without a copy"},
                                            {"mask", "White where something moves, else black"}}),
      "The frame to push downstream");
  table.add("display", &S::display, "Outline the listed blobs");
  return {.name = "cudamotion",
          .type_name = "GstCudaMotion",
          .title = "Motion detector",
          .description = "Finds what moves in front of a fixed camera, and ignores noise and light",
          .is_analyzer = true,
          .adds_detections = true,
          .meta_name = kMetaName,
          .properties = table.rows(),
          .prototype = std::make_shared<MotionElement>()};
}

}  // namespace cudavision
