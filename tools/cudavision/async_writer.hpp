#pragma once

#include <memory>
#include <string_view>

namespace cudavision::cli {

// Writes to a file descriptor on its own thread, so that a stalled reader blocks only the callers
// that choose to wait. It is thread-safe.
class AsyncWriter {
 public:
  explicit AsyncWriter(int descriptor);
  AsyncWriter(const AsyncWriter&) = delete;
  AsyncWriter& operator=(const AsyncWriter&) = delete;
  ~AsyncWriter();

  // Queues all of `text`, or returns false and queues none. `may_block` waits for space in the
  // queue.
  bool write(std::string_view text, bool may_block);

  // Waits until the queue is written.
  void flush();

  // From now on, a wait times out if the reader takes nothing for a second.
  void limit_waits();

  // The errno of the first failed write, or 0. Nothing is written after it.
  int get_error() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace cudavision::cli
