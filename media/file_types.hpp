#pragma once

#include <filesystem>
#include <string_view>

#include "media/images/codecs.hpp"

namespace cudavision::media {

struct FileType {
  std::string_view extension;
  // Of a video.
  const char* muxer = nullptr;
  const char* video_codec = nullptr;  // caps
  const char* audio_codec = nullptr;
  bool stores_subtitles = false, stores_chapters = false;
  // Of an image.
  ImageEncoder encode_image = nullptr;
  bool stores_gray = false, stores_alpha = false, stores_16_bits = false, stores_pages = false;

  bool is_image() const { return muxer == nullptr; }
};

// Selects by the extension, in any case. Throws if it is unknown.
const FileType& find_file_type(const std::filesystem::path& path);

}  // namespace cudavision::media
