#include "media/results.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/gst_ptr.hpp"
#include "common/text.hpp"
#include "media/packed_fields.hpp"

namespace cudavision::media {
namespace {

std::string quote_json(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

bool is_common_field(std::string_view name) {
  return std::ranges::contains(
      std::array<std::string_view, 6>{"timestamp", "stream-time", "running-time", "duration",
                                      "width", "height"},
      name);
}

// Writes values straight to text. A JSON document would take longer than a frame's decoding.
class LineWriter {
 public:
  explicit LineWriter(bool is_json) : is_json_(is_json) {}

  std::string& text() { return text_; }

  void append_key(std::string_view name) {
    append_separator();
    is_json_ ? text_.append("\"").append(name).append("\":") : text_.append(name).append("=");
  }

  void append_string(const std::string& value) { text_ += is_json_ ? quote_json(value) : value; }

  template <class Number>
  void append_number(Number value) {
    std::array<char, kMaxNumberSize> digits{};
    text_.append(digits.data(), write_number(digits.data(), value));
  }

  void append_fields(const GstStructure* fields, bool omits_common_fields) {
    for (int i = 0; i < gst_structure_n_fields(fields); ++i) {
      const char* name = gst_structure_nth_field_name(fields, i);
      if (omits_common_fields && is_common_field(name)) continue;
      append_key(name);
      const GValue* value = gst_structure_get_value(fields, name);
      const auto append_packed = [this](auto numbers) { append_numbers(numbers); };
      if (!visit_packed_field(name, value, append_packed)) append_value(value);
    }
  }

  void open(std::string_view bracket) {
    text_ += bracket;
    is_first_ = true;
  }

 private:
  static constexpr size_t kMaxNumberSize = 32;  // with a separator

  // Returns the end of the text.
  template <class Number>
  char* write_number(char* start, Number value) const {
    char* end = std::to_chars(start, start + kMaxNumberSize, value).ptr;
    if constexpr (std::is_floating_point_v<Number>) {
      if (is_json_ && !std::isfinite(value)) return std::copy_n("null", 4, start);
      // Readers then see the same type in every line.
      if (is_json_ && value == std::trunc(value) && std::find(start, end, 'e') == end)
        return std::copy_n(".0", 2, end);
    }
    return end;
  }

  template <class Number>
  void append_numbers(std::span<const Number> numbers) {
    open(is_json_ ? "[" : "< ");
    const size_t offset = text_.size();
    text_.resize_and_overwrite(offset + numbers.size() * kMaxNumberSize, [&](char* text, size_t) {
      char* end = text + offset;
      for (const Number& number : numbers) {
        if (&number != numbers.data()) *end++ = ',';
        if (&number != numbers.data() && !is_json_) *end++ = ' ';
        end = write_number(end, number);
      }
      return end - text;
    });
    close(is_json_ ? "]" : " >");
  }

  void append_separator() {
    if (std::exchange(is_first_, false)) return;
    text_ += ',';
    if (!is_json_) text_ += ' ';
  }

  void close(std::string_view bracket) {
    text_ += bracket;
    is_first_ = false;
  }

  void append_value(const GValue* value) {
    switch (G_VALUE_TYPE(value)) {
      case G_TYPE_BOOLEAN: return void(text_ += g_value_get_boolean(value) ? "true" : "false");
      case G_TYPE_INT: return append_number(g_value_get_int(value));
      case G_TYPE_UINT: return append_number(g_value_get_uint(value));
      case G_TYPE_UINT64: return append_number(g_value_get_uint64(value));
      case G_TYPE_DOUBLE: return append_number(g_value_get_double(value));
      case G_TYPE_STRING:
        return g_value_get_string(value) != nullptr ? append_string(g_value_get_string(value))
                                                    : void(text_ += "null");
      default: break;
    }
    if (GST_VALUE_HOLDS_STRUCTURE(value)) {
      open(is_json_ ? "{" : "[");
      append_fields(gst_value_get_structure(value), false);
      close(is_json_ ? "}" : "]");
    } else if (GST_VALUE_HOLDS_ARRAY(value)) {
      open(is_json_ ? "[" : "< ");
      for (guint i = 0, size = gst_value_array_get_size(value); i < size; ++i) {
        append_separator();
        append_value(gst_value_array_get_value(value, i));
      }
      close(is_json_ ? "]" : " >");
    } else {
      append_string(take_string(gst_value_serialize(value)));
    }
  }

  const bool is_json_;
  std::string text_;
  bool is_first_ = true;
};

GstClockTime get_stream_time(GstMessage* message) {
  GstClockTime time = 0;
  gst_structure_get_clock_time(gst_message_get_structure(message), "stream-time", &time);
  return time;
}

void append_input(LineWriter& line, const std::string& input) {
  if (input.empty()) return;
  line.append_key("input");
  line.append_string(input);
}

// RFC 3339, in UTC.
void append_wall_time(LineWriter& line, gint64 microseconds) {
  g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(microseconds / G_USEC_PER_SEC);
  line.append_key("wall-time");
  line.append_string(format_text("{}.{:03}Z", take_string(g_date_time_format(time, "%FT%T")),
                                 microseconds / 1000 % 1000));
}

}  // namespace

std::string format_status_line(LiveStatus status, const std::string& input) {
  LineWriter line(true);
  line.open("{");
  append_input(line, input);
  line.append_key("status");
  line.append_string(status == LiveStatus::kOnline    ? "online"
                     : status == LiveStatus::kOffline ? "offline"
                                                      : "overloaded");
  append_wall_time(line, g_get_real_time());
  return std::move(line.text() += '}');
}

std::string format_text_line(GstMessage* message, const std::string& input) {
  const uint64_t milliseconds = get_stream_time(message) / GST_MSECOND;
  LineWriter line(false);
  line.open(format_text("{}.{:03} ", milliseconds / 1000, milliseconds % 1000));
  append_input(line, input);
  line.append_fields(gst_message_get_structure(message), true);
  return std::move(line.text());
}

std::string format_json_line(GstMessage* message, const std::string& input,
                             const FramePosition& frame, bool is_live) {
  LineWriter line(true);
  line.open("{");
  append_input(line, input);
  line.append_key("element");
  line.append_string(GST_MESSAGE_SRC_NAME(message));
  line.append_key("frame");
  line.append_number(frame.index);
  line.append_key("time");
  line.append_number(static_cast<double>(get_stream_time(message)) / GST_SECOND);
  if (is_live) append_wall_time(line, frame.wall_time);
  line.append_fields(gst_message_get_structure(message), false);
  return std::move(line.text() += '}');
}

}  // namespace cudavision::media
