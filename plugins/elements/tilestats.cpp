/**
 * SECTION:element-cudatilestats
 * @title: cudatilestats
 *
 * Computes the sum, minimum, maximum and mean of luma, frame difference or detail in each tile of
 * a grid. It posts them in an element message with the tiles that are outside the limits, and
 * passes buffers through.
 *
 * ## Example launch line
 *
 * |[
 * gst-launch-1.0 -m videotestsrc pattern=ball \
 *   ! cudatilestats source=difference above=4 events-only=true ! fakesink
 * ]|
 */

#include <utility>

#include "common/draw/overlays.hpp"
#include "common/error.hpp"
#include "common/tilestats/activity.hpp"
#include "plugins/elements/elements.hpp"

namespace cudavision {
namespace {

struct TileStatsSettings : Settings, TileParams, ActivityParams {};

void serialize_tiles(StructureBuilder& fields, const TileStatistics& tiles, bool packed) {
  const size_t count = tiles.totals.size();
  std::vector<double> means(count);
  tiles.for_each([&](unsigned i, Rect, double mean) { means[i] = mean; });
  fields.set_numbers("sum", count, packed, [&](size_t i) { return tiles.totals[i].sum(); });
  fields.set_numbers("min", count, packed, [&](size_t i) { return tiles.totals[i].min(); });
  fields.set_numbers("max", count, packed, [&](size_t i) { return tiles.totals[i].max(); });
  fields.set_numbers("mean", count, packed, [&](size_t i) { return means[i]; });
}

class TileStatsElement final : public TypedElement<TileStatsElement, TileStatsSettings> {
 public:
  void validate_settings(const std::optional<Negotiated>& negotiated) const override {
    if (settings().events_only && !settings().has_threshold())
      throw make_property_error("events-only",
                                "no tile can ever be active; set above or below too");
    if (negotiated) TileGrid(settings(), negotiated->input);
  }

  void set_info(Device& device) override { algorithm_ = &device.create_algorithm<TileStats>(); }

  FrameResult process_frame(const FrameContext& context) override {
    if (!settings().has_readers() && !settings().display) {
      has_previous_ = false;
      return {};
    }
    const Frame& frame = settings().display ? context.frames.input() : context.frames.input_luma();
    algorithm_->run(frame, settings());
    const bool is_difference = settings().source == TileSource::kDifference;
    if (!std::exchange(has_previous_, is_difference) && is_difference) return {};

    tiles_ = {TileGrid(settings(), frame.size), algorithm_->get_result()};
    return {.has_results = true,
            .is_event = activity_.update(*tiles_, settings(), context.timestamps.monotonic_time)};
  }

  FrameResult reset_state() override {
    has_previous_ = false;
    return {.has_results = !std::exchange(activity_, {}).active().empty(), .is_event = true};
  }

  void fill_message(StructureBuilder& fields) override {
    const std::vector<unsigned>& active = activity_.active();
    fields.set("columns", tiles_->grid.x.count());
    fields.set("rows", tiles_->grid.y.count());
    fields.set_array("active", active.size(), [&](size_t i) { return active[i]; });
    if (!settings().events_only) serialize_tiles(fields, *tiles_, settings().packed);
  }

  void draw_overlay(DrawList& draw_list) override {
    draw_tiles(draw_list, *tiles_, settings().source, activity_.active());
  }

 private:
  TileStats* algorithm_ = nullptr;
  bool has_previous_ = false;
  std::optional<TileStatistics> tiles_;  // of the latest frame
  TileActivity activity_;
};

}  // namespace

ElementSpec make_tile_stats_spec() {
  constexpr const char* kMetaName = "CudaVisionTileStatsMeta";
  using S = TileStatsSettings;
  PropertyTable<S> table(
      make_message_properties(kMetaName, "changes of the active tiles",
                              "sum (uint64), min, max (uint32) and mean (double)"));
  table.add("tile-width", &S::tile_width, 1, kMaxFrameSide,
            "In pixels; the last column may be narrower");
  table.add("tile-height", &S::tile_height, 1, kMaxFrameSide,
            "In pixels; the last row may be lower");
  table.add("columns", &S::columns, 0, kMaxFrameSide,
            "Divide the width evenly into this many tiles; 0 uses tile-width");
  table.add("rows", &S::rows, 0, kMaxFrameSide,
            "Divide the height evenly into this many tiles; 0 uses tile-height");
  table.add("source", &S::source,
            register_enum("GstCudaTileStatsSource",
                          {{"luma", "Luma code values"},
                           {"difference", "Absolute change of luma since the previous frame"},
                           {"detail", "Sharp edges, which a covered or defocused lens lacks"}}),
            "What to measure");
  table.add("above", &S::above, 0, 255, "A tile whose mean is above this is active; 255 is off");
  table.add("below", &S::below, 0, 255,
            "A tile whose mean is below this is active; 0 is off, and limited-range black is 16");
  table.add("hold", &S::hold,
            "How long a tile stays active after its mean is back within the limits, in ns");
  table.add("display", &S::display,
            "Tint tiles from blue (low mean) to red (high), and outline the active ones");
  return {.name = "cudatilestats",
          .type_name = "GstCudaTileStats",
          .title = "Tile statistics",
          .description =
              "Posts the brightness, change or detail in each tile of a grid, and which tiles "
              "cross a limit",
          .is_analyzer = true,
          .meta_name = kMetaName,
          .properties = table.rows(),
          .prototype = std::make_shared<TileStatsElement>()};
}

}  // namespace cudavision
