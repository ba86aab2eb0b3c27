#pragma once

#include <glib.h>

#include <filesystem>
#include <span>
#include <string>

namespace cudavision::media {

// The file that an output is written to.
class OutputFile {
 public:
  // Throws if `path` is one of `inputs`, cannot be created or, without `overwrite`, exists.
  OutputFile(std::filesystem::path path, bool overwrite, std::span<const std::string> inputs);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  // Removes a temporary file. A file that was opened in place is removed only if it is empty.
  ~OutputFile();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  bool is_open() const { return descriptor_ >= 0; }
  bool is_in_place() const { return is_open() && temporary_path_.empty(); }

  // Call one of these once. They return a descriptor, which this object owns. A recording is
  // written in place, and locked against other processes. Any other file is temporary until
  // commit().
  int open_in_place();
  int open_temporary();

  // Writes the data to the disk, and gives a temporary file its name. If that name is taken and may
  // not be replaced, it gets another. Returns the name.
  std::filesystem::path commit(bool is_complete);

  [[noreturn]] void throw_error(const std::string& cause) const;

 private:
  void check_result(int result) const;
  bool rename_unless_taken(const std::filesystem::path& path) const;

  const std::filesystem::path path_;
  const bool overwrite_;
  std::filesystem::path target_path_;  // with symbolic links resolved
  std::string temporary_path_;
  int descriptor_ = -1;
  bool is_committed_ = false;
};

}  // namespace cudavision::media
