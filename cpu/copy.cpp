#include "cpu/copy.hpp"

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstring>

#include "cpu/parallel.hpp"

namespace cudavision::cpu {
namespace {

void stream_row(uint8_t* to, const uint8_t* from, size_t bytes) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<uint8_t, kStreamingAlignment> d;
  const auto stream_line = [d](uint8_t* line, const uint8_t* source) {
    for (size_t i = 0; i < kStreamingAlignment; i += hn::Lanes(d)) {
      hn::Stream(hn::LoadU(d, source + i), d, line + i);
    }
  };
  size_t offset = 0;
  for (; offset + kStreamingAlignment <= bytes; offset += kStreamingAlignment) {
    stream_line(to + offset, from + offset);
  }
  if (offset == bytes) return;
  // A non-temporal store of a partial cache line is much slower than of a whole one.
  std::array<uint8_t, kStreamingAlignment> last{};
  std::memcpy(last.data(), from + offset, bytes - offset);
  stream_line(to + offset, last.data());
}

template <class CopyRow>
void copy_rows(const Frame& from, const Frame& to, int plane_count, CopyRow copy_row) {
  parallel_for_ranges(from.size.height, from.get_plane_extent(0).width, [&](int begin, int end) {
    for (int plane = 0; plane < min(plane_count, get_plane_count(from.format.layout)); ++plane) {
      const Size extent = from.get_plane_extent(plane);
      const int stop = end * extent.height / from.size.height;
      for (int y = begin * extent.height / from.size.height; y < stop; ++y) {
        copy_row(to.planes[plane].row(y), from.planes[plane].row(y), extent.width);
      }
    }
    hwy::FlushStream();
  });
}

}  // namespace

void copy_frame(const Frame& from, const Frame& to, int plane_count) {
  copy_rows(from, to, plane_count, std::memcpy);
}

void stream_frame(const Frame& from, const Frame& to, int plane_count) {
  copy_rows(from, to, plane_count, stream_row);
}

}  // namespace cudavision::cpu
