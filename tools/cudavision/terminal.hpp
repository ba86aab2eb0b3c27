#pragma once

#include <gst/gst.h>

#include <atomic>

#include <string>

#include "tools/cudavision/async_writer.hpp"

namespace cudavision::cli {

struct Progress {
  uint64_t frame_count = 0;
  GstClockTime position = 0;  // shown for a single input
  double fraction = 0;        // of the work that is done; 0 if that is unknown
  size_t finished_count = 0, input_count = 1;
};

// Results go to stdout and all else to stderr, which has a progress line if it is a terminal.
class Terminal {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { clear_progress(); }

  // Both are thread-safe. Without `may_block`, a result is dropped if stdout is stalled.
  void print_result(const std::string& line, bool may_block);
  void print_notice(const std::string& text);

  // The errno of the first failed write to stdout, or 0.
  int get_result_error() const { return stdout_.get_error(); }
  void flush();
  // After an interrupt, a stalled reader must not delay the exit.
  void limit_waits();

  bool shows_progress() const { return is_terminal_; }
  void show_progress(const Progress& progress);

 private:
  void clear_progress();
  // One queue keeps the order if both streams are the same file.
  AsyncWriter& get_notice_writer() { return has_one_file_ ? stdout_ : stderr_; }

  const bool is_terminal_, has_one_file_;
  AsyncWriter stdout_, stderr_;
  std::atomic<bool> has_progress_line_ = false, has_dropped_results_ = false;
  const GstClockTime start_time_ = gst_util_get_timestamp();
};

}  // namespace cudavision::cli
