#include "media/backdrop.hpp"

#include "common/text.hpp"
#include "media/elements.hpp"

namespace cudavision::media {
namespace {

constexpr const char* kScaler = "videoconvertscale add-borders=false ! capsfilter name=size";

void set_filter_caps(GstElement* filter, const std::string& caps) {
  gst_util_set_object_arg(G_OBJECT(filter), "caps", caps.c_str());
}

}  // namespace

Backdrop::Backdrop(Pipeline& pipeline, Location location, GstPad* sink)
    : pipeline_(pipeline),
      location_(std::move(location)),
      background_scaler_(add_element(pipeline.get(), kScaler)),
      foreground_scaler_(add_element(pipeline.get(), kScaler)),
      result_filter_(add_element(pipeline.get(), "capsfilter")),
      foreground_sink_(get_pad(foreground_scaler_, "sink")) {
  GstElement* compositor = add_element(pipeline.get(), "compositor background=black");
  for (GstElement* scaler : {background_scaler_, foreground_scaler_}) {
    const auto pad = adopt(gst_element_request_pad_simple(compositor, "sink_%u"));
    g_object_set(pad.get(), "repeat-after-eos", scaler == background_scaler_ ? TRUE : FALSE,
                 nullptr);
    link_pads(get_pad(scaler, "src"), pad.get());
  }
  link_pads(get_pad(compositor, "src"), get_pad(result_filter_, "sink"));
  link_pads(get_pad(result_filter_, "src"), sink);
  constexpr int kTypes = GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM;
  add_probe(foreground_sink_, kTypes,
            [this](GstPadProbeInfo* info) { return handle_foreground(info); });
  add_probe(get_pad(result_filter_, "src"), kTypes,
            [this](GstPadProbeInfo* info) { return handle_result(info); });
}

void Backdrop::cancel() {
  if (input_) input_->cancel();
}

GstPadProbeReturn Backdrop::handle_foreground(GstPadProbeInfo* info) {
  if (const GstBuffer* buffer = get_buffer(info)) {
    const GstClockTime time = get_running_time(foreground_sink_, buffer->pts);
    start_time_ = std::min<GstClockTime>(start_time_, time);
    end_time_ = time + (GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration
                                                             : GST_SECOND / kDefaultFrameRate);
  } else if (get_event(info, GST_EVENT_EOS) != nullptr) {
    has_foreground_ended_ = true;
    if (end_time_ == 0) pipeline_.fail("there are no frames");
  } else if (const GstCaps* caps = get_event_caps(info);
             caps != nullptr && !has_caps_.exchange(true)) {
    const GstVideoInfo format = get_video_info(caps);
    const std::string size =
        format_text("{},width={},height={},pixel-aspect-ratio={}/{}", kForegroundCaps, format.width,
                    format.height, format.par_n, format.par_d);
    for (GstElement* scaler : {background_scaler_, foreground_scaler_})
      set_filter_caps(adopt(gst_bin_get_by_name(GST_BIN(scaler), "size")).get(), size);
    has_frame_rate_ = format.fps_n > 0;
    set_filter_caps(result_filter_, format_text("{},framerate={}/{}", size,
                                                has_frame_rate_ ? format.fps_n : kDefaultFrameRate,
                                                has_frame_rate_ ? format.fps_d : 1));
    pipeline_.invoke([this] {
      input_.emplace(pipeline_, location_,
                     Input::Options{.preparation = {.converts_to_srgb = true, .tone_maps = true}},
                     get_pad(background_scaler_, "sink"));
    });
  }
  return GST_PAD_PROBE_OK;
}

GstPadProbeReturn Backdrop::handle_result(GstPadProbeInfo* info) {
  const GstBuffer* buffer = get_buffer(info);
  if (buffer == nullptr) {
    // A still image stays one.
    if (get_event_caps(info) != nullptr && !has_frame_rate_) replace_frame_rate(info, 0, 1);
    return GST_PAD_PROBE_OK;
  }
  const GstClockTime middle = buffer->pts + buffer->duration / 2;
  if (middle < start_time_) return GST_PAD_PROBE_DROP;
  if (!has_foreground_ended_ || middle <= end_time_ || buffer->pts <= start_time_)
    return GST_PAD_PROBE_OK;
  pipeline_.invoke([this] { input_->end_streams(); });
  return GST_PAD_PROBE_DROP;
}

}  // namespace cudavision::media
