#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cudavision {

struct Coordinate {
  double value;
  bool is_percent;

  // Integers are pixel centers; 0% and 100% are the frame's outer edges.
  double to_pixels(int length) const { return is_percent ? value / 100 * length - 0.5 : value; }
};

// Parses a list of numbers with any brackets and separators. Errors name `property`.
std::vector<Coordinate> parse_numbers(const std::string& property, std::string_view input);

// The same, for lists of points. Each innermost pair of brackets around several points is a list.
std::vector<std::vector<Coordinate>> parse_point_lists(const std::string& property,
                                                       std::string_view input);

// Throws if every coordinate is from 0 to 1 pixel, which is surely meant as a fraction.
void reject_fractions(const std::string& property, std::span<const Coordinate> points);

bool is_blank(std::string_view text);

}  // namespace cudavision
