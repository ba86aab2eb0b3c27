/**
 * SECTION:element-cudaholefill
 * @title: cudaholefill
 *
 * Thresholds each frame by luma, alpha or hue, fills the holes of the mask and removes its specks.
 * It posts `holes-filled`, `specks-removed`, `blob-count` and `blobs` in an element message.
 *
 * ## Example launch line
 *
 * |[
 * gst-launch-1.0 -m videotestsrc pattern=ball ! cudaholefill max-speck-area=20 ! fakesink
 * ]|
 */

#include "common/draw/overlays.hpp"
#include "common/error.hpp"
#include "common/text.hpp"
#include "plugins/elements/elements.hpp"
#include "plugins/messages/analytics.hpp"
#include "plugins/messages/blobs.hpp"

namespace cudavision {
namespace {

struct HoleFillSettings : Settings, HoleFillParams {
  int requested_max_blobs = -1;  // automatic

  // A tracker downstream needs every blob, and the reader of a message only the largest.
  HoleFillParams get_params() const {
    HoleFillParams params = *this;
    if (attach_meta) params.max_blobs = kMaxDetections;
    if (requested_max_blobs >= 0) params.max_blobs = requested_max_blobs;
    return params;
  }
};

class HoleFillElement final : public TypedElement<HoleFillElement, HoleFillSettings> {
 public:
  void validate_settings(const std::optional<Negotiated>& negotiated) const override {
    for (const auto& [property, value] : {std::pair{"connectivity", settings().connectivity},
                                          {"hole-connectivity", settings().hole_connectivity}}) {
      if (value != 4 && value != 8)
        throw make_property_error(property, format_text("the value must be 4 or 8, not {}", value));
    }
    if (negotiated && is_format_excluded(negotiated->format)) {
      throw make_property_error(settings().channel == MaskChannel::kAlpha ? "channel" : "output",
                                format_text("{} has no alpha", negotiated->format.name));
    }
  }

  bool is_format_excluded(const Format& format) const override {
    return (settings().channel == MaskChannel::kAlpha || settings().output == MaskOutput::kAlpha) &&
           !format.has_alpha;
  }

  void set_info(Device& device) override { algorithm_ = &device.create_algorithm<HoleFill>(); }

  FrameResult process_frame(const FrameContext& context) override {
    const bool needs_result = context.needs_results || settings().display;
    const bool writes_output = settings().writes_output();
    if (!needs_result && !writes_output) return {};
    algorithm_->run(context.frames.input(), writes_output ? context.frames.output() : Frame{},
                    settings().get_params(), needs_result);
    if (!needs_result) return {};
    result_ = algorithm_->get_result();
    return {.has_results = true,
            .has_metas = settings().attach_meta,
            .components = settings().attach_labels ? algorithm_->get_blob_ids() : ComponentIds()};
  }

  void fill_message(StructureBuilder& fields) override {
    fields.set("holes-filled", result_.holes_filled);
    fields.set("specks-removed", result_.specks_removed);
    serialize_blobs(fields, result_.blob_count, result_.blobs);
  }

  void draw_overlay(DrawList& draw_list) override { draw_blobs(draw_list, result_.blobs); }
  void add_metas(GstBuffer* output) override { add_detections(output, kBlobType, result_.blobs); }

 private:
  HoleFill* algorithm_ = nullptr;
  HoleFillResult result_;
};

}  // namespace

ElementSpec make_hole_fill_spec() {
  constexpr const char* kMetaName = "CudaVisionHoleFillMeta";
  using S = HoleFillSettings;
  PropertyTable<S> table(make_message_properties(kMetaName));
  table.add("channel", &S::channel,
            register_enum("GstCudaHoleFillChannel",
                          {{"luma", "Brightness"},
                           {"alpha", "Alpha; only RGBA and BGRA are negotiated"},
                           {"hue", "A colour, given by hue, hue-tolerance and min-chroma"}}),
            "The channel that is thresholded to make the mask");
  table.add("threshold", &S::threshold, 0, 255,
            "Foreground is at least this bright, with black 0 and white 255 in every format");
  table.add("invert", &S::invert,
            "Foreground is darker than the threshold, or any other colour, instead");
  table.add("hue", &S::hue, 0, 360,
            "For channel=hue, in degrees: 0 is red, 120 green and 240 blue");
  table.add("hue-tolerance", &S::hue_tolerance, 0, 180,
            "Maximum distance of a foreground hue from hue, in degrees");
  table.add("min-chroma", &S::min_chroma, 0, 255,
            "Minimum difference between a foreground pixel's largest and smallest RGB values");
  table.add("max-hole-area", &S::max_hole_area, -1, G_MAXINT,
            "Fill background regions of at most this many pixels; 0 is off, -1 is all that do not "
            "touch the edge");
  table.add("max-speck-area", &S::max_speck_area, 0, G_MAXINT,
            "Then remove foreground regions of at most this many pixels; 0 is off");
  table.add(
      "connectivity", &S::connectivity, 4, 8,
      "For specks and blobs: 4 joins pixels that share a side; 8 also those that share a corner");
  table.add("hole-connectivity", &S::hole_connectivity, 4, 8,
            "The same for holes; with 4, a thin diagonal outline encloses one");
  table.add("edge-holes", &S::edge_holes,
            "A background region that touches the frame's edge can be a hole, if max-hole-area is "
            "not -1");
  table.add("max-blobs", &S::requested_max_blobs, -1, kMaxBlobs,
            "How many of the largest foreground regions to list; -1 is 16, or 1024 with "
            "attach-meta. The first 1024 can be detections");
  table.add("output", &S::output,
            register_enum("GstCudaHoleFillOutput",
                          {{"repaired", "The input with its mask repaired; for hues, the input"},
                           {"input", "The input, without a copy"},
                           {"mask", "The repaired mask in black and white"},
                           {"alpha",
                            "The input, transparent outside the repaired mask; only RGBA and BGRA "
                            "are negotiated"}}),
            "The frame to push downstream");
  table.add("attach-labels", &S::attach_labels,
            "Attach the meta with `labels`: each pixel's blob as a uint32, or 0, in GBytes");
  table.add("display", &S::display, "Outline the listed blobs");
  return {.name = "cudaholefill",
          .type_name = "GstCudaHoleFill",
          .title = "Hole fill",
          .description = "Fills a mask's holes, removes its specks and lists its blobs",
          .is_analyzer = true,
          .meta_name = kMetaName,
          .properties = table.rows(),
          .prototype = std::make_shared<HoleFillElement>()};
}

}  // namespace cudavision
