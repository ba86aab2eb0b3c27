#include <gst/cuda/gstcuda.h>
#include <gst/video/video.h>

#include <mutex>

#include <list>

#include "common/text.hpp"
#include "tests/support/harness.hpp"

namespace cudavision::test::errors_suite {
namespace {

std::string make_simple_pipeline(const std::string& elements,
                                 const char* caps = "width=64,height=48") {
  return format_text(
      "videotestsrc num-buffers=3 pattern=black ! video/x-raw,{} ! {} ! fakesink name=sink", caps,
      elements);
}

void assert_fails(const std::string& description, const char* pattern) {
  Pipeline pipeline(description);
  pipeline.watch_buffers("sink", "sink", [](GstBuffer*) { g_assert_not_reached(); });
  assert_single_match(collect_texts(pipeline, GST_MESSAGE_ERROR), pattern);
}

void assert_still_works(Backend backend) {
  int messages = 0;
  Pipeline(make_simple_pipeline(make_chain(backend))).run([&](Ptr<GstMessage>) { ++messages; });
  g_assert_cmpint(messages, ==, 15);
}

void assert_falls_back(const std::string& properties, GstMessageType type, const char* pattern) {
  Pipeline pipeline(make_simple_pipeline("cudawarp name=warp " + properties));
  int active = 0;
  pipeline.watch_buffers("sink", "sink", [&](GstBuffer*) {
    g_object_get(pipeline.element("warp").get(), "active-backend", &active, nullptr);
  });
  assert_single_match(collect_texts(pipeline, type), pattern);
  g_assert_cmpint(active, ==, 2);
}

void test_no_driver() {
  if (gst_cuda_load_library()) return g_test_skip("this machine has a driver");
  assert_fails(make_simple_pipeline("cudawarp backend=cuda"), "no NVIDIA driver*");
  assert_falls_back("", GST_MESSAGE_INFO, "running on the CPU: no NVIDIA driver*");
  assert_still_works(Backend::kCpu);
}

void test_no_such_gpu() {
  assert_fails(make_simple_pipeline("cudawarp backend=cuda cuda-device-id=99"),
               "cuda-device-id: there is no GPU 99*");
  assert_falls_back("cuda-device-id=99", GST_MESSAGE_WARNING,
                    "running on the CPU: cuda-device-id*");
  assert_still_works(Backend::kCuda);
}

// CUDA reads its environment once, so each case needs its own process.
void test_unusable_gpus() {
  const auto assert_error = [](const std::string& variables, const char* pattern) {
    for (const std::string backend : {"cuda", "auto"}) {
      const ProcessResult process = run_shell(format_text(
          "{} gst-launch-1.0 {}", variables, make_simple_pipeline("cudawarp backend=" + backend)));
      assert_single_match({process.out + process.err}, pattern);
      assert_equal((process.status == 0), (backend == "auto"));
      g_assert_cmpint(process.status, >=, 0);
    }
  };
  assert_error("CUDA_VISIBLE_DEVICES=", "*no CUDA-capable device*");
  assert_error("CUDA_FORCE_PTX_JIT=1 CUDA_DISABLE_PTX_JIT=1 CUDA_CACHE_DISABLE=1",
               "*this build has no code for the GPU*");
}

void test_out_of_gpu_memory() {
  constexpr const char* kLarge = "format=RGBA,width=4096,height=4096";
  assert_still_works(Backend::kCuda);
  {
    std::list<std::unique_ptr<void, decltype(&cudaFree)>> reserved_blocks;
    const auto reserve_all_but = [&](size_t bytes) {
      void* memory = nullptr;
      gpu::check(cudaMalloc(&memory, get_free_gpu_memory() - bytes), "reserving GPU memory");
      reserved_blocks.emplace_back(memory, cudaFree);
    };
    // First there is enough memory for frames but not for scratch, and then for neither.
    reserve_all_but(400'000'000);
    assert_fails(make_simple_pipeline("cudameanshift backend=cuda", kLarge),
                 "*GPU memory: out of memory");
    reserve_all_but(40'000'000);
    assert_fails(make_simple_pipeline("cudawarp backend=cuda", kLarge), "out of GPU memory*");
  }
  assert_still_works(Backend::kCuda);
}

void test_invalid_buffers_are_rejected(Backend backend) {
  const HostFrame frame(kNV12, Size{64, 48});
  const auto assert_error = [&](const std::string& element, Ptr<GstBuffer> buffer,
                                const char* pattern) {
    Harness harness(backend, element);
    harness.set_caps_for(frame);
    g_assert_cmpint(harness.push(std::move(buffer)), ==, GST_FLOW_ERROR);
    assert_single_match(harness.pop_texts(GST_MESSAGE_ERROR), pattern);
    g_assert_cmpuint(gst_harness_buffers_received(harness.get()), ==, 0);
  };
  for (const std::string& element : get_elements()) {
    if (element == "cudatrack") continue;  // it reads no pixels
    for (const int padding : {0, 16}) {
      Ptr<GstBuffer> buffer = make_buffer(frame.view(), padding);
      gst_buffer_set_size(buffer.get(), 4000);
      assert_error(element, std::move(buffer), "the buffer is too short*4000*");
    }
    Ptr<GstBuffer> narrow = make_buffer(frame.view(), 16);
    gst_buffer_get_video_meta(narrow.get())->stride[1] = 10;
    assert_error(element, std::move(narrow), "*stride of 10*");
    assert_error(element, make_buffer(HostFrame(kRGBA, Size{64, 48}).view(), 2),
                 "the buffer holds RGBA*");
  }
  assert_still_works(backend);
}

void test_oversized_frames_are_rejected(Backend backend) {
  for (const std::string& element : get_elements()) {
    assert_fails(make_simple_pipeline(with_backend(backend, element), "width=16385,height=2"),
                 "*16385x2*limit of 16384*");
  }
  assert_fails(make_simple_pipeline(with_backend(backend, "cudawarp height=16000")),
               "*limit of 16384*");
  assert_still_works(backend);
}

void test_unsupported_architecture_is_named() {
  assert_single_match({gpu::format_unsupported_arch_error(61)}, "*sm_61*too old*");
  assert_single_match({gpu::format_unsupported_arch_error(87)}, "*-Dgpu_archs=87");
}

void test_errors_have_a_debug_string(Backend backend) {
  Harness harness(backend, "cudatilestats columns=100");
  harness.set_caps_for(make_flat_frame(0));
  g_assert_cmpint(harness.push(make_buffer(make_flat_frame(0).view())), ==, GST_FLOW_ERROR);
  const auto error = adopt(gst_bus_pop_filtered(harness.bus(), GST_MESSAGE_ERROR));
  gchar* debug = nullptr;
  gst_message_parse_error(error.get(), nullptr, &debug);
  assert_single_match({take_string(debug)},
                      "*sink caps: *GRAY8*width=(int)80*properties:* columns=100*");
}

void append_log_line(GstDebugCategory* category, GstDebugLevel, const gchar*, const gchar*, gint,
                     GObject*, GstDebugMessage* message, gpointer log) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  *static_cast<std::string*>(log) += format_text(" {} {}\n", gst_debug_category_get_name(category),
                                                 gst_debug_message_get(message));
}

void test_each_element_has_a_debug_category() {
  for (const std::string& name : get_element_names()) {
    gst_debug_set_threshold_for_name(name.c_str(), GST_LEVEL_DEBUG);
    gst_debug_remove_log_function(gst_debug_log_default);
    std::string log;
    gst_debug_add_log_function(append_log_line, &log, nullptr);
    Pipeline(make_simple_pipeline(name + " backend=cpu")).run();
    gst_debug_remove_log_function(append_log_line);
    gst_debug_add_log_function(gst_debug_log_default, nullptr, nullptr);
    gst_debug_unset_threshold_for_name(name.c_str());
    assert_single_match({log}, format_text("* {} *configured with sink caps*", name).c_str());
  }
}

// A pipeline stops from the sink up, so upstream may still be negotiating.
void test_allocation_query_after_stop(Backend backend) {
  for (const std::string& element : get_elements()) {
    Harness harness(backend, element);
    harness.process(make_flat_frame(0));
    gst_element_set_state(harness.element(), GST_STATE_READY);
    const auto query =
        adopt(gst_query_new_allocation(make_caps(make_flat_frame(0).view()).get(), TRUE));
    gst_pad_query(adopt(gst_element_get_static_pad(harness.element(), "sink")).get(), query.get());
    g_assert_cmpuint(gst_query_get_n_allocation_pools(query.get()), ==, 0);
  }
}

void test_values_in_the_wrong_unit_are_rejected() {
  for (const char* element : {"cudamotion hold", "cudamotion absorb-time", "cudatrack min-age",
                              "cudatrack max-gap", "cudatilestats hold", "cudahsvhist interval"})
    assert_fails(make_simple_pipeline(format_text("{}=60", element)),
                 "*: the unit is nanoseconds*60 s is 60000000000");
  assert_fails(make_simple_pipeline("cudatrack lines=0,0.7,1,0.7"), "lines: *\"0%,70% 100%,70%\"");
}

void test_shapes_outside_the_frame_warn_once() {
  for (const char* element : {"cudatrack lines=0,700,1279,700", "cudatrack zones=90,0,99,0,99,9",
                              "cudamotion region=90,0,99,0,99,9"})
    assert_single_match(collect_texts(Pipeline(make_simple_pipeline(element)), GST_MESSAGE_WARNING),
                        "*: shape 0 is outside the 64x48 frame*");
}

const Suite suite([] {
  add_test("/errors/values-in-the-wrong-unit-are-rejected",
           test_values_in_the_wrong_unit_are_rejected);
  add_test("/errors/shapes-outside-the-frame-warn-once", test_shapes_outside_the_frame_warn_once);
  add_backend_tests("/errors/allocation-query-after-stop", test_allocation_query_after_stop);
  add_backend_tests("/errors/errors-have-a-debug-string", test_errors_have_a_debug_string);
  add_test("/errors/each-element-has-a-debug-category", test_each_element_has_a_debug_category);
  add_test("/errors/unsupported-architecture-is-named", test_unsupported_architecture_is_named);
  add_test("/errors/no-driver", test_no_driver);
  add_gpu_test("/errors/no-such-gpu", test_no_such_gpu);
  add_gpu_test("/errors/unusable-gpus", test_unusable_gpus);
  add_gpu_test("/errors/out-of-gpu-memory", test_out_of_gpu_memory);
  add_backend_tests("/errors/invalid-buffers-are-rejected", test_invalid_buffers_are_rejected);
  add_backend_tests("/errors/oversized-frames-are-rejected", test_oversized_frames_are_rejected);
});

}  // namespace
}  // namespace cudavision::test::errors_suite
