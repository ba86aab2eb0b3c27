#include "plugins/base/properties.hpp"

#include <algorithm>
#include <list>

namespace cudavision {

GType register_enum(const char* type_name,
                    const std::vector<std::pair<const char*, const char*>>& values) {
  // GType keeps the pointer until the process exits.
  static auto& tables = *new std::list<std::vector<GEnumValue>>;
  std::vector<GEnumValue>& table = tables.emplace_back();
  for (const auto& [nick, description] : values) {
    table.push_back({static_cast<int>(table.size()), description, nick});
  }
  table.emplace_back();
  const GType type = g_enum_register_static(type_name, table.data());
  gst_type_mark_as_plugin_api(type, GstPluginAPIFlags{});
  return type;
}

std::string make_nick(const char* name) {
  std::string nick = name;
  std::ranges::replace(nick, '-', ' ');
  nick[0] = g_ascii_toupper(nick[0]);
  return nick;
}

std::vector<Property> make_message_properties(const std::string& meta_name,
                                              const std::string& events,
                                              const std::string& arrays) {
  using S = Settings;
  PropertyTable<S> table;
  table.add("post-messages", &S::post, "Post the results as element messages");
  table.add("interval", &S::interval,
            "Minimum running time between periodic messages, in ns; events are always posted");
  table.add("attach-meta", &S::attach_meta,
            ("Also put the results on every buffer, as the GstCustomMeta " + meta_name).c_str());
  if (events.empty()) return table.rows();
  table.add(
      "events-only", &S::events_only,
      ("Post nothing but " + events + (arrays.empty() ? "" : ", and leave out " + arrays)).c_str());
  if (arrays.empty()) return table.rows();
  table.add(
      "packed", &S::packed,
      ("Give " + arrays + " as GBytes of native numbers, which is faster than an array").c_str());
  return table.rows();
}

}  // namespace cudavision
