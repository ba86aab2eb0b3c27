#include <libheif/heif.h>

#include <cstring>
#include <stdexcept>

#include "common/video_info.hpp"
#include "media/images/codecs.hpp"
#include "media/images/color_profiles.hpp"

namespace cudavision::media {
namespace {

void check_heif_result(const heif_error& result) {
  if (result.code != heif_error_Ok) throw std::runtime_error(result.message);
}

void read_heif_colorimetry(const heif_image_handle* handle, const heif_image* image, Page& page) {
  std::vector<uint8_t>& profile = page.bitmap.icc_profile;
  profile.resize(heif_image_handle_get_raw_color_profile_size(handle));
  if (!profile.empty())
    return check_heif_result(heif_image_handle_get_raw_color_profile(handle, profile.data()));
  heif_color_profile_nclx* codes = nullptr;
  // The container's codes override the bitstream's.
  if (heif_image_handle_get_nclx_color_profile(handle, &codes).code != heif_error_Ok &&
      heif_image_get_nclx_color_profile(image, &codes).code != heif_error_Ok)
    return;
  const GstVideoTransferFunction transfer =
      gst_video_transfer_function_from_iso(codes->transfer_characteristics);
  const GstVideoColorPrimaries primaries =
      gst_video_color_primaries_from_iso(codes->color_primaries);
  heif_nclx_color_profile_free(codes);
  if (is_hdr(transfer)) {
    page.transfer = transfer;
    page.primaries = primaries;
  } else {
    profile = make_icc_profile(primaries);
  }
}

// libheif applies the orientation.
Page decode_heif_item(heif_context* context, heif_item_id id) {
  heif_image_handle* handle = nullptr;
  check_heif_result(heif_context_get_image_handle(context, id, &handle));
  const Handle<const heif_image_handle, heif_image_handle_release> handle_owner(handle);
  const bool has_alpha = heif_image_handle_has_alpha_channel(handle);
  const bool is_8bit = heif_image_handle_get_luma_bits_per_pixel(handle) <= 8;
  Page page{Bitmap::allocate(heif_image_handle_get_width(handle),
                             heif_image_handle_get_height(handle), has_alpha ? 4 : 3,
                             is_8bit ? 8 : 16)};
  const Bitmap& bitmap = page.bitmap;

  // Chroma is not interpolated, because libheif 1.23 then miscolors the edge pixels.
  heif_image* image = nullptr;
  check_heif_result(heif_decode_image(
      handle, &image, heif_colorspace_RGB,
      is_8bit
          ? (has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB)
          : (has_alpha ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RRGGBB_LE),
      nullptr));
  const Handle<heif_image, heif_image_release> image_owner(image);
  if (heif_image_get_width(image, heif_channel_interleaved) != bitmap.width ||
      heif_image_get_height(image, heif_channel_interleaved) != bitmap.height)
    throw std::runtime_error("the image's size differs from its header's");
  int stride = 0;
  const uint8_t* row = heif_image_get_plane_readonly(image, heif_channel_interleaved, &stride);
  const uint32_t max_code =
      (1U << heif_image_get_bits_per_pixel_range(image, heif_channel_interleaved)) - 1;
  for (int y = 0; y < bitmap.height; ++y, row += stride) {
    std::memcpy(bitmap.row(y), row, bitmap.get_row_size());
    if (is_8bit) continue;
    for (uint16_t& sample : std::span(bitmap.row<uint16_t>(y), bitmap.get_row_size() / 2))
      sample = (sample * 65535U + max_code / 2) / max_code;
  }
  if (has_alpha && heif_image_handle_is_premultiplied_alpha(handle)) unpremultiply(bitmap);
  read_heif_colorimetry(handle, image, page);
  return page;
}

}  // namespace

Pages decode_heif(ByteSpan file) {
  // Otherwise each context would load and unload the codecs' plugins.
  static const heif_error kInitialization = heif_init(nullptr);
  check_heif_result(kInitialization);
  const Handle<heif_context, heif_context_free> context(heif_context_alloc());
  check_heif_result(
      heif_context_read_from_memory_without_copy(context.get(), file.data(), file.size(), nullptr));
  std::vector<heif_item_id> ids(heif_context_get_number_of_top_level_images(context.get()));
  heif_context_get_list_of_top_level_image_IDs(context.get(), ids.data(),
                                               static_cast<int>(ids.size()));
  heif_item_id primary = 0;
  check_heif_result(heif_context_get_primary_image_ID(context.get(), &primary));
  std::erase(ids, primary);
  ids.insert(ids.begin(), primary);
  for (const heif_item_id id : ids) {
    Page page = decode_heif_item(context.get(), id);
    page.is_last = id == ids.back();
    co_yield std::move(page);
  }
}

}  // namespace cudavision::media
