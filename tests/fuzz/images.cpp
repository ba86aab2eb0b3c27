#include <stdexcept>

#include "media/images/codecs.hpp"

// The image parsers that are not a library's must stay inside the data and the bitmap.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  using namespace cudavision::media;
  read_exif_orientation({data, size});
  // Skips images of 4096 pixels a side or more, which are slow.
  if (size < 26 || data[19] >= 16 || (data[23] >= 16 && data[23] < 240) || data[21] >= 16)
    return -1;
  for (const Page& page : decode_bmp({data, size})) is_opaque(page.bitmap);
  return 0;
} catch (const std::runtime_error&) {
  return 0;
}
