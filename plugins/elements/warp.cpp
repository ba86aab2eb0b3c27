/**
 * SECTION:element-cudawarp
 * @title: cudawarp
 *
 * Applies a perspective transform, given as two quads or a matrix, at any output size. It can also
 * remove lens distortion, and it follows the orientation tag. Regions of interest and detections
 * move with the pixels.
 *
 * ## Example launch line
 *
 * |[
 * gst-launch-1.0 videotestsrc ! cudawarp src-quad="12%,8% 90%,14% 95%,92% 5%,88%" \
 *   ! videoconvert ! autovideosink
 * ]|
 */

#include "common/error.hpp"
#include "plugins/elements/elements.hpp"
#include "plugins/elements/warp_caps.hpp"
#include "plugins/elements/warp_metas.hpp"

namespace cudavision {
namespace {

class WarpElement final : public TypedElement<WarpElement, WarpSettings> {
 public:
  void validate_settings(const std::optional<Negotiated>& negotiated) const override {
    if (settings().direction == GST_VIDEO_ORIENTATION_CUSTOM)
      throw make_property_error("video-direction", "custom is not supported; set matrix instead");
    settings().validate();
    if (negotiated) settings().geometry().solve(negotiated->input, negotiated->output);
  }

  std::string find_warning(const Negotiated& negotiated) const override {
    return settings().geometry().find_warning(negotiated.input);
  }

  bool produces_results() const override { return false; }

  void transform_caps(GstPadDirection direction, GstStructure* structure) const override {
    transform_warp_caps(settings(), direction, structure);
  }

  void fixate_caps(const GstVideoInfo& input, GstStructure* output) const override {
    fixate_warp_caps(settings(), input, output);
  }

  SettingsEdit sink_event(Ptr<GstEvent>& event) const override {
    return handle_warp_event(settings(), event);
  }

  void set_info(Device& device) override {
    algorithm_ = &device.create_algorithm<Warp>();
    solved_.reset();
  }

  FrameResult process_frame(const FrameContext& context) override {
    const Frame& in = context.frames.input();
    const Frame& out = context.frames.output();

    // Assigning to a member reuses the strings' memory.
    requested_ = settings();
    requested_.orientation = settings().applied_orientation();
    if (requested_ != solved_) {
      map_ = requested_.solve(in.size, out.size);
      solved_ = requested_;
    }
    WarpParams params = static_cast<const WarpParams&>(settings());
    params.map = map_;
    params.is_interlaced =
        context.info.interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED ||
        (context.info.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
         GST_BUFFER_FLAG_IS_SET(context.buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED));
    algorithm_->run(in, out, params);
    meta_warper_.emplace(map_, out.size);
    return {};
  }

  bool transform_meta(GstBuffer* output, const GstMeta& meta, GstBuffer* input) override {
    return meta_warper_->transform_meta(output, meta, input);
  }

 private:
  Warp* algorithm_ = nullptr;
  warp::Geometry requested_;
  std::optional<warp::Geometry> solved_;
  WarpMap map_;
  std::optional<MetaWarper> meta_warper_;  // for the current frame
};

}  // namespace

ElementSpec make_warp_spec() {
  using S = WarpSettings;
  PropertyTable<S> table;
  table.add("src-quad", &S::src_quad, {&S::matrix},
            "Four x,y points of the input: top left, top right, bottom right, bottom left. In "
            "pixels, or like 25% of the frame; unset is the whole frame");
  table.add("dst-quad", &S::dst_quad, {&S::matrix},
            "Where those four points go in the output, written the same way");
  table.add("matrix", &S::matrix, {&S::src_quad, &S::dst_quad},
            "Nine numbers, row by row, from input to output pixels as in cv::warpPerspective. "
            "Setting it clears the quads, and the reverse");
  table.add(
      "width", &S::width, 0, kMaxFrameSide,
      "Of the output, in pixels; 0 follows height or downstream caps, else src-quad or the input");
  table.add(
      "height", &S::height, 0, kMaxFrameSide,
      "Of the output, in pixels; 0 follows width or downstream caps, else src-quad or the input");
  table.add("interpolation", &S::interpolation,
            register_enum("GstCudaWarpInterpolation", {{"nearest", "Nearest pixel"},
                                                       {"linear", "Bilinear"},
                                                       {"cubic", "Bicubic, sharper"}}),
            "The interpolation method");
  table.add(
      "antialias", &S::antialias,
      "Where the input is minified, average what each output pixel covers; nearest never does");
  table.add("border", &S::border,
            register_enum("GstCudaWarpBorder", {{"constant", "Use border-color"},
                                                {"replicate", "Repeat the nearest edge pixel"}}),
            "How to fill the area outside the input");
  table.add("border-color", &S::border_color, "As 0xAARRGGBB; 0 is transparent in RGBA and BGRA");
  table.add(
      "video-direction", &S::direction, GST_TYPE_VIDEO_ORIENTATION_METHOD,
      "How to rotate the input upright first; auto follows the orientation tag, and resets it");
  table.add("camera-matrix", &S::camera_matrix, {},
            "Nine numbers, row by row, from a calibration of the stored frame; unset is no lens");
  table.add(
      "distortion", &S::distortion, {},
      "That calibration's coefficients: OpenCV's 4, 5 or 8 for a pinhole, or 4 for a fisheye");
  table.add("calibration-size", &S::calibration_size, {},
            "The frame size of that calibration, as in 1920x1080; unset is the stored frame's");
  table.add("lens-model", &S::lens_model,
            register_enum("GstCudaWarpLensModel",
                          {{"pinhole", "As cv::undistort"}, {"fisheye", "As cv::fisheye"}}),
            "The model of the distortion coefficients");
  return {.name = "cudawarp",
          .type_name = "GstCudaWarp",
          .title = "Perspective warp",
          .description = "Maps four points of the frame onto four others, at any output size",
          .interface = GST_TYPE_VIDEO_DIRECTION,
          .properties = table.rows(),
          .prototype = std::make_shared<WarpElement>()};
}

}  // namespace cudavision
