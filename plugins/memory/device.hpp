#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/gst_ptr.hpp"
#include "cpu/algorithms.hpp"
#include "cuda/algorithms.hpp"
#include "plugins/memory/video_frame.hpp"

namespace cudavision {

struct PadFormat {
  GstVideoInfo info;
  bool is_cuda;  // whether the caps have the CUDAMemory feature
};

// Downstream's answers to allocation queries.
struct DownstreamAllocation {
  GstQuery* query;
  bool is_mixer;  // whether `query` was answered by an element with other inputs
  std::vector<Ptr<GstQuery>> branches;  // the queries of each tee branch
};

// The frames for one input buffer, in a device's memory. Each is mapped, copied or allocated only
// when first requested.
class Frames {
 public:
  Frames() = default;
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;
  virtual ~Frames() = default;

  virtual const Frame& input() = 0;

  // Like input(), but only the first plane is guaranteed to be valid.
  virtual const Frame& input_luma() { return input(); }

  // Returns an uninitialized frame, which the caller must write in full. It replaces the input.
  virtual const Frame& output() = 0;
  virtual bool has_output() const = 0;

  // Ends the frame. Returns a buffer without metadata in the source pad's memory type, or null if
  // the input buffer can be pushed unchanged.
  virtual Ptr<GstBuffer> finish_output() = 0;
};

// The host or GPU on which one element's algorithms run. Its methods throw Error, and are called
// only from the streaming thread.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  // Calls `work` with the CUDA context current. Algorithms and Frames may be used only inside it.
  virtual void run_in_context(const std::function<void()>& work) { work(); }

  // Returns an algorithm on this back end, which is valid until destroy_algorithms().
  template <class Interface>
  Interface& create_algorithm() {
    algorithms_.push_back(stream() != nullptr ? gpu::make<Interface>(*stream())
                                              : cpu::make<Interface>());
    return static_cast<Interface&>(*algorithms_.back());
  }
  void destroy_algorithms() { algorithms_.clear(); }

  virtual void set_formats(const PadFormat& sink, const PadFormat& source) = 0;

  virtual void decide_allocation(const DownstreamAllocation& allocation) = 0;

  // Adds this device's preferred input pool, if any, to an allocation query from upstream.
  virtual void propose_allocation(GstQuery*) {}

  // The buffer must outlive the result.
  virtual std::unique_ptr<Frames> open(GstBuffer* input) = 0;

  // Waits until the work on earlier frames is complete.
  virtual void synchronize() {}

 private:
  virtual gpu::Stream* stream() { return nullptr; }

  std::vector<std::unique_ptr<Algorithm>> algorithms_;
};

std::unique_ptr<Device> make_host_device(GstElement* element);

}  // namespace cudavision
