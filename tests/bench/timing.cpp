#include "tests/bench/timing.hpp"

#include <algorithm>
#include <chrono>

#include "cuda/transfer.hpp"

namespace cudavision::bench {

double measure_median(int runs, const std::function<double()>& measure) {
  std::vector<double> times(runs);
  std::ranges::generate(times, measure);
  std::ranges::sort(times);
  return times[runs / 2];
}

double time_on_cpu(const std::function<void()>& call) {
  const auto once = [&] {
    const auto start = std::chrono::steady_clock::now();
    call();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
        .count();
  };
  const double first = once();
  return first > 300e3 ? first
                       : measure_median(std::clamp(static_cast<int>(60e3 / first), 3, 51), once);
}

void FrameRing::fill(const Frame& input, const Frame& output) {
  constexpr size_t kInputBytes = 200'000'000;
  size_t image_bytes = 0;
  for (int i = 0; i < get_plane_count(input.format.layout); ++i) {
    image_bytes += input.get_plane_extent(i).area();
  }
  const size_t count = kInputBytes / image_bytes + 1;
  constexpr int kPitch = 512;  // as GStreamer allocates
  const size_t bytes = test::get_device_size(input, kPitch);
  uint8_t* memory = memory_.reserve(stream_, std::max(2 * count * bytes, 4 * kInputBytes));
  frames_.clear();
  for (size_t i = 0; i < count; ++i) {
    frames_.emplace_back(test::make_device_view(input, memory + i * bytes, kPitch),
                         test::make_device_view(output, memory + (count + i) * bytes, kPitch));
    gpu::copy_frame(stream_, i == 0 ? input : frames_[0].first, frames_[i].first);
  }
  gpu::copy_frame(stream_, output, frames_[0].second);
  stream_.wait();
}

test::HostFrame FrameRing::run_once(const FrameCall& call) {
  const auto& [in, out] = frames_[0];
  call(in, out);
  test::HostFrame host(out.format, out.size);
  gpu::copy_frame(stream_, out, host.view());
  stream_.wait();
  return host;
}

double FrameRing::time(const FrameCall& call, bool overlap) {
  std::array<cudaEvent_t, 2> events{};
  for (cudaEvent_t& event : events) gpu::check(cudaEventCreate(&event), "timing");
  size_t next = 0;
  const auto run = [&](size_t calls) {
    gpu::check(cudaEventRecord(events[0], stream_.handle()), "timing");
    for (size_t i = 0; i < calls; ++i, next = (next + 1) % frames_.size()) {
      if (!overlap) stream_.serialize_next_launch();
      call(frames_[next].first, frames_[next].second);
    }
    gpu::check(cudaEventRecord(events[1], stream_.handle()), "timing");
    stream_.wait();
    float milliseconds = 0;
    gpu::check(cudaEventElapsedTime(&milliseconds, events[0], events[1]), "timing");
    return 1e3 * milliseconds / static_cast<double>(calls);
  };
  const auto calls =
      std::clamp(static_cast<size_t>(3000 / run(frames_.size())), size_t{5}, size_t{200});
  const double time = measure_median(7, [&] { return run(calls); });
  for (cudaEvent_t event : events) cudaEventDestroy(event);
  return time;
}

}  // namespace cudavision::bench
