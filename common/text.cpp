#include "common/text.hpp"

namespace cudavision {

std::string vformat_text(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

}  // namespace cudavision
