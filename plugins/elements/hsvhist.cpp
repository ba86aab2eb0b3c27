/**
 * SECTION:element-cudahsvhist
 * @title: cudahsvhist
 *
 * Computes each frame's hue-saturation histogram and dominant hue, and detects cuts, fades and
 * dissolves. It posts them in an element message, and passes buffers through.
 *
 * ## Example launch line
 *
 * |[
 * gst-launch-1.0 -m filesrc location=in.mp4 ! decodebin ! videoconvert \
 *   ! cudahsvhist events-only=true ! fakesink
 * ]|
 */

#include "common/draw/overlays.hpp"
#include "common/shots/detector.hpp"
#include "plugins/elements/elements.hpp"

namespace cudavision {
namespace {

constexpr std::array kTransitionNames{"cut", "fade", "dissolve"};

struct HsvHistSettings : Settings, HistogramParams {
  double cut_threshold = shots::kDefaultThreshold;
};

class HsvHistElement final : public TypedElement<HsvHistElement, HsvHistSettings> {
 public:
  void set_info(Device& device) override { algorithm_ = &device.create_algorithm<HsvHistogram>(); }

  FrameResult process_frame(const FrameContext& context) override {
    if (!settings().has_readers() && !settings().display) return reset_state();
    const HistogramParams& bins = settings();
    const Frame& frame = context.frames.input();
    algorithm_->run(frame, bins);
    histogram_ = algorithm_->get_result();

    distance_ = bins == previous_bins_ ? histogram_.compute_distance(previous_counts_) : 0.0;
    previous_counts_.assign(histogram_.counts.begin(), histogram_.counts.end());
    previous_bins_ = bins;
    colorful_fraction_ = histogram_.compute_colorful_fraction();
    boundary_ = shot_detector_.update({{histogram_.luma_sums, frame},
                                       context.timestamps.monotonic_time,
                                       context.timestamps.stream_time,
                                       distance_,
                                       colorful_fraction_ > 0.5},
                                      settings().cut_threshold);
    return {.has_results = true, .is_event = is_cut()};
  }

  FrameResult reset_state() override {
    previous_bins_.reset();
    shot_detector_ = {};
    return {};
  }

  void fill_message(StructureBuilder& fields) override {
    fields.set("hue-bins", settings().hue_bins);
    fields.set("saturation-bins", settings().saturation_bins);
    fields.set("distance", distance_);
    fields.set("cut", is_cut());
    fields.set("cut-score", boundary_.score);
    if (is_cut()) {
      fields.set("transition", kTransitionNames[static_cast<size_t>(boundary_.transition)]);
      fields.set("transition-start", boundary_.start);
    }
    fields.set("colorful-fraction", colorful_fraction_);
    fields.set("dominant-hue", histogram_.find_dominant_hue());
    if (settings().events_only) return;
    fields.set_numbers("histogram", histogram_.counts.size(), settings().packed,
                       [&](size_t i) { return histogram_.counts[i]; });
  }

  void draw_overlay(DrawList& draw_list) override { draw_histogram(draw_list, histogram_); }

 private:
  bool is_cut() const { return boundary_.score > settings().cut_threshold; }

  HsvHistogram* algorithm_ = nullptr;
  std::optional<HistogramParams> previous_bins_;
  std::vector<uint32_t> previous_counts_;
  shots::Detector shot_detector_;

  // The latest frame's results.
  Histogram histogram_;
  double distance_ = 0, colorful_fraction_ = 0;
  shots::ShotBoundaryScore boundary_;
};

}  // namespace

ElementSpec make_hsv_hist_spec() {
  constexpr const char* kMetaName = "CudaVisionHsvHistMeta";
  using S = HsvHistSettings;
  PropertyTable<S> table(make_message_properties(kMetaName, "cuts", "the histogram (uint32)"));
  table.add("hue-bins", &S::hue_bins, 1, kHueRange, "Bins around the hue circle, starting at red");
  table.add("saturation-bins", &S::saturation_bins, 1, kSaturationRange,
            "Bins from grey to fully saturated");
  table.add("cut-threshold", &S::cut_threshold, 0, 1,
            "A new shot has begun if a frame's cut-score is above this; lower finds more");
  table.add("display", &S::display,
            "Draw the histogram in the bottom left corner: hue to the right, saturation up");
  return {.name = "cudahsvhist",
          .type_name = "GstCudaHsvHist",
          .title = "Hue-saturation histogram",
          .description = "Posts each frame's colour histogram, its dominant hue and shot changes",
          .is_analyzer = true,
          .meta_name = kMetaName,
          .properties = table.rows(),
          .prototype = std::make_shared<HsvHistElement>()};
}

}  // namespace cudavision
