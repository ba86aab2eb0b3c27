#include <gst/video/video.h>

#include <atomic>
#include <mutex>

#include "common/text.hpp"
#include "plugins/memory/video_frame.hpp"
#include "tests/support/workspace.hpp"

// cudaparalleldec against one decoder: libav's on the CPU, and NVDEC on the GPU.
namespace cudavision::test::paralleldec_suite {
namespace {

struct Stream {
  std::string codec;  // "h264" or "h265"
  std::string source;

  std::string get_decoder(Backend backend) const {
    return backend == Backend::kCuda ? "nv" + codec + "dec" : "avdec_" + codec;
  }
};

// Encodes a moving pattern with ffmpeg, by default 200 frames.
Stream encode(const Workspace& workspace, const std::string& name, const std::string& options) {
  const std::string codec = options.contains("265") ? "h265" : "h264";
  workspace.run(format_text(
      "ffmpeg -v error -y -f lavfi -i testsrc2=192x144:25:8 -pix_fmt yuv420p -c:v libx264 -preset "
      "veryfast {} {} 2> /dev/null",
      options, name));
  const char* demuxer = name.ends_with(".ts")    ? "tsdemux"
                        : name.ends_with(".mp4") ? "qtdemux"
                                                 : "identity";
  return {codec, format_text("filesrc location={} ! {} ! {}parse", (workspace / name).string(),
                             demuxer, codec)};
}

// Records each frame's caps, times, flags and checksum.
class Playback {
 public:
  Playback(const Stream& stream, const std::string& decoder,
           const std::string& consumer = "identity")
      : pipeline_(format_text("{} ! {} name=decoder ! {} ! fakesink name=sink", stream.source,
                              decoder, consumer)) {
    pipeline_.watch_buffers("sink", "sink", [this](GstBuffer* buffer) { record_frame(buffer); });
  }

  Pipeline& pipeline() { return pipeline_; }
  int get_decoder_count() const { return GST_BIN_NUMCHILDREN(pipeline_.element("decoder").get()); }

  std::vector<std::string> run() {
    pipeline_.run();
    return std::exchange(frames_, {});
  }

  std::vector<std::string> seek(GstClockTime start, GstClockTime stop) {
    g_assert_true(gst_element_seek(
        pipeline_.get(), 1, GST_FORMAT_TIME,
        static_cast<GstSeekFlags>(GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE), GST_SEEK_TYPE_SET,
        static_cast<gint64>(start), GST_SEEK_TYPE_SET, static_cast<gint64>(stop)));
    return run();
  }

 private:
  void record_frame(GstBuffer* buffer) {
    const HostFrame frame = copy_to_host_frame(
        buffer, adopt(gst_pad_get_current_caps(pipeline_.pad("sink", "sink").get())).get());
    size_t checksum = 0;
    for (int i = 0; i < get_plane_count(frame.view().format.layout); ++i)
      checksum +=
          std::hash<std::string_view>()({frame.plane(i).ptr<char>(), frame.plane(i).total()});
    frames_.push_back(format_text("{} {}x{} {} {} {} {}", frame.view().format.name,
                                  frame.view().size.width, frame.view().size.height, buffer->pts,
                                  buffer->duration, GST_BUFFER_IS_DISCONT(buffer), checksum));
  }

  std::vector<std::string> frames_;
  Pipeline pipeline_;
};

std::string make_parallel_decoder(const Stream& stream, Backend backend) {
  return format_text("cudaparalleldec decoder={} decoder-count={}", stream.get_decoder(backend),
                     random_int(2, 5));
}

// Returns the number of decoders that were used.
int compare_with_one_decoder(const Stream& stream, Backend backend, size_t min_frame_count) {
  g_test_message("%s", stream.source.c_str());
  const std::vector expected = Playback(stream, stream.get_decoder(backend)).run();
  g_assert_cmpuint(expected.size(), >=, min_frame_count);
  Playback parallel(stream, make_parallel_decoder(stream, backend));
  const std::vector actual = parallel.run();
  for (size_t i = 0; i < std::min(actual.size(), expected.size()); ++i)
    assert_equal(actual[i], expected[i]);
  assert_equal(actual.size(), expected.size());
  return parallel.get_decoder_count();
}

void test_gop_structures_equal_one_decoder(Backend backend) {
  const Workspace workspace;
  for (const auto& [name, options] : std::vector<std::pair<std::string, std::string>>{
           {"closed.mp4", "-g 25 -bf 3"},
           {"intra.mp4", "-g 1"},
           {"uneven.ts", "-g 999 -force_key_frames 0.2,1.3,1.4,2.5,6.9,7.96"},
           {"open.mp4", "-x264-params open-gop=1:keyint=30:bframes=3:b-adapt=0"},
           {"open.ts", "-x264-params open-gop=1:keyint=27:bframes=5:b-adapt=0:ref=4"},
           {"open-h265.mp4", "-c:v libx265 -x265-params keyint=30:bframes=3:b-adapt=0"},
           {"10-bit.ts",
            "-c:v libx265 -pix_fmt yuv420p10le -x265-params "
            "keyint=26:min-keyint=26:open-gop=0:radl=2:scenecut=0"},
       }) {
    compare_with_one_decoder(encode(workspace, name, options), backend, 200);
  }
}

void test_unsplittable_streams_use_one_decoder(Backend backend) {
  const Workspace workspace;
  for (const auto& [name, options] : {std::pair{"long.mp4", "-g 999"},
                                      {"refresh.mp4", "-x264-params intra-refresh=1:keyint=25"},
                                      {"untimed.h264", "-g 25"}})
    assert_equal(compare_with_one_decoder(encode(workspace, name, options), backend, 200), 1);

  Playback live(
      {"h264",
       "videotestsrc is-live=true num-buffers=60 ! video/x-raw,format=I420,framerate=200/1 ! "
       "x264enc tune=zerolatency key-int-max=5 ! h264parse"},
      "cudaparalleldec decoder-count=4");
  assert_equal(live.run().size(), size_t{60});
  assert_equal(live.get_decoder_count(), 1);
}

void test_edit_lists_and_size_changes(Backend backend) {
  const Workspace workspace;
  Stream stream = encode(workspace, "in.mp4", "-g 30 -bf 2");
  workspace.run("ffmpeg -v error -ss 1.7 -i in.mp4 -t 5 -c copy cut.mp4; mv cut.mp4 in.mp4");
  compare_with_one_decoder(stream, backend, 120);

  stream = encode(workspace, "a.ts", "-g 25 -t 3");
  encode(workspace, "b.ts", "-g 25 -t 3 -s 256x160 -output_ts_offset 3.08");
  encode(workspace, "c.ts", "-g 25 -t 3 -output_ts_offset 6.08");
  workspace.run("ffmpeg -v error -i 'concat:a.ts|b.ts|c.ts' -c copy all.ts; mv all.ts a.ts");
  compare_with_one_decoder(stream, backend, 225);
}

// Only the first GOP has the parameter sets.
void test_parameter_sets_reach_every_decoder(Backend backend) {
  const Workspace workspace;
  Stream stream = encode(workspace, "in.ts", "-g 25");
  workspace.run(
      R"(python3 -c 'import re; d = open("in.ts", "rb").read(); open("in.ts", "wb").write(d[:999] + re.sub(b"\0\0\1[\x67\x68]", b"\0\0\1\x0c", d[999:]))')");
  compare_with_one_decoder(stream, backend, 200);
}

void test_damaged_gops_equal_one_decoder(Backend backend) {
  const Workspace workspace;
  // A lost keyframe, and then corrupted slices in one GOP.
  for (const char* noise : {R"(drop=eq(n\,75))", R"(amount=between(n\,130\,134)*300)"}) {
    const Stream stream =
        encode(workspace, "in.ts", format_text("-g 25 -bf 0 -bsf:v 'noise={}'", noise));
    compare_with_one_decoder(stream, backend, 170);
  }
}

void test_seeks_equal_one_decoder(Backend backend) {
  const Workspace workspace;
  const Stream stream = encode(workspace, "in.mp4", "-g 25 -bf 3");
  Playback single(stream, stream.get_decoder(backend));
  Playback parallel(stream, make_parallel_decoder(stream, backend));
  assert_equal(parallel.run(), single.run());
  for (int i = 0; i < 4; ++i) {
    const GstClockTime start = random_int(0, 5000) * GST_MSECOND;
    const GstClockTime stop = start + random_int(100, 4000) * GST_MSECOND;
    assert_equal(parallel.seek(start, stop), single.seek(start, stop));
  }
}

void test_flushes_and_stops_interrupt_decoding(Backend backend) {
  const Workspace workspace;
  const Stream stream = encode(workspace, "in.mp4", "-g 25");
  Pipeline pipeline(format_text(
      "filesrc location={} ! qtdemux name=demuxer h264parse name=parser ! {} ! fakesink",
      (workspace / "in.mp4").string(), make_parallel_decoder(stream, backend)));
  g_signal_connect(
      pipeline.element("demuxer").get(), "pad-added",
      G_CALLBACK(+[](GstElement*, GstPad* pad, GstPad* sink) { gst_pad_link(pad, sink); }),
      pipeline.pad("parser", "sink").get());
  for (int i = 0; i < (backend == Backend::kCuda ? 2 : 20); ++i) {
    pipeline.play();
    assert_equal(gst_element_get_state(pipeline.get(), nullptr, nullptr, GST_CLOCK_TIME_NONE),
                 GST_STATE_CHANGE_SUCCESS);
    g_usleep(random_int(0, 9000));
    g_assert_true(gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                          random_int(0, 7) * GST_SECOND));
    g_usleep(random_int(0, 9000));
    pipeline.stop();
  }
  pipeline.run();
}

// Slow decoders make the element add more of them, and then a stalled consumer fills the queues.
void test_decoders_are_added_within_max_memory(Backend backend) {
  const Workspace workspace;
  const Stream stream = encode(workspace, "in.mp4", "-g 25 -bf 0");
  constexpr int kLimit = 2'000'000;
  std::atomic<int64_t> held_bytes = 0;
  std::atomic<int64_t> max_held_bytes = 0;
  Playback playback(stream, format_text("cudaparalleldec decoder={} decoder-count=3 max-memory={}",
                                        stream.get_decoder(backend), kLimit));
  std::mutex mutex;
  std::function<void(GstElement*)> watch_decoder = [&](GstElement* decoder) {
    const std::scoped_lock lock(mutex);
    playback.pipeline().watch_buffers(GST_OBJECT_NAME(decoder), "src", [&](GstBuffer* frame) {
      g_usleep(2000);
      held_bytes += static_cast<int64_t>(gst_buffer_get_size(frame));
    });
  };
  g_signal_connect(playback.pipeline().element("decoder").get(), "element-added",
                   G_CALLBACK(+[](GstBin*, GstElement* decoder, gpointer watch) {
                     (*static_cast<decltype(watch_decoder)*>(watch))(decoder);
                   }),
                   &watch_decoder);
  playback.pipeline().watch_buffers("decoder", "src", [&](GstBuffer* frame) {
    if (frame->pts / GST_MSECOND == 3000) g_usleep(300'000);
    max_held_bytes = std::max<int64_t>(
        max_held_bytes, held_bytes -= static_cast<int64_t>(gst_buffer_get_size(frame)));
  });
  assert_equal(playback.run().size(), size_t{200});
  assert_equal(playback.get_decoder_count(), 3);
  g_assert_cmpint(max_held_bytes, >, kLimit / 2);
  g_assert_cmpint(max_held_bytes, <=, kLimit);
}

void test_errors_are_posted() {
  const Workspace workspace;
  const Stream stream = encode(workspace, "in.mp4", "-g 25 -t 2");
  for (const auto& [decoder, pattern] :
       {std::pair{"cudaparalleldec decoder=nothing", "*no H.264 or H.265 decoder named nothing*"},
        {"cudaparalleldec decoder-count=2 ! video/x-raw,format=RGB", "*"}}) {
    const Pipeline pipeline(format_text("{} ! {} ! fakesink", stream.source, decoder));
    pipeline.play();
    const Ptr<GstMessage> message = pipeline.wait_for_message(GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
    assert_equal(message->type, GST_MESSAGE_ERROR);
    assert_single_match({get_message_text(message.get())}, pattern);
  }
}

void test_frames_stay_in_cuda_memory() {
  const Workspace workspace;
  const Stream stream = encode(workspace, "in.mp4", "-g 25");
  const std::string consumer = "videoconvert ! cudahsvhist name=first ! video/x-raw";
  Playback playback(stream, "cudaparalleldec", consumer);
  int cuda_frame_count = 0;
  const Ptr<GstPad> pad = playback.pipeline().pad("first", "sink");
  playback.pipeline().watch_buffers("first", "sink", [&](GstBuffer*) {
    cuda_frame_count +=
        has_caps_feature(adopt(gst_pad_get_current_caps(pad.get())).get(), kCudaMemory) ? 1 : 0;
  });
  assert_equal(playback.run().back(), Playback(stream, "nvh264dec", consumer).run().back());
  g_assert_cmpint(cuda_frame_count, >, 195);
}

const Suite suite([] {
  const auto add_decoder_tests = [](const std::string& name, void (*body)(Backend)) {
    add_backend_tests("/paralleldec/" + name, [body](Backend backend) {
      if (backend == Backend::kCuda || has_element("avdec_h265")) body(backend);
    });
  };
  add_decoder_tests("gop-structures-equal-one-decoder", test_gop_structures_equal_one_decoder);
  add_decoder_tests("unsplittable-streams-use-one-decoder",
                    test_unsplittable_streams_use_one_decoder);
  add_decoder_tests("edit-lists-and-size-changes", test_edit_lists_and_size_changes);
  add_decoder_tests("parameter-sets-reach-every-decoder", test_parameter_sets_reach_every_decoder);
  add_decoder_tests("damaged-gops-equal-one-decoder", test_damaged_gops_equal_one_decoder);
  add_decoder_tests("seeks-equal-one-decoder", test_seeks_equal_one_decoder);
  add_decoder_tests("flushes-and-stops-interrupt-decoding",
                    test_flushes_and_stops_interrupt_decoding);
  add_decoder_tests("decoders-are-added-within-max-memory",
                    test_decoders_are_added_within_max_memory);
  add_test("/paralleldec/errors-are-posted", test_errors_are_posted);
  add_gpu_test("/paralleldec/frames-stay-in-cuda-memory", test_frames_stay_in_cuda_memory);
});

}  // namespace
}  // namespace cudavision::test::paralleldec_suite
