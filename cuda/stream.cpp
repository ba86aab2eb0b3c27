#include "cuda/stream.hpp"

#include <atomic>
#include <utility>

#include "cuda/poll_backoff.hpp"

namespace cudavision::gpu {

Stream::Stream(cudaStream_t handle, LaunchMode mode, std::shared_ptr<PinnedHeap> heap)
    : handle_(handle), mode_(mode), device_(DeviceInfo::query()), heap_(std::move(heap)) {
  for (Event& slot : frame_ends_) slot = make_event();
}

Stream::Event Stream::make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  return Event(event);
}

void Stream::enqueue(const Launch& launch) {
  is_idle_ = false;
  if (mode_ == LaunchMode::kGraph) return batch_.add(launch);
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const bool overlaps = std::exchange(may_overlap_, true) && device_.code_arch >= 90;
  const cudaLaunchConfig_t config{launch.blocks, launch.threads, launch.shared_bytes,
                                  handle(),      &overlap,       overlaps ? 1U : 0U};
  void* argument = const_cast<std::byte*>(launch.argument.data());
  check(cudaLaunchKernelExC(&config, launch.kernel, &argument), "launching a kernel");
}

void Stream::wait_for_stream(cudaStream_t other) {
  if (!fence_) fence_ = make_event();
  check(cudaEventRecord(fence_.get(), other), "recording an event");
  check(cudaStreamWaitEvent(handle(), fence_.get()), "ordering two streams");
}

void Stream::switch_stream(cudaStream_t handle) {
  wait();
  handle_ = handle;
}

void Stream::wait_for_event(cudaEvent_t event) const {
  const PollBackoff backoff(mode_);
  cudaError_t status = cudaSuccess;
  while ((status = cudaEventQuery(event)) == cudaErrorNotReady) backoff.sleep_or_spin();
  check(status, "running a kernel");
}

void Stream::wait() {
  if (is_idle_) return;
  check(cudaEventRecord(frame_ends_[next_frame_].get(), handle()), "recording an event");
  wait_for_event(frame_ends_[next_frame_].get());
  is_idle_ = true;
}

void Stream::finish() noexcept {
  discard_pending_launches();
  if (!std::exchange(is_idle_, true)) cudaStreamSynchronize(handle_);
}

void Stream::wait_for_flag(uint32_t& flag) {
  flush_launches();
  const auto is_set = [&] { return std::atomic_ref(flag).load(std::memory_order_acquire) != 0; };
  constexpr std::chrono::milliseconds kFlagTimeout(20);
  for (const PollBackoff backoff(mode_); !is_set() && backoff.elapsed() < kFlagTimeout;)
    backoff.sleep_or_spin();
  // A failed kernel never sets the flag, and only an event reports its error.
  if (!is_set()) return wait();
  is_idle_ = true;
}

void Stream::end_frame() {
  if (is_idle_) return;
  check(cudaEventRecord(frame_ends_[next_frame_].get(), handle()), "recording an event");
  next_frame_ = (next_frame_ + 1) % frame_ends_.size();
  wait_for_event(frame_ends_[next_frame_].get());
}

// Always sets the maximum, because another thread may be about to launch the kernel with more.
void Stream::allow_all_shared_memory(const void* kernel, bool prefers_shared) {
  if (allowed_kernels_.contains(kernel)) return;
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  const auto set_attribute = [&](cudaFuncAttribute attribute, int value) {
    check(cudaFuncSetAttribute(kernel, attribute, value), "reserving shared memory");
  };
  set_attribute(cudaFuncAttributeMaxDynamicSharedMemorySize,
                device_.max_shared_bytes - static_cast<int>(attributes.sharedSizeBytes));
  if (prefers_shared)
    set_attribute(cudaFuncAttributePreferredSharedMemoryCarveout, cudaSharedmemCarveoutMaxShared);
  allowed_kernels_.insert(kernel);
}

}  // namespace cudavision::gpu
