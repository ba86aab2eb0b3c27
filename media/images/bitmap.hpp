#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace cudavision::media {

using ByteSpan = std::span<const uint8_t>;

// An image in host memory, as gray, RGB or RGBA with straight alpha. Copies share the pixels.
struct Bitmap {
  // The pixels are zero, and rows are aligned as in GStreamer. Throws if a side exceeds
  // kMaxFrameSide, so a decoder calls it as soon as it has read the header.
  static Bitmap allocate(uint64_t width, uint64_t height, int channel_count, int depth);

  size_t get_row_size() const { return static_cast<size_t>(width) * channel_count * depth / 8; }
  template <class Sample = uint8_t>
  Sample* row(int y) const {
    return reinterpret_cast<Sample*>(pixels.get() + y * stride);
  }
  bool has_alpha() const { return channel_count == 4; }

  int width = 0, height = 0, channel_count = 0;
  int depth = 8;  // or 16, in native byte order
  ptrdiff_t stride = 0;
  std::shared_ptr<uint8_t> pixels;
  std::vector<uint8_t> icc_profile;
};

// Calls `body.operator()<Sample>()` with the bitmap's sample type.
template <class Body>
void dispatch_depth(const Bitmap& bitmap, Body body) {
  bitmap.depth == 8 ? body.template operator()<uint8_t>() : body.template operator()<uint16_t>();
}

bool is_opaque(const Bitmap& bitmap);

// Converts premultiplied alpha to straight alpha.
void unpremultiply(const Bitmap& bitmap);

// Keeps the first channels, or repeats gray as RGB.
Bitmap convert_bitmap(const Bitmap& source, int channel_count, int depth);

}  // namespace cudavision::media
