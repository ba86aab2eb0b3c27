#include <tiffio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <utility>

#include "common/gst_ptr.hpp"
#include "media/images/codecs.hpp"
#include "media/images/color_profiles.hpp"

namespace cudavision::media {
namespace {

using Tiff = Handle<TIFF, TIFFClose>;

// The first error is stored in `error`, and warnings are ignored.
Handle<TIFFOpenOptions, TIFFOpenOptionsFree> make_tiff_options(std::string& error) {
  // Twice the largest valid image, which may be one strip.
  constexpr tmsize_t kMaxAllocation = tmsize_t{1} << 32;
  TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
  TIFFOpenOptionsSetMaxSingleMemAlloc(options, kMaxAllocation);
  TIFFOpenOptionsSetErrorHandlerExtR(
      options,
      [](TIFF*, void* data, const char*, const char* format, va_list arguments) {
        auto& text = *static_cast<std::string*>(data);
        if (text.empty()) text = take_string(g_strdup_vprintf(format, arguments));
        return 1;
      },
      &error);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options, [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  return Handle<TIFFOpenOptions, TIFFOpenOptionsFree>(options);
}

struct MemoryFile {
  ByteSpan data;
  toff_t position = 0;

  Tiff open(std::string& error) {
    const auto read = [](thandle_t handle, void* buffer, tmsize_t size) -> tmsize_t {
      auto& file = *static_cast<MemoryFile*>(handle);
      const ByteSpan rest = file.data.subspan(std::min<toff_t>(file.position, file.data.size()));
      const size_t count = std::min<size_t>(size, rest.size());
      std::memcpy(buffer, rest.data(), count);
      file.position += count;
      return static_cast<tmsize_t>(count);
    };
    const auto seek = [](thandle_t handle, toff_t offset, int origin) {
      auto& file = *static_cast<MemoryFile*>(handle);
      return file.position = offset + (origin == SEEK_CUR   ? file.position
                                       : origin == SEEK_END ? file.data.size()
                                                            : 0);
    };
    const auto get_size = [](thandle_t handle) -> toff_t {
      return static_cast<MemoryFile*>(handle)->data.size();
    };
    return Tiff(TIFFClientOpenExt(
        "TIFF", "rm", this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, seek,
        [](thandle_t) { return 0; }, get_size, nullptr, nullptr, make_tiff_options(error).get()));
  }
};

// Returns 0 if the tag has neither a value nor a default.
template <class T>
T get_tiff_field(TIFF* tiff, uint32_t tag) {
  T value{};
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

struct TiffLayout {
  explicit TiffLayout(TIFF* tiff)
      : width(get_tiff_field<uint32_t>(tiff, TIFFTAG_IMAGEWIDTH)),
        height(get_tiff_field<uint32_t>(tiff, TIFFTAG_IMAGELENGTH)),
        depth(get_tiff_field<uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE)),
        sample_count(get_tiff_field<uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL)),
        photometric(get_tiff_field<uint16_t>(tiff, TIFFTAG_PHOTOMETRIC)) {
    uint16_t extra_count = 0;
    const uint16_t* extra = nullptr;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extra);
    color_count = sample_count - extra_count;
    if (extra_count > 0) alpha_type = extra[0];
  }

  bool is_gray() const { return photometric <= PHOTOMETRIC_MINISBLACK; }
  bool is_cmyk() const {
    return photometric == PHOTOMETRIC_SEPARATED && color_count == 4 && depth == 8;
  }
  bool has_alpha() const { return alpha_type != EXTRASAMPLE_UNSPECIFIED && !is_cmyk(); }
  // Whether the samples can be copied. libtiff converts any others to 8-bit RGBA.
  bool is_plain() const {
    return (depth == 8 || depth == 16) && (is_cmyk() || (is_gray() && color_count == 1) ||
                                           (photometric == PHOTOMETRIC_RGB && color_count == 3));
  }

  uint32_t width, height;
  int depth, sample_count, photometric, color_count = 0, alpha_type = EXTRASAMPLE_UNSPECIFIED;
};

// Copies from strips or tiles, with interleaved or separate planes. Returns whether any was read.
template <class Sample>
bool copy_tiff_samples(TIFF* tiff, const TiffLayout& layout, const Bitmap& bitmap) {
  const bool is_tiled = TIFFIsTiled(tiff);
  const bool is_planar =
      get_tiff_field<uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const uint64_t block_width =
      is_tiled ? get_tiff_field<uint32_t>(tiff, TIFFTAG_TILEWIDTH) : layout.width;
  const uint64_t block_height =
      get_tiff_field<uint32_t>(tiff, is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  const uint64_t step = is_planar ? 1 : layout.sample_count;
  const tmsize_t block_size = is_tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
  const Handle<Sample, g_free> block(static_cast<Sample*>(g_try_malloc(block_size)));
  if (!block) return false;
  bool has_pixels = false;
  const auto copy_block = [&](uint64_t left, uint64_t top, int plane) {
    const tmsize_t size =
        is_tiled ? TIFFReadTile(tiff, block.get(), left, top, 0, plane)
                 : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block.get(), -1);
    if (size < 0) return;
    has_pixels = true;
    for (int channel = 0; channel < bitmap.channel_count; ++channel) {
      const int sample = !layout.is_gray() ? channel : channel == 3 ? 1 : 0;
      if (is_planar && sample != plane) continue;
      const Sample flip = layout.photometric == PHOTOMETRIC_MINISWHITE && sample == 0
                              ? std::numeric_limits<Sample>::max()
                              : 0;
      for (uint64_t y = 0; y < std::min(block_height, layout.height - top); ++y) {
        const Sample* from = block.get() + y * block_width * step + (is_planar ? 0 : sample);
        Sample* to =
            bitmap.row<Sample>(static_cast<int>(top + y)) + left * bitmap.channel_count + channel;
        for (uint64_t x = 0; x < std::min(block_width, layout.width - left); ++x)
          to[x * bitmap.channel_count] = from[x * step] ^ flip;
      }
    }
  };
  for (int plane = 0; plane < (is_planar ? std::min(layout.sample_count, 4) : 1); ++plane) {
    for (uint64_t top = 0; top < layout.height; top += block_height) {
      for (uint64_t left = 0; left < layout.width; left += block_width)
        copy_block(left, top, plane);
    }
  }
  return has_pixels;
}

Page decode_tiff_page(TIFF* tiff, std::string& error) {
  const TiffLayout layout(tiff);
  const auto format = get_tiff_field<uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
  if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID)
    throw std::runtime_error("signed and floating-point samples are not supported");
  const int channel_count = layout.has_alpha() || layout.is_cmyk() ? 4 : layout.is_gray() ? 1 : 3;
  Page page{Bitmap::allocate(layout.width, layout.height, layout.is_plain() ? channel_count : 4,
                             layout.is_plain() ? layout.depth : 8),
            std::clamp<int>(get_tiff_field<uint16_t>(tiff, TIFFTAG_ORIENTATION), 1, 8)};
  Bitmap& bitmap = page.bitmap;
  uint32_t profile_size = 0;
  const uint8_t* profile = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &profile_size, &profile))
    bitmap.icc_profile.assign(profile, profile + profile_size);

  error.clear();
  bool has_pixels = false;
  if (layout.is_plain()) {
    dispatch_depth(bitmap, [&]<class Sample> {
      has_pixels = copy_tiff_samples<Sample>(tiff, layout, bitmap);
    });
  } else {
    // Requesting the file's own orientation keeps the stored order.
    has_pixels = TIFFReadRGBAImageOriented(tiff, layout.width, layout.height,
                                           bitmap.row<uint32_t>(0), page.orientation, 0);
    bitmap = convert_bitmap(bitmap, channel_count, 8);
  }
  if (!has_pixels) throw std::runtime_error(error.empty() ? "the TIFF data is invalid" : error);
  if (layout.is_cmyk()) bitmap = convert_cmyk_to_srgb(bitmap, false);
  if (layout.has_alpha() && (layout.alpha_type == EXTRASAMPLE_ASSOCALPHA || !layout.is_plain()))
    unpremultiply(bitmap);
  page.damage = std::exchange(error, "");
  return page;
}

// Skips thumbnails and masks, from the current directory on. Returns false at the end.
bool find_tiff_page(TIFF* tiff) {
  while ((get_tiff_field<uint32_t>(tiff, TIFFTAG_SUBFILETYPE) &
          (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0) {
    if (!TIFFReadDirectory(tiff)) return false;
  }
  return true;
}

}  // namespace

Pages decode_tiff(ByteSpan file) {
  std::string error;
  MemoryFile memory{file};
  const Tiff tiff = memory.open(error);
  if (!tiff) throw std::runtime_error(error);
  if (!find_tiff_page(tiff.get()))
    throw std::runtime_error("it has only thumbnails; camera raw files are not supported");
  for (bool is_last = false; !is_last;) {
    Page page = decode_tiff_page(tiff.get(), error);
    page.is_last = is_last = !TIFFReadDirectory(tiff.get()) || !find_tiff_page(tiff.get());
    if (is_last && page.damage.empty()) page.damage = error;
    co_yield std::move(page);
  }
}

void encode_tiff(const Bitmap& bitmap, FILE* stream) {
  std::string error;
  errno = 0;
  const auto check = [&](bool is_success) {
    if (!is_success) throw std::runtime_error(errno != 0 ? g_strerror(errno) : error);
  };
  // libtiff appends after it has read the header, if there is one.
  check(lseek(fileno(stream), 0, SEEK_SET) == 0);
  const Handle<TIFF, TIFFCleanup> owner(
      TIFFFdOpenExt(fileno(stream), "TIFF", "a", make_tiff_options(error).get()));
  TIFF* tiff = owner.get();
  check(tiff != nullptr);
  for (const auto& [tag, value] :
       {std::pair{TIFFTAG_IMAGEWIDTH, bitmap.width},
        {TIFFTAG_IMAGELENGTH, bitmap.height},
        {TIFFTAG_BITSPERSAMPLE, bitmap.depth},
        {TIFFTAG_SAMPLESPERPIXEL, bitmap.channel_count},
        {TIFFTAG_PHOTOMETRIC, bitmap.channel_count == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB},
        {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
        {TIFFTAG_COMPRESSION, COMPRESSION_LZW},
        {TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL},
        {TIFFTAG_ROWSPERSTRIP, 64}})
    TIFFSetField(tiff, tag, value);
  constexpr uint16_t kAlphaType = EXTRASAMPLE_UNASSALPHA;
  if (bitmap.has_alpha()) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &kAlphaType);
  if (!bitmap.icc_profile.empty())
    TIFFSetField(tiff, TIFFTAG_ICCPROFILE, static_cast<uint32_t>(bitmap.icc_profile.size()),
                 bitmap.icc_profile.data());
  // The predictor overwrites the row that it is given.
  std::vector<uint8_t> row(bitmap.get_row_size());
  for (int y = 0; y < bitmap.height; ++y) {
    std::memcpy(row.data(), bitmap.row(y), row.size());
    check(TIFFWriteScanline(tiff, row.data(), y, 0) == 1);
  }
  check(TIFFWriteDirectory(tiff) == 1);
}

}  // namespace cudavision::media
