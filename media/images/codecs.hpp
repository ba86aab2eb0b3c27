#pragma once

#include <gst/video/video.h>

#include <cstdio>
#include <generator>

#include "media/images/bitmap.hpp"

// Still images through their formats' own libraries, which load ten times as fast as OpenCV and
// give the size before the pixels. Errors are std::runtime_error, with the cause alone.
namespace cudavision::media {

// One image of a file.
struct Page {
  Bitmap bitmap;
  int orientation = 1;  // as in Exif
  // HDR is stated by these and not by a profile.
  GstVideoTransferFunction transfer = GST_VIDEO_TRANSFER_SRGB;
  GstVideoColorPrimaries primaries = GST_VIDEO_COLOR_PRIMARIES_BT709;
  GstClockTime duration = GST_CLOCK_TIME_NONE;  // in an animation
  bool is_last = true;
  std::string damage;  // why a part of it is missing, or ""
};

// Decoders take untrusted data, which must outlive them.
using Pages = std::generator<Page, void, std::allocator<Page>>;
using ImageDecoder = Pages (*)(ByteSpan file);
Pages decode_bmp(ByteSpan file);
Pages decode_heif(ByteSpan file);  // HEIC and AVIF
Pages decode_jpeg(ByteSpan file);
Pages decode_png(ByteSpan file);
Pages decode_tiff(ByteSpan file);
Pages decode_webp(ByteSpan file);

// Selects by a file's first kImageSignatureSize bytes. Returns null unless it is an image.
constexpr size_t kImageSignatureSize = 32;
ImageDecoder find_image_decoder(ByteSpan start);

// Returns 1 unless `exif`, which starts with a TIFF header, has a valid orientation.
int read_exif_orientation(ByteSpan exif);

// Encoders take what their FileType allows. The caller checks the stream for errors.
using ImageEncoder = void (*)(const Bitmap& bitmap, FILE* stream);
void encode_jpeg(const Bitmap& bitmap, FILE* stream);
void encode_png(const Bitmap& bitmap, FILE* stream);
void encode_tiff(const Bitmap& bitmap, FILE* stream);  // appends a page
void encode_webp(const Bitmap& bitmap, FILE* stream);

// Owns an object of a C library.
template <auto kFree>
struct HandleDeleter {
  void operator()(auto* object) const { kFree(object); }
};
template <class T, auto kFree>
using Handle = std::unique_ptr<T, HandleDeleter<kFree>>;

}  // namespace cudavision::media
