#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include <cstring>
#include <stdexcept>

#include "media/images/codecs.hpp"

namespace cudavision::media {
namespace {

// The result points into the file.
ByteSpan find_webp_chunk(const WebPDemuxer* demuxer, const char* fourcc) {
  WebPChunkIterator chunk;
  if (!WebPDemuxGetChunk(demuxer, fourcc, 1, &chunk)) return {};
  const ByteSpan bytes(chunk.chunk.bytes, chunk.chunk.size);
  WebPDemuxReleaseChunkIterator(&chunk);
  return bytes;
}

}  // namespace

Pages decode_webp(ByteSpan file) {
  constexpr const char* kInvalid = "the WebP data is invalid or truncated";
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(file.data(), file.size(), &features) != VP8_STATUS_OK)
    throw std::runtime_error(kInvalid);
  const int channel_count = features.has_alpha ? 4 : 3;
  Bitmap canvas = Bitmap::allocate(features.width, features.height, 4, 8);
  const WebPData data{file.data(), file.size()};
  const Handle<WebPAnimDecoder, WebPAnimDecoderDelete> decoder(WebPAnimDecoderNew(&data, nullptr));
  if (!decoder) throw std::runtime_error(kInvalid);
  const WebPDemuxer* demuxer = WebPAnimDecoderGetDemuxer(decoder.get());
  const ByteSpan profile = find_webp_chunk(demuxer, "ICCP");
  for (int start_ms = 0, end_ms = 0; WebPAnimDecoderHasMoreFrames(decoder.get());
       start_ms = end_ms) {
    uint8_t* pixels = nullptr;
    if (!WebPAnimDecoderGetNext(decoder.get(), &pixels, &end_ms))
      throw std::runtime_error(kInvalid);
    // The previous page may still be in use.
    canvas = Bitmap::allocate(canvas.width, canvas.height, 4, 8);
    std::memcpy(canvas.row(0), pixels, canvas.stride * canvas.height);
    canvas.icc_profile.assign(profile.begin(), profile.end());
    Page page{
        .bitmap = convert_bitmap(canvas, channel_count, 8),
        .orientation = read_exif_orientation(find_webp_chunk(demuxer, "EXIF")),
        .duration = end_ms > start_ms ? (end_ms - start_ms) * GST_MSECOND : GST_CLOCK_TIME_NONE,
        .is_last = !WebPAnimDecoderHasMoreFrames(decoder.get())};
    co_yield std::move(page);
  }
}

void encode_webp(const Bitmap& bitmap, FILE* stream) {
  constexpr float kQuality = 90;
  if (std::max(bitmap.width, bitmap.height) > WEBP_MAX_DIMENSION)
    throw std::runtime_error("WebP's limit is 16383 pixels a side");
  uint8_t* encoded = nullptr;
  const size_t size = (bitmap.has_alpha() ? WebPEncodeRGBA : WebPEncodeRGB)(
      bitmap.row(0), bitmap.width, bitmap.height, static_cast<int>(bitmap.stride), kQuality,
      &encoded);
  const Handle<uint8_t, WebPFree> owner(encoded);
  const WebPData image{encoded, size};
  const WebPData profile{bitmap.icc_profile.data(), bitmap.icc_profile.size()};
  const Handle<WebPMux, WebPMuxDelete> muxer(WebPMuxCreate(&image, 0));
  WebPData file{};
  const Handle<WebPData, WebPDataClear> cleanup(&file);
  if (!muxer ||
      (profile.size > 0 && WebPMuxSetChunk(muxer.get(), "ICCP", &profile, 0) != WEBP_MUX_OK) ||
      WebPMuxAssemble(muxer.get(), &file) != WEBP_MUX_OK)
    throw std::runtime_error("the WebP encoder failed");
  std::fwrite(file.bytes, 1, file.size, stream);
}

}  // namespace cudavision::media
