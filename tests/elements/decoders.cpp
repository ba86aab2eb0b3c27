#include <gst/cuda/gstcuda.h>

#include "common/text.hpp"
#include "plugins/memory/video_frame.hpp"
#include "tests/support/harness.hpp"

// Negotiation with a decoder that selects CUDA memory whenever it is listed.
namespace cudavision::test::decoders_suite {
namespace {

constexpr std::array kStockFilters{
    "queue",
    "videorate",
    "videoconvert",
    "videoconvert ! video/x-raw(ANY),format=Y444",
    "videoscale ! video/x-raw(ANY),width=160,height=120",
    "videocrop left=100",
    "videoconvert ! videobox top=8 bottom=-8 ! videoconvert",
    "videoflip method=clockwise",
    "videobalance contrast=1.5",
    "gamma gamma=2",
    "deinterlace mode=interlaced method=linear",
    "compositor",
    "videoconvert ! videocrop top=8 ! queue ! videoscale",
    "tee ! queue",
};

std::string make_mock_decoder(const std::string& format = "NV12") {
  return make_test_source(format_text("format={},width=320,height=240", format)) +
         " ! mockdec name=decoder";
}

std::string make_nvdec_source() {
  const std::string path = find_media_file("dashcam_720p.mp4");
  if (path.empty()) return "";
  return format_text(
      R"(filesrc location="{}" ! qtdemux ! h264parse ! nvh264dec name=decoder ! identity eos-after=4)",
      path);
}

// `downstream` contains {} where the filesink goes.
void assert_matches_system_memory(Backend backend, const std::string& decoder,
                                  const std::string& downstream) {
  const auto output = [&](const char* link) {
    const OutputFile file;
    const std::string sink = format_text(R"(filesink async=false location="{}")", file.path);
    Pipeline(with_backend(backend,
                          decoder + link + vformat_text(downstream, std::make_format_args(sink))))
        .run();
    return file.bytes();
  };
  g_test_message("%s", downstream.c_str());
  assert_equal(output(" ! "), output(" ! video/x-raw ! "));
}

// Tests each stock filter at `position`, cycling through the plugin's elements.
void check_stock_filters(Backend backend, const std::string& decoder, int position) {
  for (size_t i = 0; !decoder.empty() && i < kStockFilters.size(); ++i) {
    const std::string stock = kStockFilters[i];
    const std::string element = get_elements()[(i + position) % get_elements().size()];
    if (!has_element(stock.substr(0, stock.find(' ')).c_str())) return;
    assert_matches_system_memory(
        backend, decoder,
        std::array{
            stock + " ! " + element + " ! {}",
            element + " ! " + stock + " ! cudahsvhist ! {}",
            "tee name=t ! queue ! " + element + " ! fakesink t. ! queue ! " + stock + " ! {}",
            "tee name=t ! queue ! " + stock + " ! " + element +
                " ! {} t. ! queue ! cudahsvhist ! fakesink",
        }[position]);
  }
}

void test_downstream_caps_reach_the_converters(Backend backend) {
  for (const char* format : {"NV12", "P010_10LE", "GBR"}) {
    for (const char* caps :
         {"width=160,height=120", "format=NV12", "format=I420", "framerate=30/1"}) {
      assert_matches_system_memory(
          backend, make_mock_decoder(format),
          format_text("videoconvert ! videoscale ! cudahsvhist ! video/x-raw,{} ! {{}}", caps));
    }
  }
}

// Returns a letter for each frame that reaches the element: C under CUDA caps, s under system caps.
std::string record_memory_types(const std::string& description) {
  Pipeline pipeline(description);
  std::string letters;
  pipeline.watch_buffers("ours", "sink", [&](GstBuffer*) {
    const auto caps = adopt(gst_pad_get_current_caps(pipeline.pad("ours", "sink").get()));
    letters += has_caps_feature(caps.get(), kCudaMemory) ? 'C' : 's';
  });
  pipeline.run();
  return letters;
}

void test_cuda_memory_is_negotiated_where_supported(Backend backend) {
  const std::string forced = kCudaCaps;
  for (const std::string& intermediate : std::vector<std::string>{
           "identity", "queue ! videorate drop-only=true", "videoconvert ! videoscale",
           "tee name=t ! cudahsvhist ! fakesink async=false t.",
           forced + " ! tee name=t ! fakesink async=false t.",
           "tee name=t ! " + forced +
               " ! fakesink async=false t. ! fakesink async=false t. ! videoconvert"}) {
    for (const char* format : {"NV12", "P010_10LE"}) {
      g_test_message("%s", intermediate.c_str());
      assert_single_match({record_memory_types(with_backend(
                              backend, make_mock_decoder(format) + " ! " + intermediate +
                                           " ! cudahsvhist name=ours ! fakesink async=false"))},
                          "CCCC");
    }
  }
}

void test_size_change_is_scaled(Backend backend) {
  assert_single_match(
      {record_memory_types(with_backend(
          backend,
          format_text(
              "{0} ! parts. {1} ! parts. {0} ! parts. concat name=parts ! mockdec ! "
              "videoscale ! cudahsvhist name=ours ! video/x-raw,width=320,height=240 ! fakesink",
              make_test_source("format=NV12,width=320,height=240", 2),
              make_test_source("format=NV12,width=640,height=480", 2))))},
      "CCss??");
}

void test_negotiation_failure_posts_an_error(Backend backend) {
  const auto assert_error = [&](const std::string& description, const char* pattern) {
    assert_single_match(collect_texts(Pipeline(with_backend(backend, description + " ! fakesink")),
                                      GST_MESSAGE_ERROR),
                        pattern);
  };
  assert_error(make_test_source("format=GBR") + " ! mockdec ! video/x-raw ! cudahsvhist",
               "GBR is not supported; put videoconvert*");
  assert_error(make_test_source("format=GBR") + " ! mockdec ! video/x-raw ! queue ! cudawarp",
               "GBR is not supported*");
  assert_error(make_mock_decoder("Y444") + " ! cudahsvhist ! video/x-raw,format=NV12",
               "caps negotiation failed: downstream rejects*Y444*");
}

// The reader's stream is delayed, so it releases each frame before it has read it.
void test_reader_after_a_tee_gets_exact_frames() {
  if (!has_element("cudascale")) return;
  const std::string source = make_test_source("format=RGBA,width=640,height=360", 12);
  const std::string scale =
      " ! cudascale name=reader ! video/x-raw(memory:CUDAMemory),width=320,height=180";
  const std::vector<HostFrame> expected =
      collect_frames(source + with_backend(Backend::kCuda, " ! cudawarp") + scale +
                     " ! cudadownload ! video/x-raw");
  for (const char* intermediate :
       {"tee ! queue", "cudahsvhist ! tee", "tee ! queue ! cudatilestats ! tee"}) {
    Pipeline pipeline(with_backend(
        Backend::kCuda,
        format_text("{} ! cudawarp ! {}{} ! fakesink name=sink", source, intermediate, scale)));
    std::vector<Ptr<GstBuffer>> scaled;
    pipeline.watch_buffers("sink", "sink", [&](GstBuffer* buffer) {
      GstCudaMemory* memory = GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(buffer, 0));
      gst_cuda_context_push(memory->context);
      cudaLaunchHostFunc(
          gst_cuda_stream_get_handle(gst_cuda_memory_get_stream(memory)),
          [](void*) { g_usleep(20'000); }, nullptr);
      gst_cuda_context_pop(nullptr);
      scaled.emplace_back(gst_buffer_ref(buffer));
    });
    pipeline.run();
    g_assert_cmpuint(scaled.size(), ==, expected.size());
    for (size_t i = 0; i < scaled.size(); ++i) {
      g_assert_cmpint(
          max_difference(copy_to_host_frame(scaled[i].get(), make_caps(expected[i].view()).get()),
                         expected[i]),
          ==, 0);
    }
  }
}

const Suite suite([] {
  constexpr std::array kPositions{"before", "after", "beside", "before-in-a-branch"};
  for (int i = 0; i < 4; ++i) {
    add_backend_tests(
        format_text("/decoders/mock/stock-filters-{}", kPositions[i]),
        [i](Backend backend) { check_stock_filters(backend, make_mock_decoder(), i); });
    add_gpu_test(format_text("/decoders/nvdec/stock-filters-{}", kPositions[i]),
                 [i] { check_stock_filters(Backend::kCuda, make_nvdec_source(), i); });
  }
  add_backend_tests("/decoders/downstream-caps-reach-the-converters",
                    test_downstream_caps_reach_the_converters);
  add_backend_tests("/decoders/cuda-memory-is-negotiated-where-supported",
                    test_cuda_memory_is_negotiated_where_supported);
  add_backend_tests("/decoders/size-change-is-scaled", test_size_change_is_scaled);
  add_backend_tests("/decoders/negotiation-failure-posts-an-error",
                    test_negotiation_failure_posts_an_error);
  add_gpu_test("/decoders/reader-after-a-tee-gets-exact-frames",
               test_reader_after_a_tee_gets_exact_frames);
});

}  // namespace
}  // namespace cudavision::test::decoders_suite
