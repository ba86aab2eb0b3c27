#include "common/numbers.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cudavision {
namespace {

constexpr std::string_view kSeparators = " \t\r\n,;()[]{}<>\"'";

// Replaces the Unicode minus and no-break space that word processors and web pages insert.
std::string to_ascii(std::string_view text) {
  std::string ascii(text);
  for (const auto& [unicode, replacement] :
       {std::pair<std::string_view, char>{"\u2212", '-'}, {"\u00a0", ' '}}) {
    for (size_t offset = 0; (offset = ascii.find(unicode, offset)) != std::string::npos;) {
      ascii.replace(offset, unicode.size(), 1, replacement);
    }
  }
  return ascii;
}

// Python's reprs wrap numbers in array(...), np.float32(...) and dtype=float32. YAML and JSON put a
// key before them.
bool is_annotation(std::string_view previous_token, std::string_view token, std::string_view rest) {
  const bool is_name = std::isalpha(static_cast<unsigned char>(token[0])) != 0;
  const bool is_key = token.ends_with(':') || rest.starts_with("\":") || rest.starts_with("':");
  return (is_name && (rest.starts_with('(') || is_key)) || token == ":" ||
         token.starts_with("dtype=") || previous_token == "dtype=";
}

// OpenCV's and ROS's calibration files put a matrix's shape before its "data", in YAML, JSON or
// XML.
std::string_view strip_header(std::string_view text) {
  const size_t key = text.find("data");
  const size_t start = key == std::string_view::npos ? key : text.find_first_of("[>", key);
  if (start == std::string_view::npos) return text;
  const size_t end = text.find_first_of("]<", start);
  // Keep the text whole if a second matrix follows, so that it is rejected and not ignored.
  return !text.substr(start).contains("data:") ? text.substr(start, end - start) : text;
}

Coordinate parse_number(const std::string& property, std::string_view token) {
  std::string_view digits = token;
  const bool is_percent = digits.ends_with('%');
  if (is_percent) digits.remove_suffix(1);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  double value = 0;
  const char* end = std::to_address(digits.end());
  const auto [parse_end, error] = std::from_chars(std::to_address(digits.begin()), end, value);
  if (error == std::errc::invalid_argument || parse_end != end) {
    throw make_property_error(property, format_text("\"{}\" is not a number", token));
  }
  if (error != std::errc() || !std::isfinite(value)) {
    throw make_property_error(property, format_text("\"{}\" is not a finite number", token));
  }
  return {value, is_percent};
}

}  // namespace

std::vector<std::vector<Coordinate>> parse_point_lists(const std::string& property,
                                                       std::string_view input) {
  const std::string ascii = to_ascii(input);
  std::string_view text = strip_header(ascii);
  std::vector<std::vector<Coordinate>> lists(1);
  std::vector<size_t> open_brackets;  // the count of numbers before each
  size_t number_count = 0;
  size_t dash_count = 0;
  for (std::string_view previous_token; !text.empty();) {
    const std::string_view token =
        text.substr(0, std::max<size_t>(text.find_first_of(kSeparators), 1));
    text.remove_prefix(token.size());
    std::vector<Coordinate>& list = lists.back();
    if (token == "[" || token == "(" || token == "{") {
      open_brackets.push_back(number_count);
    } else if ((token == "]" || token == ")" || token == "}") && !open_brackets.empty()) {
      if (list.size() > 2 && number_count - open_brackets.back() == list.size())
        lists.emplace_back();
      open_brackets.pop_back();
    }
    if (is_blank(token)) continue;
    if (token == "-") {
      ++dash_count;
    } else if (token == "%" && !list.empty() && !list.back().is_percent) {
      list.back().is_percent = true;
    } else if (!is_annotation(previous_token, token, text)) {
      list.push_back(parse_number(property, token));
      ++number_count;
    }
    previous_token = token;
  }
  // A YAML list has a dash before every number. Any other dash may be a detached minus sign.
  if (dash_count != 0 && dash_count != number_count)
    throw make_property_error(property, "\"-\" is not a number");
  if (lists.back().empty()) lists.pop_back();
  return lists;
}

std::vector<Coordinate> parse_numbers(const std::string& property, std::string_view input) {
  std::vector<Coordinate> numbers;
  for (const std::vector<Coordinate>& list : parse_point_lists(property, input))
    numbers.insert(numbers.end(), list.begin(), list.end());
  return numbers;
}

void reject_fractions(const std::string& property, std::span<const Coordinate> points) {
  std::string percentages;
  for (size_t i = 0; i < points.size(); ++i) {
    if (points[i].is_percent || points[i].value < 0 || points[i].value > 1) return;
    percentages += format_text("{}{:.6g}%",
                               i == 0       ? ""
                               : i % 2 == 0 ? " "
                                            : ",",
                               100 * points[i].value);
  }
  throw make_property_error(
      property, format_text("plain numbers are pixels; for fractions of the frame, write \"{}\"",
                            percentages));
}

bool is_blank(std::string_view text) {
  return text.find_first_not_of(kSeparators) == std::string_view::npos;
}

}  // namespace cudavision
