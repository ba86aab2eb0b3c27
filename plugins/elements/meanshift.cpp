/**
 * SECTION:element-cudameanshift
 * @title: cudameanshift
 *
 * Smooths colors and preserves edges, with the same output as cv::pyrMeanShiftFiltering. In
 * segment mode it fills each region with its mean color, and posts `region-count` in an element
 * message.
 *
 * ## Example launch line
 *
 * |[
 * gst-launch-1.0 videotestsrc ! cudameanshift color-radius=30 ! videoconvert ! autovideosink
 * ]|
 */

#include "plugins/elements/elements.hpp"

namespace cudavision {
namespace {

struct MeanShiftSettings : Settings, MeanShiftParams {};

class MeanShiftElement final : public TypedElement<MeanShiftElement, MeanShiftSettings> {
 public:
  bool produces_results() const override { return settings().mode == MeanShiftMode::kSegment; }

  void set_info(Device& device) override { algorithm_ = &device.create_algorithm<MeanShift>(); }

  FrameResult process_frame(const FrameContext& context) override {
    algorithm_->set_cancellation_check(context.is_cancelled);
    algorithm_->run(context.frames.input(), context.frames.output(), settings());
    const bool has_labels = produces_results() && settings().attach_labels;
    return {.has_results = produces_results(),
            .components = has_labels ? algorithm_->get_region_ids() : ComponentIds()};
  }

  void fill_message(StructureBuilder& fields) override {
    fields.set("region-count", algorithm_->get_region_count());
  }

 private:
  MeanShift* algorithm_ = nullptr;
};

}  // namespace

ElementSpec make_mean_shift_spec() {
  constexpr const char* kMetaName = "CudaVisionMeanShiftMeta";
  using S = MeanShiftSettings;
  PropertyTable<S> table(make_message_properties(kMetaName));
  table.add("spatial-radius", &S::spatial_radius, 1, kMaxSpatialRadius,
            "Half the side of the window, in pixels; the time grows with its square");
  table.add("color-radius", &S::color_radius, 1, kMaxColorRadius,
            "Colours within this RGB distance are averaged; larger flattens more");
  table.add("pyramid-levels", &S::pyramid_levels, 0, kMaxPyramidLevels,
            "Halve the frame this many times first, and refine only around edges");
  table.add("max-iterations", &S::max_iterations, 1, 100,
            "Maximum number of iterations for a pixel");
  table.add("epsilon", &S::epsilon, 0, G_MAXDOUBLE,
            "A pixel has converged once its shift in pixels plus its squared change of colour is "
            "at most this");
  table.add("mode", &S::mode,
            register_enum("GstCudaMeanShiftMode",
                          {{"filter", "Smooth colours and keep edges"},
                           {"segment", "Paint each region one colour, and post region-count"}}),
            "Whether to filter the frame or segment it");
  table.add("min-region-area", &S::min_region_area, 0, G_MAXINT,
            "In segment mode, regions of fewer pixels join a neighbour");
  table.add(
      "attach-labels", &S::attach_labels,
      "In segment mode, attach the meta with `labels`: each pixel's region as a uint32, in GBytes");
  return {.name = "cudameanshift",
          .type_name = "GstCudaMeanShift",
          .title = "Mean shift",
          .description = "Flattens colours while keeping edges, or segments the frame into regions",
          .meta_name = kMetaName,
          .properties = table.rows(),
          .prototype = std::make_shared<MeanShiftElement>()};
}

}  // namespace cudavision
