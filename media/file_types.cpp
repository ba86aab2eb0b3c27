#include "media/file_types.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "common/gst_ptr.hpp"
#include "common/text.hpp"

namespace cudavision::media {

namespace {

FileType make_image_type(std::string_view extension, ImageEncoder encoder) {
  return {.extension = extension,
          .encode_image = encoder,
          .stores_gray = encoder != encode_webp,
          .stores_alpha = encoder != encode_jpeg,
          .stores_16_bits = encoder == encode_png || encoder == encode_tiff,
          .stores_pages = encoder == encode_tiff};
}

}  // namespace

const FileType& find_file_type(const std::filesystem::path& path) {
  constexpr const char* kH264 = "video/x-h264";
  constexpr const char* kAac = "audio/mpeg,mpegversion=4";
  static const auto kFileTypes = std::to_array<FileType>({
      {".mp4", "mp4mux", kH264, kAac, true},
      {".mov", "qtmux", kH264, kAac, true},
      {".mkv", "matroskamux", kH264, kAac, true, true},
      {".webm", "webmmux", "video/x-vp9", "audio/x-opus", false, true},
      make_image_type(".png", encode_png),
      make_image_type(".jpg", encode_jpeg),
      make_image_type(".jpeg", encode_jpeg),
      make_image_type(".tif", encode_tiff),
      make_image_type(".tiff", encode_tiff),
      make_image_type(".webp", encode_webp),
  });
  const std::string extension = take_string(g_ascii_strdown(path.extension().c_str(), -1));
  const auto* found = std::ranges::find(kFileTypes, extension, &FileType::extension);
  if (found != kFileTypes.end()) return *found;
  std::string known;
  for (const FileType& type : kFileTypes) known += format_text(" {}", type.extension);
  throw std::runtime_error(
      format_text("cannot write {}: its name must end in one of{}", path.string(), known));
}

}  // namespace cudavision::media
