#include <png.h>
#include <zlib.h>

#include <cstring>
#include <stdexcept>

#include "media/images/byte_reader.hpp"
#include "media/images/codecs.hpp"

namespace cudavision::media {
namespace {

[[noreturn]] void throw_png_error(png_structp, const char* message) {
  throw std::runtime_error(message);
}
void ignore_png_warning(png_structp, const char*) {}

struct PngReader {
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_png_error, ignore_png_warning);
  png_infop info = png_create_info_struct(png);

  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
};

struct PngWriter {
  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_png_error, ignore_png_warning);
  png_infop info = png_create_info_struct(png);

  ~PngWriter() { png_destroy_write_struct(&png, &info); }
};

void read_png_metadata(const PngReader& reader, Page& page) {
  char* name = nullptr;
  int compression = 0;
  uint8_t* data = nullptr;
  png_uint_32 size = 0;
  if (png_get_iCCP(reader.png, reader.info, &name, &compression, &data, &size) != 0)
    page.bitmap.icc_profile.assign(data, data + size);
  if (png_get_eXIf_1(reader.png, reader.info, &size, &data) != 0)
    page.orientation = read_exif_orientation({data, size});
}

}  // namespace

Pages decode_png(ByteSpan file) {
  const PngReader reader;
  const auto [png, info] = std::pair(reader.png, reader.info);
  png_set_read_fn(png, &file, [](png_structp png, uint8_t* data, size_t size) {
    auto& rest = *static_cast<ByteSpan*>(png_get_io_ptr(png));
    std::memcpy(data, ByteReader{rest}.get_bytes(0, size).data(), size);
    rest = rest.subspan(size);
  });
  png_read_info(png, info);
  png_set_expand(png);
  png_set_swap(png);
  if ((png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA) != 0 ||
      png_get_valid(png, info, PNG_INFO_tRNS) != 0)
    png_set_gray_to_rgb(png);
  const int pass_count = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  Page page{Bitmap::allocate(png_get_image_width(png, info), png_get_image_height(png, info),
                             png_get_channels(png, info), png_get_bit_depth(png, info))};
  read_png_metadata(reader, page);
  int row_count = 0;
  try {
    for (; row_count < pass_count * page.bitmap.height; ++row_count)
      png_read_row(png, nullptr, page.bitmap.row(row_count % page.bitmap.height));
  } catch (const std::runtime_error& error) {
    if (row_count == 0) throw;
    page.damage = error.what();
  }
  co_yield std::move(page);
}

void encode_png(const Bitmap& bitmap, FILE* stream) {
  const PngWriter writer;
  const auto [png, info] = std::pair(writer.png, writer.info);
  png_init_io(png, stream);
  // A faulty profile is then omitted.
  png_set_benign_errors(png, 1);
  png_set_IHDR(png, info, bitmap.width, bitmap.height, bitmap.depth,
               bitmap.has_alpha()          ? PNG_COLOR_TYPE_RGBA
               : bitmap.channel_count == 1 ? PNG_COLOR_TYPE_GRAY
                                           : PNG_COLOR_TYPE_RGB,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (!bitmap.icc_profile.empty())
    png_set_iCCP(png, info, "ICC profile", 0, bitmap.icc_profile.data(), bitmap.icc_profile.size());
  // On photos, this is several times as fast as the defaults, at nearly their size.
  png_set_filter(png, 0, PNG_FILTER_UP);
  png_set_compression_strategy(png, Z_RLE);
  png_write_info(png, info);
  png_set_swap(png);
  for (int y = 0; y < bitmap.height; ++y) png_write_row(png, bitmap.row(y));
  png_write_end(png, info);
}

}  // namespace cudavision::media
