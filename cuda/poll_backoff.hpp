#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "cuda/launch_mode.hpp"

namespace cudavision::gpu {

// Paces one thread's polling of the GPU. cudaEventSynchronize would either always spin or always
// sleep, and a sleep lasts longer than most kernels.
class PollBackoff {
 public:
  using Clock = std::chrono::steady_clock;

  explicit PollBackoff(LaunchMode mode) : mode_(mode) { ++waiting_thread_count_; }
  PollBackoff(const PollBackoff&) = delete;
  PollBackoff& operator=(const PollBackoff&) = delete;
  ~PollBackoff() { --waiting_thread_count_; }

  Clock::duration elapsed() const { return Clock::now() - start_; }

  // Immediate mode spins for 20 ms (200 us if other threads also wait), then sleeps 50 us per poll.
  // Graph mode sleeps 200 us to 1 ms.
  void sleep_or_spin() const {
    using namespace std::chrono_literals;
    if (mode_ == LaunchMode::kGraph) {
      std::this_thread::sleep_for(std::clamp<Clock::duration>(elapsed(), 200us, 1ms));
    } else if (elapsed() >= (waiting_thread_count_ > 1 ? 200us : 20ms)) {
      std::this_thread::sleep_for(50us);
    }
  }

 private:
  static inline std::atomic<int> waiting_thread_count_ = 0;
  LaunchMode mode_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace cudavision::gpu
