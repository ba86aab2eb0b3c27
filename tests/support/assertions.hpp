#pragma once

#include <glib.h>
#include <gst/gst.h>

#include <algorithm>
#include <source_location>
#include <sstream>
#include <string>
#include <string_view>

#include "common/holefill/holefill.hpp"
#include "common/motion/detector.hpp"
#include "common/warp/matrix.hpp"

// An equality assertion that prints its values, for the types that g_assert_cmp* does not take.
namespace cudavision::test {

inline auto to_printable(Size v) { return std::tuple(v.width, v.height); }
inline auto to_printable(Rect v) { return std::tuple(v.x, v.y, v.width, v.height); }
inline auto to_printable(const Blob& v) {
  return std::tuple(v.box, v.area, v.centroid_x, v.centroid_y);
}
inline auto to_printable(const HoleFillResult& v) {
  return std::tuple(v.holes_filled, v.specks_removed, v.blob_count, v.blobs);
}
inline auto to_printable(const motion::Result& v) {
  return std::tuple(v.moving_fraction, v.blob_count, v.blobs);
}
inline auto to_printable(const warp::Matrix& v) { return v.entries; }

template <class T>
void print_value(std::ostream& out, const T& value) {
  if constexpr (requires { to_printable(value); }) {
    print_value(out, to_printable(value));
  } else if constexpr (std::is_arithmetic_v<T>) {
    out << +value;
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    g_autofree gchar* escaped = g_strescape(std::string(value).c_str(), nullptr);
    out << '"' << escaped << '"';
  } else if constexpr (std::is_pointer_v<T>) {
    out << static_cast<const void*>(value);
  } else if constexpr (requires { value.has_value(); }) {
    value ? print_value(out, *value) : void(out << "nullopt");
  } else if constexpr (requires { out << value; }) {
    out << value;
  } else {
    const auto print_item = [&](const auto& item) { print_value(out << ' ', item); };
    out << '{';
    if constexpr (std::ranges::range<T>) {
      std::ranges::for_each(value, print_item);
    } else {
      std::apply([&](const auto&... items) { (print_item(items), ...); }, value);
    }
    out << " }";
  }
}

template <class T>
std::string format_value(const T& value) {
  constexpr size_t kMaxLength = 1000;
  std::ostringstream out;
  out.precision(17);
  print_value(out, value);
  return out.str().substr(0, kMaxLength);
}

template <class Actual, class Expected>
void assert_equal(const Actual& actual, const Expected& expected,
                  std::source_location location = std::source_location::current()) {
  if (actual == expected) return;
  std::string text = format_value(actual) + " != " + format_value(expected);
  if constexpr (std::ranges::range<Actual> && std::is_same_v<Actual, Expected>) {
    const auto [first, second] = std::ranges::mismatch(actual, expected);
    text += "; the first difference is at index " + std::to_string(first - actual.begin());
  }
  g_assertion_message(G_LOG_DOMAIN, location.file_name(), static_cast<int>(location.line()),
                      location.function_name(), text.c_str());
}

inline void assert_equal_structures(
    const GstStructure* actual, const GstStructure* expected,
    std::source_location location = std::source_location::current()) {
  if (gst_structure_is_equal(actual, expected)) return;
  g_autofree gchar* actual_text = gst_structure_to_string(actual);
  g_autofree gchar* expected_text = gst_structure_to_string(expected);
  g_error("%s:%u: %s != %s", location.file_name(), location.line(), actual_text, expected_text);
}

}  // namespace cudavision::test
