#include <cuda_runtime_api.h>

#include <latch>
#include <thread>

#include "common/text.hpp"
#include "tests/support/harness.hpp"

// The plugin's elements linked to stock elements.
namespace cudavision::test::neighbors_suite {
namespace {

using enum Backend;

void check_each_element_last(const std::string& source) {
  for (const std::string& element : get_elements()) {
    g_test_message("%s ! %s", source.c_str(), element.c_str());
    assert_equal(collect_raw_output(with_backend(kCuda, source + " ! " + element)),
                 collect_raw_output(with_backend(kCpu, source + " ! " + element)));
    assert_same_frames(with_backend(kCuda, source + " ! " + element),
                       with_backend(kCpu, source + " ! " + element));
  }
}

void test_each_element_last_after_a_decoder() {
  const std::string path = find_media_file("dashcam_720p.mp4");
  if (path.empty()) return;
  check_each_element_last(format_text(
      "filesrc location=\"{}\" ! qtdemux ! h264parse ! nvh264dec ! identity eos-after=4", path));
}

void test_tee_gives_system_memory_to_a_file(Backend backend) {
  const std::string source = make_test_source() + " ! cudameanshift spatial-radius=4";
  const std::string expected = collect_raw_output(with_backend(kCpu, source));
  for (const char* branch : {"cudaholefill display=true", "cudatilestats display=true ! cudawarp",
                             "queue ! cudahsvhist display=true attach-meta=true"}) {
    assert_equal(collect_raw_output(with_backend(
                     backend, format_text("{} ! tee name=t ! queue ! {} ! fakesink t. ! queue",
                                          source, branch))),
                 expected);
  }
}

void test_branches_do_not_see_each_others_writes() {
  const std::string source = make_test_source("format=RGBA,width=640,height=360", 30) +
                             " ! cudameanshift spatial-radius=4";
  const std::string branches =
      " ! tee name=t ! queue ! cudatilestats display=true ! cudaholefill display=true ! fakesink "
      "t. ! queue ! cudahsvhist";
  assert_equal(collect_raw_output(with_backend(kCuda, source + branches)),
               collect_raw_output(with_backend(kCpu, source)));
}

void test_stock_cuda_neighbors() {
  if (!has_element("cudaconvert")) return;
  const std::string source = make_test_source("format=RGBA,width=640,height=360", 12);
  const std::string swap = " ! cudaconvert ! video/x-raw(memory:CUDAMemory),format=BGRA";
  const std::string stock = source + " ! cudaupload" + swap + " ! cudadownload ! video/x-raw ! ";
  assert_same_frames(source + " ! cudaupload" + swap + " ! " + make_chain(kCuda),
                     stock + make_chain(kCpu));
  assert_same_frames(source + " ! cudaupload" + swap + " ! " + make_chain(kCpu),
                     stock + make_chain(kCpu));
  const auto check_before = [&](const std::string& after) {
    assert_same_frames(source + " ! " + make_chain(kCuda) + after,
                       source + " ! " + make_chain(kCpu) + " ! cudaupload" + after);
  };
  check_before(swap + " ! cudadownload ! video/x-raw");
  if (!has_element("cudacompositor") || !has_element("nvjpegenc")) return;
  check_before(" ! cudacompositor ! cudadownload ! video/x-raw,format=RGBA");
  const std::string planar = make_test_source("format=Y444,width=640,height=360") + " ! ";
  assert_equal(collect_raw_output(planar + make_chain(kCuda) + " ! nvjpegenc"),
               collect_raw_output(planar + make_chain(kCpu) + " ! cudaupload ! nvjpegenc"));
}

void test_stock_neighbors(Backend backend) {
  const std::string crop = make_test_source("format=I420,width=400,height=300") +
                           " ! videocrop left=40 top=20 right=40 bottom=40 ! ";
  for (const std::string& element : get_elements()) {
    assert_same_frames(crop + with_backend(backend, element),
                       crop + "identity drop-allocation=true ! " + with_backend(kCpu, element));
  }
  assert_same_frames(crop + make_chain(backend), crop + make_chain(kCpu, " ! queue ! "));
  if (!has_element("x264enc")) return;
  // Lossless, so that the bytes depend on the pixels alone and not on x264's rate control.
  const std::string encode =
      " ! x264enc threads=1 pass=quant quantizer=0 speed-preset=ultrafast ! "
      "video/x-h264,stream-format=byte-stream";
  assert_equal(collect_raw_output(crop + make_chain(backend) + encode),
               collect_raw_output(crop + make_chain(kCpu, " ! queue ! ") + encode));
}

void test_as_playbin_video_filter(Backend backend) {
  const std::string path = find_media_file("dashcam_720p.mp4");
  if (path.empty()) return;
  // Strip the audio: without an audio decoder, playbin3 1.24.6 can hang with any filter.
  const OutputFile video_only(
      format_text("filesrc location=\"{}\" ! qtdemux ! h264parse ! mp4mux", path));
  const Pipeline pipeline(
      format_text(R"(playbin3 uri="{}" video-sink="fakesink sync=false" video-filter="{}")",
                  take_string(gst_filename_to_uri(video_only.path.c_str(), nullptr)),
                  with_backend(backend, "cudahsvhist display=true")));
  int messages = 0;
  pipeline.run([&](Ptr<GstMessage> message) {
    messages += gst_message_has_name(message.get(), "cudahsvhist");
  });
  g_assert_cmpint(messages, ==, 38);
}

// In the global mode, any other thread's event query or allocation invalidates a capture.
void test_graph_capture_on_another_thread() {
  for (const std::string& element : get_elements()) {
    g_test_message("%s", element.c_str());
    const HostFrame frame(kNV12, make_random_scene({640, 360}));
    Harness harness(kCuda, element), reference(kCpu, element);
    std::latch has_begun(1), may_end(1);
    std::jthread application([&] {
      cudaStream_t stream = nullptr;
      cudaGraph_t graph = nullptr;
      cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
      g_assert_cmpint(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), ==, cudaSuccess);
      has_begun.count_down();
      may_end.wait();
      g_assert_cmpint(cudaStreamEndCapture(stream, &graph), ==, cudaSuccess);
      cudaGraphDestroy(graph);
      cudaStreamDestroy(stream);
    });
    has_begun.wait();
    for (int i = 0; i < 5; ++i)
      g_assert_cmpfloat(
          cv::norm(harness.process(frame).to_rgb(), reference.process(frame).to_rgb()), ==, 0);
    may_end.count_down();
  }
}

const Suite suite([] {
  add_gpu_test("/neighbors/graph-capture-on-another-thread", test_graph_capture_on_another_thread);
  add_gpu_test("/neighbors/each-element-last-after-a-decoder",
               test_each_element_last_after_a_decoder);
  add_gpu_test("/neighbors/each-element-last-after-another",
               [] { check_each_element_last(make_test_source() + " ! cudameanshift"); });
  add_backend_tests("/neighbors/tee-gives-system-memory-to-a-file",
                    test_tee_gives_system_memory_to_a_file);
  add_gpu_test("/neighbors/branches-do-not-see-each-others-writes",
               test_branches_do_not_see_each_others_writes);
  add_gpu_test("/neighbors/stock-cuda-elements", test_stock_cuda_neighbors);
  add_backend_tests("/neighbors/stock-elements", test_stock_neighbors);
  add_backend_tests("/neighbors/as-playbin-video-filter", test_as_playbin_video_filter);
});

}  // namespace
}  // namespace cudavision::test::neighbors_suite
