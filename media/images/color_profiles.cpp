#include "media/images/color_profiles.hpp"

#include <lcms2.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "media/images/byte_reader.hpp"
#include "media/images/codecs.hpp"

namespace cudavision::media {
namespace {

using Profile = Handle<void, cmsCloseProfile>;

// Returns false if the profile is invalid, or not for `from_format`.
bool transform_to_srgb(const Bitmap& from, cmsUInt32Number from_format, const Bitmap& to,
                       cmsUInt32Number to_format) {
  if (from.icc_profile.empty()) return false;
  const Profile source(cmsOpenProfileFromMem(from.icc_profile.data(), from.icc_profile.size()));
  if (!source) return false;
  const Handle<void, cmsDeleteTransform> transform(
      cmsCreateTransform(source.get(), from_format, Profile(cmsCreate_sRGBProfile()).get(),
                         to_format, INTENT_PERCEPTUAL, 0));
  if (!transform) return false;
  for (int y = 0; y < from.height; ++y)
    cmsDoTransform(transform.get(), from.row(y), to.row(y), from.width);
  return true;
}

}  // namespace

std::vector<uint8_t> make_icc_profile(GstVideoColorPrimaries primaries) {
  if (primaries != GST_VIDEO_COLOR_PRIMARIES_BT2020 &&
      primaries != GST_VIDEO_COLOR_PRIMARIES_SMPTEEG432 &&
      primaries != GST_VIDEO_COLOR_PRIMARIES_SMPTERP431 &&
      primaries != GST_VIDEO_COLOR_PRIMARIES_ADOBERGB)
    return {};
  const GstVideoColorPrimariesInfo& info = *gst_video_color_primaries_get_info(primaries);
  const cmsCIExyY white{info.Wx, info.Wy, 1};
  const cmsCIExyYTRIPLE colorants{
      {info.Rx, info.Ry, 1}, {info.Gx, info.Gy, 1}, {info.Bx, info.By, 1}};
  const Profile srgb(cmsCreate_sRGBProfile());
  auto* curve = static_cast<cmsToneCurve*>(cmsReadTag(srgb.get(), cmsSigRedTRCTag));
  const Profile profile(
      cmsCreateRGBProfile(&white, &colorants, std::array{curve, curve, curve}.data()));
  cmsUInt32Number size = 0;
  cmsSaveProfileToMem(profile.get(), nullptr, &size);
  std::vector<uint8_t> bytes(size);
  cmsSaveProfileToMem(profile.get(), bytes.data(), &size);
  return bytes;
}

void sanitize_profile(Bitmap& bitmap) {
  constexpr size_t kMinSize = 132, kColorSpaceOffset = 16;
  std::vector<uint8_t>& profile = bitmap.icc_profile;
  const ByteReader reader{profile, true};
  const size_t size = profile.size() >= kMinSize ? reader.read(0, 4) : 0;
  const std::string_view color_space = bitmap.channel_count == 1 ? "GRAY" : "RGB ";
  if (size < kMinSize || size > profile.size() ||
      !std::ranges::equal(reader.get_bytes(kColorSpaceOffset, 4), color_space))
    return profile.clear();
  // PNG takes a version 4 profile only at a multiple of four bytes.
  const size_t aligned_size = profile[8] >= 4 ? (size + 3) / 4 * 4 : size;
  profile.resize(aligned_size);
  for (size_t i = 0; i < 4; ++i) profile[i] = static_cast<uint8_t>(aligned_size >> (24 - 8 * i));
}

void convert_to_srgb(Bitmap& bitmap) {
  const cmsUInt32Number format = COLORSPACE_SH(PT_RGB) | CHANNELS_SH(3) |
                                 EXTRA_SH(bitmap.has_alpha() ? 1 : 0) | BYTES_SH(bitmap.depth / 8);
  if (bitmap.channel_count > 1) transform_to_srgb(bitmap, format, bitmap, format);
  bitmap.icc_profile.clear();
}

Bitmap convert_cmyk_to_srgb(const Bitmap& cmyk, bool is_inverted) {
  Bitmap rgb = Bitmap::allocate(cmyk.width, cmyk.height, 3, 8);
  if (transform_to_srgb(cmyk, is_inverted ? TYPE_CMYK_8_REV : TYPE_CMYK_8, rgb, TYPE_RGB_8))
    return rgb;
  const int flip = is_inverted ? 0 : 255;
  for (int y = 0; y < cmyk.height; ++y) {
    for (ptrdiff_t x = 0; x < cmyk.width; ++x) {
      const uint8_t* inks = cmyk.row(y) + 4 * x;
      for (int i = 0; i < 3; ++i)
        rgb.row(y)[3 * x + i] = ((inks[i] ^ flip) * (inks[3] ^ flip) + 127) / 255;
    }
  }
  return rgb;
}

}  // namespace cudavision::media
