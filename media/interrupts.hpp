#pragma once

#include <array>
#include <functional>

#include "media/callbacks.hpp"

namespace cudavision::media {

// Handles SIGINT, SIGTERM and SIGHUP in the main context. SIGHUP stays ignored under nohup. SIGPIPE
// and SIGXFSZ are ignored, so that writes fail instead.
class InterruptHandler {
 public:
  // `on_repeat` is for a signal that comes a second or more after the first. A closing terminal or
  // a supervisor sends several at once.
  explicit InterruptHandler(
      std::function<void()> on_first = [] {}, std::function<void()> on_repeat = [] {});

  // The first signal's number, or 0.
  int first_signal() const { return first_signal_; }

 private:
  void handle_signal(int signal);

  const std::function<void()> on_first_, on_repeat_;
  std::array<EventSource, 3> sources_;
  int first_signal_ = 0;
  GstClockTime first_time_ = 0;
};

}  // namespace cudavision::media
