#include "media/images/byte_reader.hpp"
#include "media/images/codecs.hpp"

namespace cudavision::media {

int read_exif_orientation(ByteSpan exif) try {
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr uint64_t kEntrySize = 12;
  const ByteReader reader{exif, !exif.empty() && exif[0] == 'M'};
  const uint64_t directory = reader.read(4, 4);
  for (uint32_t i = 0; i < reader.read(directory, 2); ++i) {
    const uint64_t entry = directory + 2 + i * kEntrySize;
    if (reader.read(entry, 2) != kOrientationTag) continue;
    const uint32_t orientation = reader.read(entry + 8, 2);
    return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
  }
  return 1;
} catch (const std::runtime_error&) {
  return 1;
}

}  // namespace cudavision::media
