#include "tools/cudavision/async_writer.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace cudavision::cli {

struct AsyncWriter::State {
  static constexpr size_t kMaxQueuedBytes = 1 << 20, kMaxWriteSize = 1 << 16;

  std::mutex mutex;
  std::condition_variable has_work, has_progress;
  std::string queue;
  size_t unwritten_size = 0;
  int error = 0;
  bool is_closed = false, limits_waits = false, has_timed_out = false;

  void wait_until(std::unique_lock<std::mutex>& lock, const std::function<bool()>& is_done) {
    while (error == 0 && !has_timed_out && !is_done()) {
      if (!limits_waits) {
        has_progress.wait(lock);
      } else if (has_progress.wait_for(lock, std::chrono::seconds(1)) == std::cv_status::timeout) {
        has_timed_out = true;
      }
    }
  }

  void write_queue(int descriptor) {
    struct stat status{};
    fstat(descriptor, &status);
    // Whole lines within PIPE_BUF, so that other writers to a pipe cannot split them.
    const size_t max_size = S_ISFIFO(status.st_mode) ? PIPE_BUF : kMaxWriteSize;
    std::unique_lock lock(mutex);
    while (error == 0) {
      has_work.wait(lock, [&] { return is_closed || !queue.empty(); });
      if (is_closed) return;
      const std::string batch = std::exchange(queue, {});
      for (std::string_view rest = batch; !rest.empty() && error == 0;) {
        lock.unlock();
        size_t line_end = rest.substr(0, max_size).rfind('\n');
        if (line_end == rest.npos) line_end = std::min(rest.find('\n'), kMaxWriteSize - 1);
        const ssize_t size = ::write(descriptor, rest.data(), std::min(rest.size(), line_end + 1));
        const int cause = size < 0 ? errno : 0;
        if (pollfd writable{descriptor, POLLOUT}; cause == EAGAIN) poll(&writable, 1, -1);
        lock.lock();
        if (cause != EAGAIN && cause != EINTR) error = cause;
        rest.remove_prefix(std::max<ssize_t>(size, 0));
        unwritten_size -= std::max<ssize_t>(size, 0);
        has_progress.notify_all();
      }
    }
  }
};

AsyncWriter::AsyncWriter(int descriptor) : state_(std::make_shared<State>()) {
  // Detached, because a blocked write cannot be cancelled.
  std::thread([state = state_, descriptor] { state->write_queue(descriptor); }).detach();
}

AsyncWriter::~AsyncWriter() {
  flush();
  const std::scoped_lock lock(state_->mutex);
  state_->is_closed = true;
  state_->has_work.notify_one();
}

bool AsyncWriter::write(std::string_view text, bool may_block) {
  std::unique_lock lock(state_->mutex);
  const auto has_space = [&] { return state_->unwritten_size < State::kMaxQueuedBytes; };
  if (may_block) state_->wait_until(lock, has_space);
  if (state_->error != 0 || !has_space()) return false;
  state_->queue += text;
  state_->unwritten_size += text.size();
  state_->has_work.notify_one();
  return true;
}

void AsyncWriter::flush() {
  std::unique_lock lock(state_->mutex);
  state_->wait_until(lock, [&] { return state_->unwritten_size == 0; });
}

void AsyncWriter::limit_waits() {
  const std::scoped_lock lock(state_->mutex);
  state_->limits_waits = true;
  state_->has_progress.notify_all();
}

int AsyncWriter::get_error() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->error;
}

}  // namespace cudavision::cli
