#include "media/interrupts.hpp"

#include <csignal>

namespace cudavision::media {

InterruptHandler::InterruptHandler(std::function<void()> on_first, std::function<void()> on_repeat)
    : on_first_(std::move(on_first)), on_repeat_(std::move(on_repeat)) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  for (size_t index = 0; const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (signal != SIGHUP || hangup.sa_handler != SIG_IGN)
      sources_.at(index++).call_on_signal(signal, [this, signal] { handle_signal(signal); });
  }
}

void InterruptHandler::handle_signal(int signal) {
  if (first_signal_ == 0) {
    first_signal_ = signal;
    first_time_ = gst_util_get_timestamp();
    on_first_();
  } else if (gst_util_get_timestamp() - first_time_ > GST_SECOND) {
    on_repeat_();
  }
}

}  // namespace cudavision::media
