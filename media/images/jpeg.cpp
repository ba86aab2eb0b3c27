// clang-format off
#include <cstdio>  // jpeglib.h needs it first
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "media/images/codecs.hpp"
#include "media/images/color_profiles.hpp"

namespace cudavision::media {
namespace {

std::string get_jpeg_message(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  codec->err->format_message(codec, text.data());
  return text.data();
}

// Errors are thrown. A warning about lost pixels is stored in the string at `client_data`.
jpeg_error_mgr make_jpeg_error_manager() {
  jpeg_error_mgr manager{};
  jpeg_std_error(&manager);
  manager.error_exit = [](j_common_ptr codec) {
    throw std::runtime_error(get_jpeg_message(codec));
  };
  manager.emit_message = [](j_common_ptr codec, int) {
    const int code = codec->err->msg_code;
    auto* damage = static_cast<std::string*>(codec->client_data);
    if ((code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
         code == JWRN_MUST_RESYNC) &&
        damage->empty())
      *damage = get_jpeg_message(codec);
  };
  return manager;
}

void read_jpeg_metadata(jpeg_decompress_struct& decoder, Page& page) {
  constexpr std::array<char, 6> kExifPrefix{"Exif\0"};
  for (const jpeg_marker_struct* marker = decoder.marker_list; marker != nullptr;
       marker = marker->next) {
    if (marker->data_length > kExifPrefix.size() &&
        std::memcmp(marker->data, kExifPrefix.data(), kExifPrefix.size()) == 0) {
      page.orientation = read_exif_orientation(
          ByteSpan(marker->data, marker->data_length).subspan(kExifPrefix.size()));
      break;
    }
  }
  JOCTET* profile = nullptr;
  unsigned size = 0;
  if (!jpeg_read_icc_profile(&decoder, &profile, &size)) return;
  page.bitmap.icc_profile.assign(profile, profile + size);
  std::free(profile);
}

}  // namespace

// A phone's file holds further images, such as a gain map, which are not pages.
Pages decode_jpeg(ByteSpan file) {
  Page page;
  jpeg_error_mgr errors = make_jpeg_error_manager();
  jpeg_decompress_struct decoder{.err = &errors, .client_data = &page.damage};
  jpeg_create_decompress(&decoder);
  const Handle<jpeg_decompress_struct, jpeg_destroy_decompress> cleanup(&decoder);
  jpeg_mem_src(&decoder, file.data(), file.size());
  for (const int marker : {JPEG_APP0 + 1, JPEG_APP0 + 2})
    jpeg_save_markers(&decoder, marker, 0xffff);
  jpeg_read_header(&decoder, TRUE);
  jpeg_calc_output_dimensions(&decoder);
  page.bitmap =
      Bitmap::allocate(decoder.output_width, decoder.output_height, decoder.output_components, 8);
  read_jpeg_metadata(decoder, page);
  jpeg_start_decompress(&decoder);
  while (decoder.output_scanline < decoder.output_height) {
    uint8_t* row = page.bitmap.row(static_cast<int>(decoder.output_scanline));
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  if (decoder.out_color_space == JCS_CMYK)
    page.bitmap = convert_cmyk_to_srgb(page.bitmap, decoder.saw_Adobe_marker);
  co_yield std::move(page);
}

void encode_jpeg(const Bitmap& bitmap, FILE* stream) {
  constexpr int kQuality = 92;
  jpeg_error_mgr errors = make_jpeg_error_manager();
  jpeg_compress_struct encoder{.err = &errors};
  jpeg_create_compress(&encoder);
  const Handle<jpeg_compress_struct, jpeg_destroy_compress> cleanup(&encoder);
  jpeg_stdio_dest(&encoder, stream);
  encoder.image_width = bitmap.width;
  encoder.image_height = bitmap.height;
  encoder.input_components = bitmap.channel_count;
  encoder.in_color_space = bitmap.channel_count == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, kQuality, TRUE);
  jpeg_start_compress(&encoder, TRUE);
  if (!bitmap.icc_profile.empty())
    jpeg_write_icc_profile(&encoder, bitmap.icc_profile.data(), bitmap.icc_profile.size());
  for (int y = 0; y < bitmap.height; ++y) {
    uint8_t* row = bitmap.row(y);
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
}

}  // namespace cudavision::media
