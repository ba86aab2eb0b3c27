#pragma once

#include <cstdint>
#include <stdexcept>

#include "media/images/bitmap.hpp"

namespace cudavision::media {

// Reads unsigned integers from untrusted data. It throws instead of reading past the end.
struct ByteReader {
  ByteSpan data;
  bool is_big_endian = false;

  ByteSpan get_bytes(uint64_t offset, uint64_t size) const {
    if (offset > data.size() || size > data.size() - offset)
      throw std::runtime_error("the file is truncated");
    return data.subspan(offset, size);
  }

  uint32_t read(uint64_t offset, size_t size) const {
    const ByteSpan bytes = get_bytes(offset, size);
    uint32_t value = 0;
    for (size_t i = 0; i < size; ++i) value = value << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return value;
  }
};

}  // namespace cudavision::media
