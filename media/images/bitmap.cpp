#include "media/images/bitmap.hpp"

#include <glib.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "common/frame.hpp"
#include "common/text.hpp"

namespace cudavision::media {

Bitmap Bitmap::allocate(uint64_t width, uint64_t height, int channel_count, int depth) {
  if (std::min(width, height) == 0) throw std::runtime_error("the image has no pixels");
  if (std::max(width, height) > kMaxFrameSide)
    throw std::runtime_error(format_text("a {}x{} image exceeds the limit of {} pixels a side",
                                         width, height, kMaxFrameSide));
  Bitmap bitmap{static_cast<int>(width), static_cast<int>(height), channel_count, depth};
  bitmap.stride = round_up(static_cast<int>(bitmap.get_row_size()), 4);
  bitmap.pixels.reset(static_cast<uint8_t*>(g_try_malloc0(bitmap.stride * height)), g_free);
  if (!bitmap.pixels) throw std::runtime_error("there is not enough memory for the image");
  return bitmap;
}

bool is_opaque(const Bitmap& bitmap) {
  bool result = true;
  dispatch_depth(bitmap, [&]<class Sample> {
    for (int y = 0; bitmap.has_alpha() && result && y < bitmap.height; ++y) {
      for (ptrdiff_t x = 0; x < bitmap.width; ++x)
        result &= bitmap.row<Sample>(y)[4 * x + 3] == std::numeric_limits<Sample>::max();
    }
  });
  return result;
}

void unpremultiply(const Bitmap& bitmap) {
  dispatch_depth(bitmap, [&]<class Sample> {
    constexpr uint32_t kMax = std::numeric_limits<Sample>::max();
    for (int y = 0; y < bitmap.height; ++y) {
      for (ptrdiff_t x = 0; x < bitmap.width; ++x) {
        Sample* pixel = bitmap.row<Sample>(y) + 4 * x;
        const uint32_t alpha = pixel[3];
        for (int i = 0; i < 3 && alpha != 0; ++i)
          pixel[i] = std::min((pixel[i] * kMax + alpha / 2) / alpha, kMax);
      }
    }
  });
}

Bitmap convert_bitmap(const Bitmap& source, int channel_count, int depth) {
  if (channel_count == source.channel_count && depth == source.depth) return source;
  Bitmap result = Bitmap::allocate(source.width, source.height, channel_count, depth);
  result.icc_profile = source.icc_profile;
  dispatch_depth(source, [&]<class From> {
    dispatch_depth(result, [&]<class To> {
      constexpr uint32_t kFromMax = std::numeric_limits<From>::max(),
                         kToMax = std::numeric_limits<To>::max();
      for (int y = 0; y < source.height; ++y) {
        const From* from = source.row<From>(y);
        To* to = result.row<To>(y);
        for (int x = 0; x < source.width; ++x, from += source.channel_count) {
          for (int i = 0; i < channel_count; ++i)
            *to++ =
                (from[std::min(i, source.channel_count - 1)] * kToMax + kFromMax / 2) / kFromMax;
        }
      }
    });
  });
  return result;
}

}  // namespace cudavision::media
