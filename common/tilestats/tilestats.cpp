#include "common/tilestats/tilestats.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

namespace cudavision {

TileGrid::TileGrid(const TileParams& params, Size frame)
    : x(frame.width, params.tile_width, params.columns),
      y(frame.height, params.tile_height, params.rows) {
  if (x.count() > frame.width) {
    throw make_property_error("columns", format_text("{} columns do not fit a frame {} pixels wide",
                                                     x.count(), frame.width));
  }
  if (y.count() > frame.height) {
    throw make_property_error(
        "rows", format_text("{} rows do not fit a frame {} pixels high", y.count(), frame.height));
  }
  if (count() > kMaxTiles) {
    throw make_property_error(
        format_text("{} and {}", params.columns > 0 ? "columns" : "tile-width",
                    params.rows > 0 ? "rows" : "tile-height"),
        format_text("a {}x{} frame would have {} tiles, and the limit is {}", frame.width,
                    frame.height, count(), kMaxTiles));
  }
}

}  // namespace cudavision
