#include "media/images/image_sink.hpp"

#include <unistd.h>

#include <stdexcept>

#include "common/text.hpp"

#include "media/images/frames.hpp"

namespace cudavision::media {

void write_image(GstBuffer* frame, const GstVideoInfo& info, const FileType& type, int descriptor,
                 bool is_tone_mapped, const std::function<void(const std::string&)>& on_loss) {
  const int frame_depth = is_tone_mapped ? 8 : static_cast<int>(info.finfo->depth[0]);
  const int source_depth = std::max(frame_depth, get_page_properties(frame).depth);
  Bitmap bitmap =
      convert_frame_to_bitmap(frame, info, type.stores_16_bits && frame_depth > 8 ? 16 : 8);
  if (source_depth > bitmap.depth) on_loss(format_text("{}-bit depth", source_depth));
  if (bitmap.has_alpha() && !type.stores_alpha) {
    if (!is_opaque(bitmap)) on_loss("transparency");
    bitmap = convert_bitmap(bitmap, 3, bitmap.depth);
  }
  if (bitmap.channel_count == 1 && !type.stores_gray) {
    bitmap = convert_bitmap(bitmap, 3, bitmap.depth);
    bitmap.icc_profile.clear();
  }

  const Handle<FILE, std::fclose> stream(fdopen(dup(descriptor), "w"));
  if (!stream) throw std::runtime_error(g_strerror(errno));
  try {
    type.encode_image(bitmap, stream.get());
  } catch (const std::runtime_error&) {
    if (std::ferror(stream.get()) == 0) throw;
  }
  if (std::ferror(stream.get()) != 0 || std::fflush(stream.get()) != 0)
    throw std::runtime_error(g_strerror(errno));
}

}  // namespace cudavision::media
