#include "media/frame_io.hpp"

namespace cudavision::media {

void prepare_app_sink(Pipeline& pipeline, GstElement* sink) {
  g_object_set(sink, "sync", FALSE, "async", FALSE, "max-buffers", 4, "wait-on-eos", FALSE,
               "emit-signals", TRUE, nullptr);
  connect_signal(sink, "new-sample", [&pipeline] {
    pipeline.wake();
    return GST_FLOW_OK;
  });
}

Sample pull_sample(const Pipeline& pipeline, GstElement* sink) {
  Sample sample;
  pipeline.wait_until([&] {
    sample.reset(gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 0));
    return sample || pipeline.has_ended();
  });
  return sample;
}

FrameReader::FrameReader(const std::string& location, std::span<const std::string> chain)
    : sink_(add_element(pipeline_.get(), "appsink")) {
  const Chain elements = make_chain(chain);
  gst_bin_add(GST_BIN(pipeline_.get()), elements.bin.get());
  prepare_app_sink(pipeline_, sink_);
  link_pads(elements.source, get_pad(sink_, "sink"));
  input_.emplace(pipeline_, Location(location),
                 Input::Options{.preparation = {.converts_to_srgb = true, .tone_maps = true}},
                 elements.sink);
  pipeline_.start();
}

FrameWriter::FrameWriter(Output::Options options)
    : source_(GST_APP_SRC(add_element(pipeline_.get(), "appsrc format=time max-bytes=0"))),
      output_(pipeline_, std::move(options)) {
  GstPad* pad = get_pad(GST_ELEMENT(source_), "src");
  link_pads(pad, output_.video_sink());
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [this](GstPadProbeInfo*) {
    pipeline_.wake();
    return GST_PAD_PROBE_OK;
  });
  pipeline_.start();
}

void FrameWriter::write_frame(const Sample& frame) {
  // appsrc's own blocking would never return after an error.
  pipeline_.wait_until([&] { return gst_app_src_get_current_level_buffers(source_) == 0; });
  gst_app_src_push_sample(source_, frame.get());
}

void FrameWriter::finish() {
  gst_app_src_end_of_stream(source_);
  pipeline_.wait_until([&] { return pipeline_.has_ended(); });
  output_.finish(true);
}

}  // namespace cudavision::media
