#pragma once

#include "cuda/memory.hpp"
#include "plugins/memory/device.hpp"
#include "plugins/memory/host_pool.hpp"
#include "plugins/memory/launch_mode_selector.hpp"

namespace cudavision {

// An element's CUDA stream and the resources that its frames reuse. The stream's context must be
// current to construct or destroy it.
struct CudaStreamResources {
  CudaStreamResources(GstElement* element, GstCudaStream* stream);
  CudaStreamResources(const CudaStreamResources&) = delete;
  CudaStreamResources& operator=(const CudaStreamResources&) = delete;
  ~CudaStreamResources() { stream.finish(); }

  // They are looked up again when a frame needs them.
  void release_pools();

  GstElement* element;
  PadFormat sink{}, source{};
  Ptr<GstCudaStream> gst_stream;
  LaunchModeSelector launch_mode_selector;
  gpu::Stream stream;
  gpu::PinnedScratch<uint8_t> staging;
  std::shared_ptr<FramePool> input_pool, output_pool;
  HostOutput host_output;
  std::vector<Ptr<GstCudaStream>> readers;  // other streams that read the pushed frames
};

// Returns Frames that upload an input in system memory, and download the output if the source pad
// has system memory caps.
std::unique_ptr<Frames> open_cuda_frames(CudaStreamResources& resources, GstBuffer* input);

}  // namespace cudavision
