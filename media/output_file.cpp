#include "media/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <stdexcept>

#include "common/text.hpp"

namespace cudavision::media {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockedCause = "another process is recording to it";

bool is_locked(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  const bool has_lock = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(descriptor);
  return has_lock;
}

// Unlike weakly_canonical(), it follows a link whose target does not exist yet.
fs::path resolve_links(fs::path path) {
  constexpr int kMaxLinkCount = 40;
  std::error_code error;
  for (int i = 0; i < kMaxLinkCount && fs::is_symlink(path, error); ++i)
    path = path.parent_path() / fs::read_symlink(path);
  return fs::absolute(path);
}

}  // namespace

OutputFile::OutputFile(fs::path path, bool overwrite, std::span<const std::string> inputs)
    : path_(std::move(path)), overwrite_(overwrite), target_path_(resolve_links(path_)) {
  std::error_code error;
  for (const std::string& input : inputs) {
    if (fs::equivalent(input, path_, error))
      throw_error("it is an input, and is never overwritten");
  }
  const fs::file_status status = fs::status(path_, error);
  if (fs::is_directory(status)) throw_error("it is a directory");
  if (fs::exists(status)) {
    if (!fs::is_regular_file(status)) throw_error("it is not a regular file");
    if (is_locked(path_)) throw_error(kLockedCause);
    if (!overwrite_) throw_error("it exists already; --overwrite replaces it");
  }
  check_result(access(target_path_.parent_path().c_str(), W_OK));
}

OutputFile::~OutputFile() {
  if (!is_open()) return;
  if (is_in_place() && lseek(descriptor_, 0, SEEK_END) == 0) unlink(target_path_.c_str());
  if (!is_in_place() && !is_committed_) unlink(temporary_path_.c_str());
  close(descriptor_);
}

void OutputFile::throw_error(const std::string& cause) const {
  throw std::runtime_error(format_text("cannot write {}: {}", path_.string(), cause));
}

void OutputFile::check_result(int result) const {
  if (result < 0) throw_error(g_strerror(errno));
}

int OutputFile::open_in_place() {
  const int descriptor =
      open(target_path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (overwrite_ ? 0 : O_EXCL), 0666);
  check_result(descriptor);
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor);
    throw_error(kLockedCause);
  }
  descriptor_ = descriptor;
  check_result(ftruncate(descriptor_, 0));
  return descriptor_;
}

int OutputFile::open_temporary() {
  struct stat replaced{};
  const bool is_replacement = overwrite_ && stat(target_path_.c_str(), &replaced) == 0;
  temporary_path_ = target_path_.parent_path() / ".cudavision-XXXXXX";
  descriptor_ =
      g_mkstemp_full(temporary_path_.data(), O_RDWR | O_CLOEXEC, is_replacement ? 0600 : 0666);
  check_result(descriptor_);
  if (is_replacement) {
    // Both fail on file systems without permissions, and only root may change the owner.
    std::ignore =
        fchown(descriptor_, geteuid() == 0 ? replaced.st_uid : geteuid(), replaced.st_gid);
    std::ignore = fchmod(descriptor_, replaced.st_mode & ACCESSPERMS);
  }
  return descriptor_;
}

// Reserves the name first, because not every file system has RENAME_NOREPLACE.
bool OutputFile::rename_unless_taken(const fs::path& path) const {
  const int placeholder = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (placeholder < 0 && errno == EEXIST) return false;
  check_result(placeholder);
  close(placeholder);
  check_result(rename(temporary_path_.c_str(), path.c_str()));
  return true;
}

fs::path OutputFile::commit(bool is_complete) {
  const bool may_replace = overwrite_ && is_complete && !is_in_place() &&
                           fs::exists(target_path_) && !is_locked(target_path_);
  if (is_in_place() || may_replace) check_result(fdatasync(descriptor_));
  fs::path path = path_;
  if (may_replace) {
    check_result(rename(temporary_path_.c_str(), target_path_.c_str()));
  } else if (!is_in_place() && !rename_unless_taken(target_path_)) {
    int attempt = 1;
    do {
      const std::string suffix = format_text(".{}{}", is_complete ? "new" : "partial",
                                             attempt > 1 ? std::to_string(attempt) : "");
      path = target_path_.parent_path() /
             (target_path_.stem().string() + suffix + path_.extension().string());
      ++attempt;
    } while (!rename_unless_taken(path));
  }
  is_committed_ = true;
  return path;
}

}  // namespace cudavision::media
