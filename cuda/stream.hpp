#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <type_traits>

#include "cuda/check.hpp"
#include "cuda/device_info.hpp"
#include "cuda/launch_batch.hpp"
#include "cuda/launch_mode.hpp"
#include "cuda/pinned_heap.hpp"

// Everything in this layer, destructors included, needs its CUDA context to be current.
namespace cudavision::gpu {

// One user's work on a CUDA stream, which it does not own and may share. It is not thread-safe.
class Stream {
 public:
  // Throws Error with kDevice if this build has no code for the GPU.
  Stream(cudaStream_t handle, LaunchMode mode,
         std::shared_ptr<PinnedHeap> heap = std::make_shared<PinnedHeap>());

  const DeviceInfo& device() const { return device_; }
  PinnedHeap& pinned_heap() const { return *heap_; }
  void set_launch_mode(LaunchMode mode) { mode_ = mode; }

  // Call this for each operation enqueued directly: it orders that after the pending launches, and
  // makes wait() cover it.
  cudaStream_t handle() {
    is_idle_ = false;
    flush_launches();
    return handle_;
  }

  // In graph mode the launch stays pending until the next flush, direct operation or wait.
  void enqueue(const Launch& launch);
  void flush_launches() { batch_.flush(handle_); }
  void discard_pending_launches() { batch_.discard(); }

  // Lets `kernel` use all of the GPU's dynamic shared memory. With `prefers_shared`, it also
  // requests the maximum carveout.
  void allow_all_shared_memory(const void* kernel, bool prefers_shared);

  // Keeps the next kernel from overlapping the previous one.
  void serialize_next_launch() { may_overlap_ = false; }

  // Waits for the enqueued work, then continues on another stream of the same context.
  void switch_stream(cudaStream_t handle);

  // Makes later work wait for everything enqueued on `other` so far.
  void wait_for_stream(cudaStream_t other);

  // Waits for the enqueued work, and throws if any of it failed.
  void wait();

  // Like wait(), but discards pending launches and ignores errors, for destructors.
  void finish() noexcept;

  // Like wait(), but returns as soon as the last kernel sets `flag`, which is in pinned memory.
  void wait_for_flag(uint32_t& flag);

  // Marks the end of a frame and waits for the frame two before it, which bounds the queue.
  void end_frame();

 private:
  struct EventDeleter {
    void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
  };
  using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, EventDeleter>;

  static Event make_event();
  void wait_for_event(cudaEvent_t event) const;

  cudaStream_t handle_;
  LaunchMode mode_;
  DeviceInfo device_;
  std::shared_ptr<PinnedHeap> heap_;
  bool is_idle_ = true;
  bool may_overlap_ = true;
  std::array<Event, 3> frame_ends_;
  size_t next_frame_ = 0;
  Event fence_;
  LaunchBatch batch_;
  std::set<const void*> allowed_kernels_;
};

}  // namespace cudavision::gpu
