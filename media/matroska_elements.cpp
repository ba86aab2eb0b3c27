#include "media/matroska_elements.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>

namespace cudavision::media {
namespace {

using EbmlData = std::span<const uint8_t>;

uint64_t read_ebml_unsigned(EbmlData bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

// Removes a variable-length integer from `data`. An id keeps its length marker.
uint64_t take_ebml_integer(EbmlData& data, bool is_id) {
  if (data.empty()) return 0;
  const size_t size =
      std::min<size_t>(std::countl_zero(data[0]) + 1, std::min<size_t>(data.size(), 8));
  const uint64_t value = read_ebml_unsigned(data.first(size));
  data = data.subspan(size);
  return is_id ? value : value & ((uint64_t{1} << 7 * size) - 1);
}

// Returns the contents of the first element at the end of a path of ids, or what there is of them.
std::optional<EbmlData> find_ebml_element(EbmlData data, std::span<const uint64_t> path) {
  if (path.empty()) return data;
  while (!data.empty()) {
    const uint64_t id = take_ebml_integer(data, true);
    const uint64_t size = take_ebml_integer(data, false);
    const EbmlData contents = data.first(std::min<uint64_t>(size, data.size()));
    data = data.subspan(contents.size());
    if (id != path.front()) continue;
    if (const std::optional found = find_ebml_element(contents, path.subspan(1))) return found;
  }
  return std::nullopt;
}

double read_ebml_float(EbmlData parent, uint64_t id) {
  const EbmlData bytes = find_ebml_element(parent, {&id, 1}).value_or(EbmlData());
  if (bytes.size() == 4)
    return std::bit_cast<float>(static_cast<uint32_t>(read_ebml_unsigned(bytes)));
  return bytes.size() == 8 ? std::bit_cast<double>(read_ebml_unsigned(bytes)) : 0;
}

}  // namespace

std::string read_matroska_orientation(std::span<const uint8_t> start) {
  constexpr uint64_t kSegment = 0x18538067, kTracks = 0x1654ae6b, kTrackEntry = 0xae, kVideo = 0xe0,
                     kProjection = 0x7670, kYaw = 0x7673, kRoll = 0x7675;
  const std::optional projection =
      find_ebml_element(start, std::array{kSegment, kTracks, kTrackEntry, kVideo, kProjection});
  if (!projection) return "";
  // In degrees. Roll is counterclockwise, and the tag is clockwise.
  const double roll = read_ebml_float(*projection, kRoll);
  const bool is_mirrored = std::abs(read_ebml_float(*projection, kYaw)) == 180;
  if (std::abs(roll) > 180 || std::fmod(roll, 90) != 0 || (roll == 0 && !is_mirrored)) return "";
  const int angle = (360 - static_cast<int>(roll)) % 360;
  return (is_mirrored ? "flip-rotate-" : "rotate-") + std::to_string(angle);
}

}  // namespace cudavision::media
