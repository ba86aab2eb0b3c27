#include "tools/cudavision/batch.hpp"

#include <algorithm>

#include "media/file_types.hpp"
#include "media/results.hpp"

namespace cudavision::cli {
namespace {

constexpr std::chrono::milliseconds kProgressInterval(200);

size_t select_worker_count(const Options& options) {
  // A video encoder uses this many cores well.
  constexpr size_t kEncoderCoreCount = 4;
  if (options.worker_count > 0) return std::min(options.worker_count, options.jobs.size());
  const std::string& output = options.jobs.front().output;
  const bool saves_video = !output.empty() && !media::find_file_type(output).is_image();
  const size_t count =
      std::max<size_t>(g_get_num_processors() / (saves_video ? kEncoderCoreCount : 1), 1);
  // A camera never ends, so no input may wait for one.
  const size_t stream_count =
      std::ranges::count_if(options.jobs, [](const media::Job::Options& job) {
        return job.input.contains("://") || job.input.starts_with("/dev/");
      });
  return std::min(count + stream_count, options.jobs.size());
}

}  // namespace

Batch::Batch(const Options& options, Terminal& terminal)
    : options_(options),
      terminal_(terminal),
      interrupts_(
          [this] {
            terminal_.limit_waits();
            interrupt();
          },
          [this] {
            const std::scoped_lock lock(mutex_);
            for (const Worker& worker : workers_) {
              if (worker.job != nullptr) worker.job->abort("stopped by a second signal");
            }
          }),
      workers_(select_worker_count(options)) {}

Batch::~Batch() {
  const std::scoped_lock lock(mutex_);
  is_cleanup_allowed_ = true;
  cleanup_allowed_.notify_all();
}

Batch::Summary Batch::run() {
  std::unique_lock lock(mutex_);
  running_worker_count_ = workers_.size();
  for (Worker& worker : workers_)
    worker.thread = std::jthread([this, &worker] { run_worker(worker); });
  if (terminal_.shows_progress())
    progress_timer_.call_after(kProgressInterval, [this] { show_progress(); });
  while (running_worker_count_ > 0) {
    lock.unlock();
    g_main_context_iteration(nullptr, TRUE);
    lock.lock();
  }
  if (has_interrupted_file_ || next_index_ < options_.jobs.size())
    summary_.signal = interrupts_.first_signal();
  return summary_;
}

void Batch::interrupt() {
  const std::scoped_lock lock(mutex_);
  is_interrupted_ = true;
  for (const Worker& worker : workers_) {
    if (media::Job* job = worker.job) job->invoke([job] { job->interrupt(); });
  }
}

void Batch::run_worker(Worker& worker) {
  g_autoptr(GMainContext) context = g_main_context_new();
  g_autoptr(GMainContextPusher) pusher = g_main_context_pusher_new(context);
  std::optional<media::Job> job;
  std::unique_lock lock(mutex_);
  while (!is_interrupted_ && next_index_ < options_.jobs.size()) {
    media::Job::Options options = options_.jobs[next_index_];
    // A late job may outlast the others.
    options.concurrent_job_count =
        next_index_ < workers_.size()
            ? workers_.size()
            : std::min(workers_.size(), options_.jobs.size() - next_index_);
    ++next_index_;
    lock.unlock();
    run_job(worker, options, job);
    lock.lock();
    ++finished_count_;
  }
  // The last job is kept, because destroying an NVDEC decoder takes 0.2 s.
  can_skip_cleanup_ &= !job || job->input().location().is_file();
  --running_worker_count_;
  g_main_context_wakeup(nullptr);
  cleanup_allowed_.wait(lock, [&] { return is_cleanup_allowed_; });
  lock.unlock();
}

void Batch::run_job(Worker& worker, const media::Job::Options& options,
                    std::optional<media::Job>& job) {
  const std::string name = media::redact_address(options.input);
  const std::string field = options_.is_plural ? name : "";
  const auto print_notice = [this, field](const std::string& text) {
    terminal_.print_notice(text.contains(field) ? text : field + ": " + text);
  };
  const auto on_result = [this, field, &job](GstMessage* message,
                                             const media::FramePosition& frame) {
    const bool is_live = job->input().is_live();
    print_result(options_.prints_json ? media::format_json_line(message, field, frame, is_live)
                                      : media::format_text_line(message, field),
                 is_live);
  };
  const auto on_status = [this, field](media::LiveStatus status) {
    if (options_.prints_json)
      terminal_.print_result(media::format_status_line(status, field), false);
  };
  std::vector<std::string>* list = nullptr;
  try {
    job.emplace(options, media::Job::Handlers{on_result, on_status, print_notice});
    {
      const std::scoped_lock lock(mutex_);
      worker.job = &*job;
      if (is_interrupted_) job->interrupt();
    }
    media::EventSource timer;
    if (terminal_.shows_progress()) track_progress(worker, timer);
    if (!job->run()) list = &summary_.damaged_inputs;
  } catch (const std::exception& error) {
    print_notice(error.what());
    list = &summary_.failed_inputs;
  }
  std::unique_lock lock(mutex_);
  worker.job = nullptr;
  worker.progress = {};
  if (list != nullptr) list->push_back(name);
  if (!job) return;
  finished_frame_count_ += job->input().timeline().get_frame_count();
  has_interrupted_file_ |= is_interrupted_ && !job->input().is_live();
  lock.unlock();
  // This removes its temporary file.
  if (list == &summary_.failed_inputs) job.reset();
}

void Batch::print_result(const std::string& line, bool is_live) {
  terminal_.print_result(line, !is_live);
  const int error = terminal_.get_result_error();
  if (error == 0 || has_stdout_failed_.exchange(true)) return;
  if (options_.jobs.front().output.empty()) {
    interrupt();
  } else if (error != EPIPE) {
    terminal_.print_notice("stdout has failed, but the output is still being saved");
  }
}

void Batch::track_progress(Worker& worker, media::EventSource& timer) {
  timer.call_after(kProgressInterval / 2, [this, &worker, &timer] {
    const media::Input& input = worker.job->input();
    const auto from_start = [&](GstClockTime time) {
      return time - std::min(time, input.timeline().start());
    };
    const GstClockTime position = from_start(input.timeline().get_last_frame_end());
    const GstClockTime total = from_start(input.get_end_time().value_or(0));
    const std::scoped_lock lock(mutex_);
    worker.progress = {
        input.timeline().get_frame_count(), position,
        total > 0 ? std::min(static_cast<double>(position) / static_cast<double>(total), 1.0) : 0};
    track_progress(worker, timer);
  });
}

void Batch::show_progress() {
  const std::scoped_lock lock(mutex_);
  Progress total{finished_frame_count_, workers_.front().progress.position,
                 static_cast<double>(finished_count_), finished_count_, options_.jobs.size()};
  for (const Worker& worker : workers_) {
    total.frame_count += worker.progress.frame_count;
    total.fraction += worker.progress.fraction;
  }
  total.fraction /= static_cast<double>(total.input_count);
  terminal_.show_progress(total);
  progress_timer_.call_after(kProgressInterval, [this] { show_progress(); });
}

}  // namespace cudavision::cli
