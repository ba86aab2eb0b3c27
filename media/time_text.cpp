#include "media/time_text.hpp"

#include <algorithm>
#include <cmath>

namespace cudavision::media {

std::optional<GstClockTime> parse_time(std::string text) {
  std::ranges::replace(text, ',', '.');
  g_auto(GStrv) parts = g_regex_split_simple(
      R"(^\s*(?:(?:(\d+):)?(\d+):)?((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(ms|s|min|h|)\s*$)",
      text.c_str(), G_REGEX_RAW, G_REGEX_MATCH_DEFAULT);
  if (g_strv_length(parts) < 5) return std::nullopt;
  const auto get_number = [&](int group) { return g_ascii_strtod(parts[group], nullptr); };
  const std::string_view unit = parts[4];
  if (text.contains(':') && (!unit.empty() || get_number(3) >= 60)) return std::nullopt;
  const double scale = unit == "ms" ? 1e-3 : unit == "min" ? 60 : unit == "h" ? 3600 : 1;
  const double seconds = 3600 * get_number(1) + 60 * get_number(2) + scale * get_number(3);
  if (seconds > 1e9) return std::nullopt;
  return std::llround(seconds * GST_SECOND);
}

}  // namespace cudavision::media
