#include "media/color_text.hpp"

#include <glib.h>

#include <array>
#include <bit>
#include <utility>

namespace cudavision::media {

std::optional<uint32_t> parse_color(const std::string& text) {
  constexpr auto kNames = std::to_array<std::pair<const char*, const char*>>(
      {{"black", "#000"},     {"white", "#fff"},     {"gray", "#808080"},
       {"grey", "#808080"},   {"silver", "#c0c0c0"}, {"red", "#f00"},
       {"maroon", "#800000"}, {"orange", "#ffa500"}, {"yellow", "#ff0"},
       {"olive", "#808000"},  {"lime", "#0f0"},      {"green", "#008000"},
       {"cyan", "#0ff"},      {"aqua", "#0ff"},      {"teal", "#008080"},
       {"blue", "#00f"},      {"navy", "#000080"},   {"magenta", "#f0f"},
       {"fuchsia", "#f0f"},   {"purple", "#800080"}, {"transparent", "#00000000"}});
  std::string code = text;
  for (const auto& [name, value] : kNames) {
    if (g_ascii_strcasecmp(name, text.c_str()) == 0) code = value;
  }
  if (!g_regex_match_simple("^#([[:xdigit:]]{3}|[[:xdigit:]]{6}|[[:xdigit:]]{8})$", code.c_str(),
                            G_REGEX_RAW, G_REGEX_MATCH_DEFAULT))
    return std::nullopt;
  if (code.size() == 4) code = {'#', code[1], code[1], code[2], code[2], code[3], code[3]};
  code.resize(9, 'f');
  return std::rotr(static_cast<uint32_t>(g_ascii_strtoull(&code[1], nullptr, 16)), 8);
}

}  // namespace cudavision::media
