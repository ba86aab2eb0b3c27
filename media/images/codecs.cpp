#include "media/images/codecs.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace cudavision::media {

ImageDecoder find_image_decoder(ByteSpan start) {
  using namespace std::string_view_literals;
  const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
  const auto has = [&](size_t offset, std::string_view bytes) {
    return text.substr(std::min(offset, text.size())).starts_with(bytes);
  };
  if (has(0, "\xff\xd8\xff")) return decode_jpeg;
  if (has(0, "\x89PNG")) return decode_png;
  if (has(0, "II*\0"sv) || has(0, "MM\0*"sv) || has(0, "II+\0"sv) || has(0, "MM\0+"sv))
    return decode_tiff;
  if (has(0, "RIFF") && has(8, "WEBP")) return decode_webp;
  // The second test is of the header's size, which is below 256.
  if (has(0, "BM") && has(15, "\0\0\0"sv)) return decode_bmp;
  const bool is_heif =
      std::ranges::any_of(std::array{"ftypheic", "ftypheix", "ftypmif1", "ftypavif"},
                          [&](const char* brand) { return has(4, brand); });
  return is_heif ? decode_heif : nullptr;
}

}  // namespace cudavision::media
