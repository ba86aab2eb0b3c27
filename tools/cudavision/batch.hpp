#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "media/interrupts.hpp"
#include "tools/cudavision/options.hpp"
#include "tools/cudavision/terminal.hpp"

namespace cudavision::cli {

// Runs the jobs on several threads, each with its own main context, and connects them to the
// terminal and to signals. One job's error does not stop the others.
class Batch {
 public:
  struct Summary {
    std::vector<std::string> failed_inputs, damaged_inputs;
    int signal = 0;  // that interrupted a file
  };

  Batch(const Options& options, Terminal& terminal);
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  // Dispatches the main context until every job has ended.
  Summary run();

  // Whether only finished file jobs are left to destroy, which an exiting process can skip.
  bool can_skip_cleanup() const { return can_skip_cleanup_; }

 private:
  struct Worker {
    media::Job* job = nullptr;  // while it runs
    Progress progress;          // of that job
    std::jthread thread;
  };

  void run_worker(Worker& worker);
  void run_job(Worker& worker, const media::Job::Options& options, std::optional<media::Job>& job);
  void print_result(const std::string& line, bool is_live);
  void track_progress(Worker& worker, media::EventSource& timer);
  void show_progress();
  void interrupt();

  const Options& options_;
  Terminal& terminal_;
  media::InterruptHandler interrupts_;
  media::EventSource progress_timer_;
  std::atomic<bool> has_stdout_failed_ = false;

  std::mutex mutex_;
  std::condition_variable cleanup_allowed_;
  size_t next_index_ = 0, finished_count_ = 0, running_worker_count_ = 0;
  uint64_t finished_frame_count_ = 0;
  bool is_interrupted_ = false, has_interrupted_file_ = false, can_skip_cleanup_ = true,
       is_cleanup_allowed_ = false;
  Summary summary_;
  std::deque<Worker> workers_;
};

}  // namespace cudavision::cli
