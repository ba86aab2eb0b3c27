#include "media/location.hpp"

#include <gst/gst.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <ranges>
#include <stdexcept>

#include "common/gst_ptr.hpp"
#include "common/text.hpp"
#include "media/images/codecs.hpp"

namespace cudavision::media {
namespace {

constexpr const char* kPasswordHint =
    "if the password contains /, ? or #, write it as %2F, %3F or %23";

// A lenient split of "scheme://authority/rest", with any number of slashes.
struct Address {
  std::string scheme, authority, rest;

  explicit Address(const std::string& text) {
    g_auto(GStrv) parts =
        g_regex_split_simple(R"((?s)^\s*(?:([a-zA-Z][a-zA-Z0-9+.-]*)(?::/+|//+))?([^/?#]*)(.*)$)",
                             text.c_str(), G_REGEX_RAW, G_REGEX_MATCH_DEFAULT);
    if (g_strv_length(parts) < 4) return;
    scheme = take_string(g_ascii_strdown(parts[1], -1));
    authority = parts[2];
    rest = parts[3];
  }

  std::string get_host() const { return authority.substr(authority.rfind('@') + 1); }

  bool has_valid_port() const {
    return g_regex_match_simple(R"(^(\[.*\]|[^:]*)(:\d*)?$)", get_host().c_str(), G_REGEX_RAW,
                                G_REGEX_MATCH_DEFAULT);
  }
};

bool path_exists(const std::string& path) { return g_file_test(path.c_str(), G_FILE_TEST_EXISTS); }

// Returns the files that a name such as "%04d.jpg" stands for, by their numbers, which may have
// gaps.
std::vector<std::string> list_sequence(const std::filesystem::path& pattern) {
  g_auto(GStrv) parts = g_regex_split_simple(R"(%(\d{0,2})d)", pattern.filename().c_str(),
                                             G_REGEX_RAW, G_REGEX_MATCH_DEFAULT);
  if (g_strv_length(parts) != 3) return {};
  const std::string_view prefix = parts[0];
  const size_t digit_count = g_ascii_strtoull(parts[1], nullptr, 10);
  std::map<guint64, std::string> paths;
  std::error_code error;
  for (const auto& entry :
       std::filesystem::directory_iterator(pattern.parent_path() / ".", error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix)) continue;
    const guint64 number = g_ascii_strtoull(&name[prefix.size()], nullptr, 10);
    if (name == format_text("{}{:0>{}}{}", prefix, number, std::max<size_t>(digit_count, 1),
                            std::string_view(parts[2])))
      paths[number] = pattern.parent_path() / name;
  }
  return paths | std::views::values | std::ranges::to<std::vector>();
}

// A file with another name that starts with a JPEG image is a stream of them.
bool has_image_extension(const std::string& path) {
  return g_regex_match_simple(R"(\.(jpe?g?|jfif|png|bmp|tiff?|webp|avif|hei[cf])$)", path.c_str(),
                              GRegexCompileFlags(G_REGEX_RAW | G_REGEX_CASELESS),
                              G_REGEX_MATCH_DEFAULT);
}

}  // namespace

std::string redact_address(const std::string& text) {
  if (path_exists(text)) return text;
  const Address address(text);
  const bool has_password = text.contains('@') && text.find(':') < text.rfind('@');
  if (address.scheme.empty()) return has_password || text.contains("://") ? "..." : text;
  // After an unescaped / in a password, the apparent host is the user name.
  const bool is_ambiguous = address.rest.contains('@') || !address.has_valid_port();
  return address.scheme + "://" + (is_ambiguous ? "..." : address.get_host());
}

Location::Location(const std::string& text) : text_(text), name_(redact_address(text)) {
  if (text == "-") {
    text_ = "/dev/stdin";
    name_ = "stdin";
    if (isatty(STDIN_FILENO) != 0) throw std::runtime_error("cannot read stdin: it is a terminal");
    kind_ = Kind::kStdinPipe;
    if (g_file_test(text_.c_str(), G_FILE_TEST_IS_REGULAR)) classify_path();
  } else if (path_exists(text) || Address(text).scheme.empty()) {
    classify_path();
  } else {
    classify_uri();
  }
}

void Location::classify_path() {
  paths_ = path_exists(text_) ? std::vector{text_} : list_sequence(text_);
  kind_ = Kind::kImage;
  if (!paths_.empty() && paths_.front() != text_) return;
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(text_, error);
  if (error) throw std::runtime_error("cannot read " + name_ + ": " + error.message());
  if (std::filesystem::is_directory(status))
    throw std::runtime_error("cannot read " + name_ + ": it is a directory");
  kind_ = std::filesystem::is_character_file(status) ? Kind::kDevice : Kind::kFile;
  if (!std::filesystem::is_regular_file(status)) return;
  std::array<char, kImageSignatureSize> start{};
  std::ifstream(text_, std::ios::binary).read(start.data(), start.size());
  const ImageDecoder decoder =
      find_image_decoder({reinterpret_cast<const uint8_t*>(start.data()), start.size()});
  if (decoder != nullptr && (decoder != decode_jpeg || has_image_extension(text_)))
    kind_ = Kind::kImage;
  is_dav_ = std::ranges::contains(std::array{"DHAV", "DAHU"}, std::string_view(start.data(), 4));
}

void Location::classify_uri() {
  text_ = g_strstrip(text_.data());
  const Address address(text_);
  if (address.scheme == "file") {
    const std::string path = take_string(g_filename_from_uri(text_.c_str(), nullptr, nullptr));
    if (path.empty())
      throw std::runtime_error("cannot read " + name_ + ": it is not a valid file URI");
    name_ = text_ = path;
    return classify_path();
  }
  if (!text_.substr(address.scheme.size()).starts_with("://"))
    throw std::runtime_error("cannot read " + name_ + ": the scheme must be followed by ://");
  kind_ = address.scheme.starts_with("rtsp")   ? Kind::kRtsp
          : address.scheme.starts_with("http") ? Kind::kHttp
                                               : Kind::kOtherUri;
  if (kind_ != Kind::kOtherUri && !address.has_valid_port())
    throw std::runtime_error(explain_error("cannot read " + name_ + ": the port is not a number"));
}

std::string Location::explain_error(const std::string& message) const {
  // GStreamer takes the container for a bare video stream, and then fails in various ways.
  if (is_dav_)
    return format_text(
        "cannot read {}: GStreamer has no demuxer for Dahua's DAV format; ffmpeg -c copy can make "
        "an MP4 file of it",
        name_);
  return !is_file() && Address(text_).rest.contains('@') ? message + "; " + kPasswordHint : message;
}

}  // namespace cudavision::media
