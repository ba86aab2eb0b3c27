#include <gst/cuda/gstcuda.h>
#include <malloc.h>

#include "common/text.hpp"
#include "tests/support/harness.hpp"

namespace cudavision::test::leaks_suite {
namespace {

struct Usage {
  int64_t gpu, heap;  // in this order, because the first CUDA call allocates

  explicit Usage(Backend backend)
      : gpu(backend == Backend::kCuda ? -static_cast<int64_t>(get_free_gpu_memory()) : 0),
        heap(static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd)) {}

  // A leak of one allocation for each frame would exceed this.
  void assert_flat_since(const Usage& before) const {
    g_assert_cmpint(heap - before.heap, <, 300'000);
    g_assert_cmpint(gpu - before.gpu, <=, 0);
  }
};

std::string make_tiny_pipeline(Backend backend, int frames) {
  return format_text(
      "videotestsrc num-buffers={} ! video/x-raw,format=NV12,width=16,height=12 ! {} "
      "attach-meta=true display=true ! fakesink name=sink",
      frames, make_chain(backend));
}

void test_many_frames(Backend backend) {
  constexpr int kFrames = 25'000;
  Pipeline pipeline(make_tiny_pipeline(backend, kFrames));
  const auto drop_element_messages = [](GstBus*, GstMessage* message, gpointer) {
    if (message->type != GST_MESSAGE_ELEMENT) return GST_BUS_PASS;
    gst_message_unref(message);
    return GST_BUS_DROP;
  };
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline.get()), drop_element_messages, nullptr,
                           nullptr);
  int frames = 0;
  std::vector<Usage> usage;
  pipeline.watch_buffers("sink", "sink", [&](GstBuffer*) {
    ++frames;
    if (frames == 1000 || frames == kFrames) usage.emplace_back(backend);
  });
  pipeline.run();
  usage.at(1).assert_flat_since(usage[0]);
}

void test_many_starts(Backend backend) {
  const Pipeline pipeline(make_tiny_pipeline(backend, 3));
  const auto cycle = [&](int count) {
    for (int i = 0; i < count; ++i) {
      pipeline.run();
      pipeline.stop();
    }
    return Usage(backend);
  };
  const Usage before = cycle(20);
  cycle(200).assert_flat_since(before);
}

void test_pipelines_on_an_applications_context() {
  // The runtime makes the primary context current, and popping it gives its handle.
  gpu::check(cudaFree(nullptr), "starting");
  CUcontext primary = nullptr;
  g_assert_true(gst_cuda_load_library());
  g_assert_true(gst_cuda_context_pop(&primary));
  const auto wrapped = adopt(gst_cuda_context_new_wrapped(primary, 0));
  const auto context = adopt(gst_context_new_cuda_context(wrapped.get()));
  const int references = GST_OBJECT_REFCOUNT_VALUE(wrapped.get());
  const auto cycle = [&](int count) {
    for (int i = 0; i < count; ++i) {
      Pipeline pipeline(make_tiny_pipeline(Backend::kCuda, 3), Pipeline::Context::kOwn);
      gst_element_set_context(pipeline.get(), context.get());
      pipeline.watch_buffers("e0", "src", [&](GstBuffer* buffer) {
        assert_equal(GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(buffer, 0))->context,
                     wrapped.get());
      });
      pipeline.run();
    }
    return Usage(Backend::kCuda);
  };
  const Usage before = cycle(10);
  cycle(100).assert_flat_since(before);
  g_assert_cmpint(GST_OBJECT_REFCOUNT_VALUE(wrapped.get()), ==, references);
}

const Suite suite([] {
  add_backend_tests("/leaks/many-frames", test_many_frames);
  add_backend_tests("/leaks/many-starts", test_many_starts);
  add_gpu_test("/leaks/pipelines-on-an-applications-context",
               test_pipelines_on_an_applications_context);
});

}  // namespace
}  // namespace cudavision::test::leaks_suite
