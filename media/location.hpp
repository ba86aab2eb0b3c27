#pragma once

#include <string>
#include <vector>

namespace cudavision::media {

// A file, a sequence of images such as "%04d.jpg", "-" for stdin, a V4L2 device or a URI.
class Location {
 public:
  enum class Kind { kFile, kImage, kStdinPipe, kDevice, kRtsp, kHttp, kOtherUri };

  // Throws if a file is unreadable or a URI is malformed.
  explicit Location(const std::string& text);

  Kind kind() const { return kind_; }
  bool is_file() const {
    return kind_ == Kind::kFile || kind_ == Kind::kImage || kind_ == Kind::kStdinPipe;
  }

  // A path, or a URI that may contain credentials. A file: URI becomes a path.
  const std::string& text() const { return text_; }

  // The files that are read, in order.
  const std::vector<std::string>& paths() const { return paths_; }

  // Safe to print.
  const std::string& name() const { return name_; }

  // Returns the message for a failure to open it, with any advice.
  std::string explain_error(const std::string& message) const;

 private:
  void classify_path();
  void classify_uri();

  std::string text_, name_;
  std::vector<std::string> paths_;
  bool is_dav_ = false;
  Kind kind_ = Kind::kFile;
};

// Returns `text` unchanged, unless it resembles a URI, however mistyped. Then only the scheme and
// an unambiguous host are kept, because cameras also take credentials in the path or the query.
std::string redact_address(const std::string& text);

}  // namespace cudavision::media
