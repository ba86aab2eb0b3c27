#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace cudavision::media {

// If `value` is a per-bin or per-tile field of an element with packed=true, this calls `visit` with
// a span of its numbers and returns true.
template <class Visit>
bool visit_packed_field(std::string_view name, const GValue* value, Visit visit) {
  if (!G_VALUE_HOLDS(value, G_TYPE_BYTES)) return false;
  const auto visit_as = [&]<class Number>(Number) {
    gsize size = 0;
    const auto* data = static_cast<const Number*>(
        g_bytes_get_data(static_cast<GBytes*>(g_value_get_boxed(value)), &size));
    visit(std::span(data, size / sizeof(Number)));
    return true;
  };
  if (name == "sum") return visit_as(uint64_t{});
  if (name == "mean") return visit_as(double{});
  return (name == "histogram" || name == "min" || name == "max") && visit_as(uint32_t{});
}

}  // namespace cudavision::media
