#include "media/mp4_boxes.hpp"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

namespace cudavision::media {
namespace {

// The contents of a box, which are often more boxes. One that is missing or cut short is empty.
using Box = std::span<uint8_t>;

constexpr size_t kHeaderBytes = 8;  // a size and a type

uint64_t read_big_endian(Box bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

bool has_fourcc(Box bytes, size_t offset, std::string_view type) {
  return bytes.size() >= offset + type.size() &&
         std::ranges::equal(bytes.subspan(offset, type.size()), type);
}

std::vector<Box> find_children(Box parent, std::string_view type) {
  std::vector<Box> found;
  while (parent.size() >= kHeaderBytes) {
    const size_t size = read_big_endian(parent.first(4));
    if (size < kHeaderBytes || size > parent.size()) break;
    if (has_fourcc(parent, 4, type)) found.push_back(parent.first(size).subspan(kHeaderBytes));
    parent = parent.subspan(size);
  }
  return found;
}

Box find_child(Box parent, std::string_view type) {
  const std::vector<Box> found = find_children(parent, type);
  return found.empty() ? Box() : found.front();
}

// The headers of a movie and of a track's media start alike. The time scale comes just before this.
Box get_duration_field(Box header) {
  const bool is_wide = !header.empty() && header[0] == 1;
  const size_t end = is_wide ? 32 : 20;
  return header.size() < end ? Box() : header.first(end).last(is_wide ? 8 : 4);
}

double get_time_scale(Box header) {
  const Box field = get_duration_field(header);
  return field.empty()
             ? 1
             : static_cast<double>(std::max<uint64_t>(read_big_endian({field.data() - 4, 4}), 1));
}

double get_duration_seconds(Box header) {
  return static_cast<double>(read_big_endian(get_duration_field(header))) / get_time_scale(header);
}

bool has_handler(Box track, std::string_view type) {
  return has_fourcc(find_child(find_child(track, "mdia"), "hdlr"), 8, type);
}

bool has_short_track(Box movie) {
  const double min_duration = get_duration_seconds(find_child(movie, "mvhd")) / 5;
  bool has_long_video = false;
  for (const Box track : find_children(movie, "trak")) {
    const Box media = find_child(track, "mdia");

    const bool is_long = get_duration_seconds(find_child(media, "mdhd")) > min_duration;
    if (!is_long && has_handler(track, "soun")) return true;
    has_long_video |= is_long && has_handler(track, "vide");
  }
  return !has_long_video;
}

}  // namespace

void hide_duration_if_needed(std::span<uint8_t> moov_box) {
  const Box movie = find_child(moov_box, "moov");
  if (has_short_track(movie)) std::ranges::fill(get_duration_field(find_child(movie, "mvhd")), 0);
}

std::optional<double> extend_trimmed_video(std::span<uint8_t> moov_box) {
  constexpr size_t kListHeaderBytes = 8;
  // More than any reordering delay, and few enough frames to decode in vain.
  constexpr double kExtensionSeconds = 2, kMaxSeconds = 1e9;
  const Box movie = find_child(moov_box, "moov");
  const std::vector<Box> tracks = find_children(movie, "trak");
  const auto video =
      std::ranges::find_if(tracks, [](Box track) { return has_handler(track, "vide"); });
  if (video == tracks.end()) return std::nullopt;
  const Box list = find_child(find_child(*video, "edts"), "elst");
  // An edit is a duration, a start in the media and a rate.
  const size_t field_size = !list.empty() && list[0] == 1 ? 8 : 4;
  const size_t edit_size = 2 * field_size + 4;
  const double time_scale = get_time_scale(find_child(movie, "mvhd"));
  const auto read_field = [](Box field) { return static_cast<double>(read_big_endian(field)); };
  Box edit;
  double end = 0;
  for (size_t offset = kListHeaderBytes; offset + edit_size <= list.size(); offset += edit_size) {
    edit = list.subspan(offset, edit_size);
    end += read_field(edit.first(field_size)) / time_scale;
  }
  if (edit.empty() || end > kMaxSeconds) return std::nullopt;

  const Box media_header = find_child(find_child(*video, "mdia"), "mdhd");
  const Box duration_field = edit.first(field_size);
  const double duration = read_field(duration_field) / time_scale;
  const double start =
      read_field(edit.subspan(field_size, field_size)) / get_time_scale(media_header);
  // A duration of 0 means all of the media.
  if (duration == 0 || start + duration >= get_duration_seconds(media_header)) return std::nullopt;
  auto extended = static_cast<uint64_t>(std::min((duration + kExtensionSeconds) * time_scale,
                                                 field_size == 4 ? 1.0 * INT32_MAX : 1e19));
  for (uint8_t& byte : duration_field | std::views::reverse)
    byte = static_cast<uint8_t>(std::exchange(extended, extended >> 8));
  return end;
}

}  // namespace cudavision::media
