#include "plugins/memory/cuda_frames.hpp"

#include "cpu/copy.hpp"
#include "cuda/transfer.hpp"
#include "plugins/log.hpp"
#include "plugins/memory/cuda_context.hpp"

namespace cudavision {
namespace {

constexpr int kAllPlanes = 3;

// The driver also stages pageable memory, but on one thread, which is slower than the upload.
Frame copy_to_pinned(CudaStreamResources& resources, const Frame& pageable, int planes) {
  Frame pinned = pageable;
  std::array<size_t, kAllPlanes + 1> offsets{};
  for (int i = 0; i < planes; ++i) {
    const Size extent = pageable.get_plane_extent(i);
    pinned.planes[i].stride = round_up(extent.width, cpu::kStreamingAlignment);
    offsets[i + 1] = offsets[i] + static_cast<size_t>(pinned.planes[i].stride) * extent.height;
  }
  uint8_t* bytes = resources.staging.reserve(resources.stream, offsets[planes]);
  for (int i = 0; i < planes; ++i) pinned.planes[i].data = bytes + offsets[i];
  cpu::stream_frame(pageable, pinned, planes);
  return pinned;
}

class CudaFrames final : public Frames {
 public:
  CudaFrames(CudaStreamResources& resources, GstBuffer* buffer)
      : resources_(resources), buffer_(buffer) {}

  // After an error, queued work must still finish before the buffers return to their owners.
  ~CudaFrames() override {
    resources_.stream.discard_pending_launches();
    if (must_wait_) resources_.stream.finish();
  }

  const Frame& input() override { return load_input(kAllPlanes); }
  const Frame& input_luma() override {
    return load_input(resources_.source.is_cuda ? kAllPlanes : 1);
  }

  const Frame& output() override {
    return output_ ? output_->view()
                   : acquire(output_, resources_.output_pool, resources_.source.info);
  }

  bool has_output() const override { return output_.has_value(); }

  Ptr<GstBuffer> finish_output() override {
    std::optional<PooledFrame>& outgoing =
        resources_.source.is_cuda ? ensure_device_output() : ensure_host_output();
    if (must_wait_) resources_.stream.wait();
    must_wait_ = false;
    resources_.stream.set_launch_mode(resources_.launch_mode_selector.select_next_mode());
    resources_.stream.end_frame();
    return outgoing ? outgoing->release() : nullptr;
  }

 private:
  const Frame& acquire(std::optional<PooledFrame>& frame, std::shared_ptr<FramePool>& pool,
                       const GstVideoInfo& info) const {
    if (!pool) {
      pool = get_shared_cuda_pool(resources_.gst_stream.get(), info);
      pool->add_readers(resources_.readers);
    }
    frame.emplace(*pool, info, GST_MAP_WRITE | GST_MAP_CUDA);
    pool->wait_for_readers(resources_.stream);
    return frame->view();
  }

  void map_input() {
    GstCudaMemory* memory = get_cuda_memory(buffer_);
    is_on_gpu_ = memory != nullptr && memory->context == resources_.gst_stream->context;
    mapped_.emplace(buffer_, resources_.sink.info, GST_MAP_READ | (is_on_gpu_ ? GST_MAP_CUDA : 0));
    const bool is_stream_ordered =
        is_on_gpu_ && gst_cuda_memory_get_stream(memory) == resources_.gst_stream.get();
    // Mapping does not wait for the producer, and a pool reuses a buffer as soon as it is released.
    if (is_on_gpu_ && !is_stream_ordered) gst_cuda_memory_sync(memory);
    must_wait_ = !is_stream_ordered;
  }

  const Frame& load_input(int planes) {
    if (!mapped_) map_input();
    Frame from = mapped_->view();
    if (is_on_gpu_ && gpu::is_aligned(from)) return mapped_->view();

    planes = min(planes, get_plane_count(from.format.layout));
    if (!copy_) acquire(copy_, resources_.input_pool, resources_.sink.info);
    if (planes <= copied_planes_) return copy_->view();
    GST_LOG_OBJECT(resources_.element, "%s %d planes", is_on_gpu_ ? "aligning" : "uploading",
                   planes);
    if (!is_on_gpu_ && !gpu::is_pinned(from, planes)) {
      if (copied_planes_ > 0) resources_.stream.wait();
      from = copy_to_pinned(resources_, from, planes);
    }
    gpu::copy_frame(resources_.stream, from, copy_->view(), planes);
    copied_planes_ = planes;
    return copy_->view();
  }

  // Each returns the frame to push, which is empty if the input buffer can be pushed unchanged.
  std::optional<PooledFrame>& ensure_device_output() {
    if (output_ || get_cuda_memory(buffer_) != nullptr) return output_;
    input();
    return copy_;
  }

  std::optional<PooledFrame>& ensure_host_output() {
    if (!output_ && !resources_.sink.is_cuda) return downloaded_;
    GST_LOG_OBJECT(resources_.element, "downloading");
    const Frame& device_frame = output_ ? output_->view() : input();

    downloaded_.emplace(resources_.host_output.get_pool(resources_.source.info),
                        resources_.source.info, GST_MAP_WRITE);
    must_wait_ = true;
    gpu::copy_frame(resources_.stream, device_frame, downloaded_->view());
    return downloaded_;
  }

  CudaStreamResources& resources_;
  GstBuffer* buffer_;
  std::optional<MappedFrame> mapped_;
  bool is_on_gpu_ = false;
  std::optional<PooledFrame> copy_, output_, downloaded_;
  int copied_planes_ = 0;
  // Whether queued work touches memory that is not ordered by our stream.
  bool must_wait_ = false;
};

}  // namespace

CudaStreamResources::CudaStreamResources(GstElement* element, GstCudaStream* stream)
    : element(element),
      gst_stream(gst_cuda_stream_ref(stream)),
      stream(gst_cuda_stream_get_handle(stream), launch_mode_selector.initial_mode(),
             get_shared_pinned_heap(stream->context)),
      host_output(stream->context) {}

void CudaStreamResources::release_pools() {
  input_pool.reset();
  output_pool.reset();
}

std::unique_ptr<Frames> open_cuda_frames(CudaStreamResources& resources, GstBuffer* input) {
  return std::make_unique<CudaFrames>(resources, input);
}

}  // namespace cudavision
