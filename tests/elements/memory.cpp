#include <gst/app/app.h>
#include <gst/cuda/gstcuda.h>

#include <atomic>
#include <semaphore>
#include <set>
#include <thread>

#include "common/text.hpp"
#include "cuda/transfer.hpp"
#include "plugins/memory/video_frame.hpp"
#include "tests/support/harness.hpp"

// Memory types, pools and transfers.
namespace cudavision::test::memory_suite {
namespace {

using enum Backend;

// Counts frame copies between host and GPU, from the elements' log.
class TransferCounter {
 public:
  TransferCounter() {
    gst_debug_set_active(TRUE);
    gst_debug_remove_log_function(gst_debug_log_default);
    gst_debug_set_threshold_for_name("cudavision", GST_LEVEL_LOG);
    gst_debug_add_log_function(count, this, nullptr);
  }
  TransferCounter(const TransferCounter&) = delete;
  TransferCounter& operator=(const TransferCounter&) = delete;
  ~TransferCounter() {
    gst_debug_remove_log_function_by_data(this);
    gst_debug_unset_threshold_for_name("cudavision");
  }

  std::atomic<int> uploaded_planes = 0, downloaded_frames = 0;

 private:
  static void count(GstDebugCategory*, GstDebugLevel, const gchar*, const gchar*, gint, GObject*,
                    GstDebugMessage* message, gpointer data) {
    const std::string text = gst_debug_message_get(message);
    if (text.starts_with("uploading "))
      static_cast<TransferCounter*>(data)->uploaded_planes += text[10] - '0';
    if (text == "downloading") ++static_cast<TransferCounter*>(data)->downloaded_frames;
  }
};

void test_chain_uploads_and_downloads_once() {
  const TransferCounter transfers;
  collect_raw_output(make_test_source() + " ! " + make_chain(kCuda));
  g_assert_cmpint(transfers.uploaded_planes, ==, 4 * 2);
  g_assert_cmpint(transfers.downloaded_frames, ==, 4);
}

void test_tile_statistics_upload_only_luma() {
  const TransferCounter transfers;
  collect_raw_output(make_test_source() + with_backend(kCuda, " ! cudatilestats"));
  g_assert_cmpint(transfers.uploaded_planes, ==, 4);
  g_assert_cmpint(transfers.downloaded_frames, ==, 0);
}

void check_stays_on_the_gpu(const char* file, const char* codec, int frames) {
  const std::string path = find_media_file(file);
  if (path.empty()) return;
  const std::string by_name = format_text("qtdemux ! {0}parse ! nv{0}dec", codec);
  for (const std::string& decoder : std::vector<std::string>{
           by_name, by_name + " num-output-surfaces=0", by_name + " ! videoconvert", "decodebin",
           "decodebin ! videoconvert", format_text("qtdemux ! video/x-{} ! decodebin3", codec)}) {
    g_test_message("%s", decoder.c_str());
    const TransferCounter transfers;
    Pipeline pipeline(format_text("filesrc location=\"{}\" ! {} ! {} ! {} ! fakesink", path,
                                  decoder, make_chain(kCuda), kCudaCaps),
                      Pipeline::Context::kOwn);
    int on_gpu = 0;
    pipeline.watch_buffers("e0", "sink", [&](GstBuffer* buffer) {
      on_gpu += gst_is_cuda_memory(gst_buffer_peek_memory(buffer, 0));
    });
    int messages = 0;
    pipeline.run([&](Ptr<GstMessage> message) {
      messages += gst_message_has_name(message.get(), "cudaholefill");
    });
    g_assert_cmpint(messages, ==, frames);
    g_assert_cmpint(on_gpu, ==, frames);
    g_assert_cmpint(transfers.uploaded_planes, ==, 0);
    g_assert_cmpint(transfers.downloaded_frames, ==, 0);
  }
}

void test_one_pool_serves_a_chain() {
  Pipeline pipeline(format_text("{} ! {} ! {} ! fakesink",
                                make_test_source("format=NV12,width=320,height=240", 200),
                                make_chain(kCuda), kCudaCaps));
  std::set<GstBufferPool*> pools;
  std::set<GstMemory*> blocks;
  for (size_t i = 0; i < get_elements().size(); ++i) {
    pipeline.watch_buffers(format_text("e{}", i), "src", [&](GstBuffer* buffer) {
      pools.insert(buffer->pool);
      blocks.insert(gst_buffer_peek_memory(buffer, 0));
    });
  }
  pipeline.run();
  g_assert_cmpuint(pools.size(), ==, 1);
  g_assert_true(GST_IS_CUDA_BUFFER_POOL(*pools.begin()));
  g_assert_cmpuint(blocks.size(), <=, 8);
}

// Blocks later work on a buffer's stream until destroyed, with a timeout of ten seconds.
class StreamBlocker {
 public:
  explicit StreamBlocker(GstBuffer* buffer)
      : stream_(gst_cuda_stream_ref(
            gst_cuda_memory_get_stream(GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(buffer, 0))))) {
    const auto block_stream = [](void* self) {
      auto* blocker = static_cast<StreamBlocker*>(self);
      blocker->has_timed_out = !blocker->released_.try_acquire_for(std::chrono::seconds(10));
    };
    gst_cuda_context_push(stream_->context);
    gpu::check(cudaLaunchHostFunc(gst_cuda_stream_get_handle(stream_.get()), block_stream, this),
               "blocking");
    gst_cuda_context_pop(nullptr);
  }
  StreamBlocker(const StreamBlocker&) = delete;
  StreamBlocker& operator=(const StreamBlocker&) = delete;
  ~StreamBlocker() {
    released_.release();
    gst_cuda_context_push(stream_->context);
    cudaStreamSynchronize(gst_cuda_stream_get_handle(stream_.get()));
    gst_cuda_context_pop(nullptr);
  }

  std::atomic<bool> has_timed_out = false;

 private:
  Ptr<GstCudaStream> stream_;
  std::binary_semaphore released_{0};
};

// A shared stream or a device-wide synchronization would wait for the blocked pipeline.
void test_restart_does_not_wait_for_other_streams() {
  if (std::array<guint, 4> v{}; gst_version(&v[0], &v[1], &v[2], &v[3]), v[1] < 26) {
    return g_test_skip("GStreamer 1.24 cannot free frames in stream order");
  }
  const Pipeline pipeline(
      format_text("( name=busy {} ! cudawarp ! {} ! appsink name=sink async=false ) ( name=other "
                  "{} ! {} display=true ! appsink name=out async=false )",
                  make_test_source(), kCudaCaps, make_test_source(), make_chain(kCuda)));
  const auto pull = [&](const char* sink) {
    GstSample* sample =
        gst_app_sink_try_pull_sample(GST_APP_SINK(pipeline.element(sink).get()), 60 * GST_SECOND);
    g_assert_nonnull(sample);
    return adopt(sample);
  };
  const auto reconnect = [&] {
    gst_element_set_state(pipeline.element("other").get(), GST_STATE_NULL);
    gst_element_set_state(pipeline.element("other").get(), GST_STATE_PLAYING);
    for (int i = 0; i < 4; ++i) pull("out");
  };
  pipeline.play();
  for (int i = 0; i < 3; ++i) pull("sink");
  // The first load of a kernel does synchronize the device.
  reconnect();
  const StreamBlocker blocker(gst_sample_get_buffer(pull("sink").get()));
  for (int i = 0; i < 3; ++i) reconnect();
  g_assert_false(blocker.has_timed_out);
}

void test_upstream_writes_into_pinned_memory() {
  Pipeline pipeline(make_test_source() +
                    with_backend(kCuda, " ! cudahsvhist name=hist ! fakesink"));
  int pinned = 0;
  pipeline.watch_buffers("hist", "sink", [&](GstBuffer* buffer) {
    GstMapInfo map;
    gst_buffer_map(buffer, &map, GST_MAP_READ);
    cudaPointerAttributes attributes{};
    cudaPointerGetAttributes(&attributes, map.data);
    pinned += attributes.type == cudaMemoryTypeHost ? 1 : 0;
    gst_buffer_unmap(buffer, &map);
  });
  pipeline.run();
  g_assert_cmpint(pinned, ==, 4);
}

void test_every_format_and_odd_size_matches_the_cpu() {
  std::vector<std::string> all_caps{"format=NV12,width=722,height=576",
                                    "format=NV12,width=1366,height=768"};
  for (const Format& format : kFormats) {
    for (const char* size : {"width=321,height=241", "width=1,height=1"}) {
      all_caps.push_back(format_text("format={},{}", format.name, size));
    }
  }
  for (const std::string& caps : all_caps) {
    g_test_message("%s", caps.c_str());
    assert_equal(collect_raw_output(make_test_source(caps) + " ! " + make_chain(kCuda)),
                 collect_raw_output(make_test_source(caps) + " ! " + make_chain(kCpu)));
  }
}

// Writes each frame late on its own stream, and overwrites it as soon as the push returns.
void check_unsynchronized_producer(GstCudaContext* context, bool unaligned) {
  const auto stream = adopt(gst_cuda_stream_new(context));
  cudaStream_t handle = gst_cuda_stream_get_handle(stream.get());
  const HostFrame shape(kRGBA, Size{1001, 700});
  const Ptr<GstCaps> caps = make_caps(shape.view());
  gst_caps_set_features(caps.get(), 0,
                        gst_caps_features_from_string(GST_CAPS_FEATURE_MEMORY_CUDA_MEMORY));
  GstVideoInfo info;
  gst_video_info_from_caps(&info, caps.get());
  gst_cuda_context_push(context);
  void* block = nullptr;
  gpu::check(cudaMalloc(&block, info.size + 4), "allocating");
  const auto buffer = adopt(gst_buffer_new());
  gst_buffer_append_memory(
      buffer.get(), unaligned
                        ? gst_cuda_allocator_alloc_wrapped(nullptr, context, stream.get(), &info,
                                                           reinterpret_cast<CUdeviceptr>(block) + 4,
                                                           nullptr, [](gpointer) {})
                        : gst_cuda_allocator_alloc(nullptr, context, stream.get(), &info));
  GstVideoInfo& layout = GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(buffer.get(), 0))->info;
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_RGBA,
                                 info.width, info.height, 1, layout.offset, layout.stride);
  const auto fill = [&](int value, bool is_delayed) {
    const MappedFrame frame(buffer.get(), info, GST_MAP_WRITE | GST_MAP_CUDA);
    if (is_delayed) {
      cudaLaunchHostFunc(
          handle, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(5)); },
          nullptr);
    }
    cudaMemset2DAsync(frame.view().planes[0].data, frame.view().planes[0].stride, value,
                      4UL * info.width, info.height, handle);
  };
  {
    Harness harness(kCuda, "cudameanshift spatial-radius=30");
    gst_harness_set_caps(harness.get(), gst_caps_ref(caps.get()), gst_caps_ref(caps.get()));
    for (int value = 10; value < 16; ++value) {
      fill(value, true);
      g_assert_cmpint(harness.push(adopt(gst_buffer_ref(buffer.get()))), ==, GST_FLOW_OK);
      fill(255, false);
      g_assert_cmpint(
          cv::countNonZero(copy_to_host_frame(harness.pull().get(), caps.get()).plane(0) != value),
          ==, 0);
    }
  }
  cudaFree(block);
  gst_cuda_context_pop(nullptr);
}

void test_unsynchronized_producer() {
  GstCudaContext* shared = nullptr;
  gst_structure_get(gst_context_get_structure(get_shared_cuda_context()), GST_CUDA_CONTEXT_TYPE,
                    GST_TYPE_CUDA_CONTEXT, &shared, nullptr);
  check_unsynchronized_producer(shared, false);
  check_unsynchronized_producer(adopt(shared).get(), true);
  check_unsynchronized_producer(adopt(gst_cuda_context_new(0)).get(), false);
}

void test_memory_type_changes_mid_stream() {
  const std::string source = make_test_source("format=NV12,width=322,height=242", 24);
  Pipeline pipeline(source + " ! cudaupload ! capsfilter name=in caps-change-mode=delayed ! " +
                    make_chain(kCuda) +
                    " ! capsfilter name=out caps-change-mode=delayed ! cudadownload ! video/x-raw "
                    "! fakesink name=sink");
  int frames = 0;
  const std::vector<HostFrame> expected = collect_frames(source + " ! " + make_chain(kCpu));
  std::set<std::pair<bool, bool>> memory_types;
  const auto is_cuda = [&](const char* element, const char* pad) {
    return take_string(gst_caps_to_string(
                           adopt(gst_pad_get_current_caps(pipeline.pad(element, pad).get())).get()))
        .starts_with(kCudaCaps);
  };
  pipeline.watch_buffers("sink", "sink", [&](GstBuffer* buffer) {
    g_assert_cmpint(max_difference(copy_to_host_frame(buffer, make_caps(expected[0].view()).get()),
                                   expected.at(frames)),
                    ==, 0);
    memory_types.emplace(is_cuda("e0", "sink"), is_cuda("out", "sink"));
    if (frames++ % 3 != 0) return;
    gst_util_set_object_arg(G_OBJECT(pipeline.element("in").get()), "caps",
                            frames / 3 % 2 == 0 ? kCudaCaps : "video/x-raw");
    gst_util_set_object_arg(G_OBJECT(pipeline.element("out").get()), "caps",
                            frames / 6 % 2 == 0 ? kCudaCaps : "video/x-raw");
  });
  pipeline.run();
  g_assert_cmpint(frames, ==, 24);
  g_assert_cmpuint(memory_types.size(), ==, 4);
}

const Suite suite([] {
  add_gpu_test("/memory/chain-uploads-and-downloads-once", test_chain_uploads_and_downloads_once);
  add_gpu_test("/memory/tile-statistics-upload-only-luma", test_tile_statistics_upload_only_luma);
  add_gpu_test("/memory/decoded-video-stays-on-the-gpu",
               [] { check_stays_on_the_gpu("dashcam_720p.mp4", "h264", 38); });
  add_gpu_test("/memory/ten-bit-video-stays-on-the-gpu",
               [] { check_stays_on_the_gpu("phone_10bit_turned.mov", "h265", 3); });
  add_gpu_test("/memory/one-pool-serves-a-chain", test_one_pool_serves_a_chain);
  add_gpu_test("/memory/restart-does-not-wait-for-other-streams",
               test_restart_does_not_wait_for_other_streams);
  add_gpu_test("/memory/upstream-writes-into-pinned-memory",
               test_upstream_writes_into_pinned_memory);
  add_gpu_test("/memory/every-format-and-odd-size-matches-the-cpu",
               test_every_format_and_odd_size_matches_the_cpu);
  add_gpu_test("/memory/unsynchronized-producer", test_unsynchronized_producer);
  add_gpu_test("/memory/memory-type-changes-mid-stream", test_memory_type_changes_mid_stream);
});

}  // namespace
}  // namespace cudavision::test::memory_suite
