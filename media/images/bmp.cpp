#include <algorithm>
#include <array>
#include <bit>

#include "media/images/byte_reader.hpp"
#include "media/images/codecs.hpp"

namespace cudavision::media {
namespace {

struct BmpHeader {
  enum Compression : uint32_t { kNone, kRle8, kRle4, kBitFields, kAlphaBitFields = 6 };
  static constexpr uint64_t kOffset = 14;

  explicit BmpHeader(const ByteReader& file)
      : size(file.read(kOffset, 4)), pixel_offset(file.read(10, 4)) {
    const bool is_os2 = size == 12;
    width = is_os2 ? file.read(18, 2) : file.read(18, 4);
    height = static_cast<int32_t>(is_os2 ? file.read(20, 2) : file.read(22, 4));
    bits_per_pixel = file.read(is_os2 ? 24 : 28, 2);
    compression = is_os2 ? kNone : file.read(30, 4);
    palette_entry_size = is_os2 ? 3 : 4;
    if (bits_per_pixel == 16) masks = {0x7c00, 0x3e0, 0x1f};
    const bool has_masks = compression == kBitFields || compression == kAlphaBitFields;
    for (size_t i = 0; has_masks && i < (size >= 56 || compression == kAlphaBitFields ? 4 : 3); ++i)
      masks[i] = file.read(54 + 4 * i, 4);
    if (!std::ranges::contains(std::array{1U, 2U, 4U, 8U, 16U, 24U, 32U}, bits_per_pixel) ||
        (compression > kRle4 && !has_masks))
      throw std::runtime_error("this kind of BMP file is not supported");
  }

  uint32_t size, pixel_offset, width, bits_per_pixel, compression, palette_entry_size;
  int64_t height;  // negative if the first row is the top one
  std::array<uint32_t, 4> masks{0xff0000, 0xff00, 0xff};
};

class BmpDecoder {
 public:
  explicit BmpDecoder(ByteSpan file)
      : file_{file},
        header_(file_),
        bitmap_(Bitmap::allocate(header_.width, std::abs(header_.height),
                                 header_.masks[3] != 0 ? 4 : 3, 8)) {}

  Page decode() {
    try {
      header_.compression == BmpHeader::kRle8 || header_.compression == BmpHeader::kRle4
          ? decode_runs()
          : decode_rows();
    } catch (const std::runtime_error& error) {
      if (y_ == 0) throw;
      return {.bitmap = bitmap_, .damage = error.what()};
    }
    return {bitmap_};
  }

 private:
  // `value` is a palette index or a packed color.
  void put_pixel(uint32_t value) {
    if (x_ >= bitmap_.width || y_ >= bitmap_.height) return;
    if (header_.bits_per_pixel <= 8)
      value = file_.read(
          BmpHeader::kOffset + header_.size + uint64_t{value} * header_.palette_entry_size, 3);
    uint8_t* pixel = bitmap_.row(header_.height < 0 ? y_ : bitmap_.height - 1 - y_) +
                     ptrdiff_t{x_++} * bitmap_.channel_count;
    for (int i = 0; i < bitmap_.channel_count; ++i) {
      const uint64_t mask = header_.masks[i];
      const int shift = std::countr_zero(mask);
      if (mask != 0)
        pixel[i] = mask >> shift == 255 ? value >> shift : ((value & mask) * 255 + mask / 2) / mask;
    }
  }

  // Puts `count` pixels from `offset`. A run repeats the pixels of one byte.
  void put_pixels(uint64_t offset, uint64_t count, bool is_run) {
    const uint32_t bits = header_.bits_per_pixel;
    for (uint64_t bit = 0; bit < count * bits; bit += bits) {
      const uint32_t value = file_.read(offset + (is_run ? 0 : bit / 8), (bits + 7) / 8);
      put_pixel(bits >= 8 ? value : value >> (8 - bits - bit % 8) & ((1U << bits) - 1));
    }
  }

  void decode_rows() {
    const uint64_t stride = (uint64_t{header_.width} * header_.bits_per_pixel + 31) / 32 * 4;
    for (; y_ < bitmap_.height; ++y_, x_ = 0)
      put_pixels(header_.pixel_offset + y_ * stride, header_.width, false);
  }

  void decode_runs() {
    enum Escape : uint32_t { kEndOfRow, kEndOfImage, kSkip };
    for (uint64_t offset = header_.pixel_offset; y_ < bitmap_.height; offset += 2) {
      const uint32_t count = file_.read(offset, 1);
      const uint32_t code = file_.read(offset + 1, 1);
      if (count > 0) {
        put_pixels(offset + 1, count, true);
      } else if (code == kEndOfRow) {
        x_ = 0;
        ++y_;
      } else if (code == kEndOfImage) {
        return;
      } else if (code == kSkip) {
        offset += 2;
        x_ = std::min(x_ + static_cast<int>(file_.read(offset, 1)), bitmap_.width);
        y_ += static_cast<int>(file_.read(offset + 1, 1));
      } else {
        put_pixels(offset + 2, code, false);
        offset += (uint64_t{code} * header_.bits_per_pixel + 15) / 16 * 2;
      }
    }
  }

  ByteReader file_;
  BmpHeader header_;
  Bitmap bitmap_;
  int x_ = 0, y_ = 0;  // of the next pixel, in the file's row order
};

}  // namespace

// No small library reads BMP.
Pages decode_bmp(ByteSpan file) { co_yield BmpDecoder(file).decode(); }

}  // namespace cudavision::media
