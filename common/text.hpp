#pragma once

#include <format>
#include <string>
#include <string_view>

namespace cudavision {

std::string vformat_text(std::string_view pattern, std::format_args arguments);

// Equals std::format, but its engine is compiled once. That takes seconds for each file that calls
// std::format itself.
template <class... Arguments>
std::string format_text(std::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return vformat_text(pattern.get(), std::make_format_args(arguments...));
}

}  // namespace cudavision
