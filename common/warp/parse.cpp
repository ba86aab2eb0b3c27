#include "common/warp/parse.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cudavision::warp {

Quad parse_quad(const std::string& property, std::string_view text) {
  const std::vector<Coordinate> numbers =
      parse_numbers(property, is_blank(text) ? "0%,0% 100%,0% 100%,100% 0%,100%" : text);
  Quad quad{};
  if (numbers.size() != quad.size()) {
    throw make_property_error(
        property, format_text("four points take 8 numbers, but there are {}", numbers.size()));
  }
  reject_fractions(property, numbers);
  std::ranges::copy(numbers, quad.begin());
  return quad;
}

Homography parse_matrix(const std::string& property, std::string_view text) {
  const std::vector<Coordinate> numbers = parse_numbers(property, text);
  Homography matrix{};
  if (numbers.size() != matrix.entries.size()) {
    throw make_property_error(
        property, format_text("a matrix takes 9 numbers, but there are {}", numbers.size()));
  }
  if (std::ranges::any_of(numbers, &Coordinate::is_percent)) {
    throw make_property_error(property, "a matrix takes no percentages");
  }
  std::ranges::transform(numbers, matrix.entries.begin(), &Coordinate::value);
  return matrix;
}

Size parse_size(const std::string& property, std::string text) {
  constexpr std::string_view kTimesSign = "\u00d7";
  if (const size_t offset = text.find(kTimesSign); offset != std::string::npos)
    text.replace(offset, kTimesSign.size(), "x");
  std::ranges::replace_if(
      text, [](char character) { return character == 'x' || character == 'X'; }, ' ');
  const std::vector<Coordinate> sides = parse_numbers(property, text);
  const auto is_valid = [](Coordinate side) {
    return !side.is_percent &&
           side.value == std::clamp(std::round(side.value), 1.0, 1.0 * kMaxFrameSide);
  };
  if (sides.size() != 2 || !std::ranges::all_of(sides, is_valid))
    throw make_property_error(
        property,
        format_text("a size is written as 1920x1080, with sides from 1 to {}", kMaxFrameSide));
  return {static_cast<int>(sides[0].value), static_cast<int>(sides[1].value)};
}

std::array<double, 8> parse_distortion(std::string_view text, LensModel model) {
  std::vector<Coordinate> numbers = parse_numbers("distortion", text);
  // OpenCV pads its rational model to 12 or 14 with zeros.
  while (numbers.size() > 8 && numbers.back().value == 0) numbers.pop_back();
  const size_t count = numbers.size();
  const bool is_fisheye = model == LensModel::kFisheye;
  if (count != 0 && count != 4 && (is_fisheye || (count != 5 && count != 8))) {
    throw make_property_error(
        "distortion",
        format_text("a {} coefficients, but there are {}",
                    is_fisheye ? "fisheye takes 4" : "pinhole takes 4, 5 or 8", count));
  }
  if (std::ranges::any_of(numbers, [](const Coordinate& number) {
        return number.is_percent || std::abs(number.value) > 1e6;
      })) {
    throw make_property_error("distortion",
                              "each coefficient must be within [-1e6, 1e6] and not a percentage");
  }
  std::array<double, 8> coefficients{};
  std::ranges::transform(numbers, coefficients.begin(), &Coordinate::value);
  return coefficients;
}

}  // namespace cudavision::warp
