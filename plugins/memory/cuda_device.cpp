#include "plugins/memory/cuda_device.hpp"

#include <nvtx3/nvtx3.hpp>

#include "common/error.hpp"
#include "plugins/log.hpp"
#include "plugins/memory/cuda_context.hpp"
#include "plugins/memory/cuda_frames.hpp"
#include "plugins/memory/host_pool.hpp"

namespace cudavision {
namespace {

// Returns the stream of the pool in an allocation query, if it belongs to `context`.
Ptr<GstCudaStream> get_proposed_stream(GstQuery* result, GstCudaContext* context) {
  const Ptr<GstBufferPool> pool = get_proposed_pool(result);
  if (!pool) return nullptr;
  auto stream = adopt(
      gst_buffer_pool_config_get_cuda_stream(adopt(gst_buffer_pool_get_config(pool.get())).get()));
  return stream && stream->context == context ? std::move(stream) : nullptr;
}

class CudaDevice final : public Device {
 public:
  CudaDevice(GstElement* element, GstCudaContext* context)
      : context_(ref_object(context)), private_stream_(gst_cuda_stream_new(context)) {
    if (!private_stream_) {
      throw Error(Error::Kind::kDevice,
                  "cannot create a CUDA stream; the GPU may be out of memory");
    }
    const ContextScope scope(context);
    resources_.emplace(element, private_stream_.get());
  }

  ~CudaDevice() override {
    const ContextScope scope(context_.get(), std::nothrow);
    destroy_algorithms();
    resources_.reset();
  }

  void run_in_context(const std::function<void()>& work) override {
    const ContextScope scope(context_.get());
    // Profilers show the kernels under the name of the element that launched them.
    const nvtx3::scoped_range range(GST_ELEMENT_NAME(resources_->element));
    work();
  }

  void set_formats(const PadFormat& sink, const PadFormat& source) override {
    if (!is_same_layout(sink.info, resources_->sink.info) ||
        !is_same_layout(source.info, resources_->source.info)) {
      synchronize();
      resources_->release_pools();
    }
    resources_->sink = sink;
    resources_->source = source;
  }

  // Using the consumer's stream avoids synchronization, and puts a whole chain on one stream. A
  // mixer's stream is not used, because that would serialize all of its inputs.
  void decide_allocation(const DownstreamAllocation& allocation) override {
    resources_->host_output.decide_allocation(allocation.query);
    const Ptr<GstCudaStream> proposed = get_proposed_stream(allocation.query, context_.get());
    const bool uses_downstream_stream = proposed && !allocation.is_mixer;
    GstCudaStream* selected_stream =
        uses_downstream_stream ? proposed.get() : private_stream_.get();
    GST_INFO_OBJECT(resources_->element, "running on %s stream %p",
                    uses_downstream_stream ? "downstream's" : "its own", selected_stream);
    if (selected_stream != resources_->gst_stream.get()) {
      run_in_context(
          [&] { resources_->stream.switch_stream(gst_cuda_stream_get_handle(selected_stream)); });
      resources_->gst_stream.reset(gst_cuda_stream_ref(selected_stream));
      resources_->release_pools();
    }

    resources_->readers.clear();
    const auto add_reader = [&](GstQuery* result) {
      Ptr<GstCudaStream> reader = get_proposed_stream(result, context_.get());
      if (reader && reader.get() != selected_stream)
        resources_->readers.push_back(std::move(reader));
    };
    add_reader(allocation.query);
    for (const Ptr<GstQuery>& branch : allocation.branches) add_reader(branch.get());
    for (const auto& pool : {resources_->input_pool, resources_->output_pool}) {
      if (pool) pool->add_readers(resources_->readers);
    }
  }

  // Upstream then writes into pinned memory, or into CUDA memory on our stream.
  void propose_allocation(GstQuery* query) override {
    GstCaps* caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);
    const bool is_cuda = has_caps_feature(caps, kCudaMemory);
    const auto pool =
        is_cuda ? adopt(gst_cuda_buffer_pool_new(context_.get())) : new_host_pool(context_.get());
    const guint size = configure_pool(pool.get(), caps,
                                      {.stream = is_cuda ? resources_->gst_stream.get() : nullptr});
    guint downstream_min_buffers = 0;
    while (gst_query_get_n_allocation_pools(query) > 0) {
      guint min_buffers = 0;
      gst_query_parse_nth_allocation_pool(query, 0, nullptr, nullptr, &min_buffers, nullptr);
      gst_query_remove_nth_allocation_pool(query, 0);
      downstream_min_buffers = max(downstream_min_buffers, min_buffers);
    }
    gst_query_add_allocation_pool(query, pool.get(), size, downstream_min_buffers, 0);
  }

  std::unique_ptr<Frames> open(GstBuffer* input) override {
    return open_cuda_frames(*resources_, input);
  }

  void synchronize() override {
    run_in_context([&] { resources_->stream.wait(); });
  }

 private:
  gpu::Stream* stream() override { return &resources_->stream; }

  Ptr<GstCudaContext> context_;
  Ptr<GstCudaStream> private_stream_;
  std::optional<CudaStreamResources> resources_;
};

}  // namespace

std::unique_ptr<Device> make_cuda_device(GstElement* element, GstCudaContext* context) {
  return std::make_unique<CudaDevice>(element, context);
}

}  // namespace cudavision
