#include "tools/cudavision/terminal.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/text.hpp"

namespace cudavision::cli {
namespace {

std::string format_minutes_and_seconds(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  return format_text("{}:{:02}", whole / 60, whole % 60);
}

bool is_same_file(int first_descriptor, int second_descriptor) {
  struct stat first{}, second{};
  return fstat(first_descriptor, &first) == 0 && fstat(second_descriptor, &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

Terminal::Terminal()
    : is_terminal_(isatty(STDERR_FILENO) != 0),
      has_one_file_(is_same_file(STDOUT_FILENO, STDERR_FILENO)),
      stdout_(STDOUT_FILENO),
      stderr_(STDERR_FILENO) {
  // Otherwise the output file could get a closed stream's descriptor, and the text meant for it.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

void Terminal::clear_progress() {
  if (has_progress_line_.exchange(false)) get_notice_writer().write("\r\033[K", false);
}

void Terminal::print_result(const std::string& line, bool may_block) {
  if (has_one_file_) clear_progress();
  if (!stdout_.write(line + '\n', may_block) && get_result_error() == 0 &&
      !has_dropped_results_.exchange(true))
    print_notice("stdout is stalled, so results are dropped");
}

void Terminal::print_notice(const std::string& text) {
  clear_progress();
  std::string line = text;
  std::ranges::replace(line, '\n', ' ');
  get_notice_writer().write("cudavision: " + line + '\n', false);
}

void Terminal::flush() {
  clear_progress();
  stdout_.flush();
  stderr_.flush();
}

void Terminal::limit_waits() {
  stdout_.limit_waits();
  stderr_.limit_waits();
}

void Terminal::show_progress(const Progress& progress) {
  const double elapsed = static_cast<double>(gst_util_get_timestamp() - start_time_) / GST_SECOND;
  std::string line = format_text(
      "{}, {:.0f} frames a second",
      progress.input_count > 1
          ? format_text("{} of {} inputs", progress.finished_count, progress.input_count)
          : format_minutes_and_seconds(static_cast<double>(progress.position) / GST_SECOND),
      static_cast<double>(progress.frame_count) / elapsed);
  if (const double done = progress.fraction; done > 0) {
    line += format_text(", {:.0f}%, {} left", 100 * done,
                        format_minutes_and_seconds(elapsed * (1 - done) / done));
  }
  get_notice_writer().write('\r' + line + "\033[K", false);
  has_progress_line_ = true;
}

}  // namespace cudavision::cli
