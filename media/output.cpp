#include "media/output.hpp"

#include <unistd.h>

#include <stdexcept>
#include <utility>

#include "common/text.hpp"
#include "media/chain.hpp"
#include "media/images/image_sink.hpp"
#include "media/tone_mapping.hpp"
#include "media/video_encoding.hpp"

namespace cudavision::media {

Output::Output(Pipeline& pipeline, Options options)
    : pipeline_(pipeline),
      options_(std::move(options)),
      type_(find_file_type(options_.path)),
      file_(options_.path, options_.overwrite, options_.input_paths),
      entry_(add_element(pipeline.get(),
                         is_image() ? "capsfilter caps=video/x-raw"
                                    : "queue max-size-buffers=4 max-size-time=0 max-size-bytes=0")),
      sink_(add_element(pipeline.get(),
                        is_image() ? "fakesink sync=false async=false enable-last-sample=false"
                                   : "fdsink sync=false async=false")) {
  if (!options_.encoder.empty() && is_image()) file_.throw_error("--encoder is only for video");
  if (!options_.encoder.empty()) make_chain({&options_.encoder, 1});
  // It has no file yet, but the pipeline must already wait for its EOS.
  gst_element_set_locked_state(sink_, TRUE);
  add_probe(video_sink(), GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [this](GstPadProbeInfo* info) { return handle_data(info); });
  pipeline.add_error_handler([this](GstMessage* message) {
    if (message->src == GST_OBJECT(sink_) && message->type == GST_MESSAGE_ERROR)
      file_.throw_error(pipeline_.describe_error(message));
    return false;
  });
}

Output::~Output() {
  pipeline_.stop();
  // A pipeline that fails to start changes even a locked element's state.
  gst_element_set_state(sink_, GST_STATE_NULL);
}

GstPadProbeReturn Output::handle_data(GstPadProbeInfo* info) {
  if (const GstCaps* caps = get_event_caps(info);
      caps != nullptr && !std::exchange(has_caps_, true))
    pipeline_.call_or_fail([&] { add_elements(caps); });
  // The elements are incomplete after an error. A pad without a segment warns before this probe.
  if (has_caps_ && !file_.is_open())
    return get_event(info, GST_EVENT_SEGMENT) != nullptr ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
  if (get_buffer(info) != nullptr) return handle_frame();
  // The orientation has been applied or overridden.
  if (GstEvent* event = get_event(info, GST_EVENT_TAG)) {
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event, &tags);
    GstTagList* kept = gst_tag_list_copy(tags);
    gst_tag_list_remove_tag(kept, GST_TAG_IMAGE_ORIENTATION);
    replace_data(info, gst_event_new_tag(kept));
    return GST_PAD_PROBE_OK;
  }
  if (get_event(info, GST_EVENT_EOS) != nullptr && !has_frames_) {
    pipeline_.invoke([this] { file_.throw_error("there are no frames"); });
  } else if (get_event(info, GST_EVENT_TOC) != nullptr && input_ != nullptr &&
             input_->timeline().is_trimmed()) {
    if (!is_image()) report_loss("chapters");
    return GST_PAD_PROBE_DROP;
  }
  return GST_PAD_PROBE_OK;
}

bool Output::saves_pages() const {
  return type_.stores_pages && input_ != nullptr &&
         input_->location().kind() == Location::Kind::kImage;
}

GstPadProbeReturn Output::handle_frame() {
  if (is_full()) return GST_PAD_PROBE_DROP;
  has_frames_ = true;
  if (is_full() && input_ != nullptr) {
    if (input_->has_pages()) report_loss("the pages after the first, which only TIFF stores");
    pipeline_.invoke([this] { input_->end_streams(); });
  }
  return GST_PAD_PROBE_OK;
}

void Output::add_image_elements(const GstVideoInfo& first) {
  const bool is_tone_mapped = is_hdr(first.colorimetry.transfer);
  if (is_tone_mapped) report_loss(kHdrLoss);
  GstPad* pad = get_pad(sink_, "sink");
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [this, pad, is_tone_mapped](GstPadProbeInfo* info) {
    try {
      write_image(get_buffer(info), get_video_info(adopt(gst_pad_get_current_caps(pad)).get()),
                  type_, file_.descriptor(), is_tone_mapped,
                  [this](const std::string& subject) { report_loss(subject); });
    } catch (const std::exception& error) {
      pipeline_.invoke([this, cause = std::string(error.what())] { file_.throw_error(cause); });
    }
    return GST_PAD_PROBE_OK;
  });
  GstElement* tone_mapper = add_tone_mapper(pipeline_.get(), true);
  link_pads(get_pad(tone_mapper, "src"), pad);
  gst_element_sync_state_with_parent(tone_mapper);
  link_pads(get_pad(entry_, "src"), get_pad(tone_mapper, "sink"));
}

void Output::add_elements(const GstCaps* caps) {
  const bool is_live = input_ != nullptr && input_->is_live() && !is_image();
  const auto on_loss = [this](const std::string& subject) { report_loss(subject); };
  try {
    if (!has_media_type(caps, "video/x-raw"))
      throw std::runtime_error("the chain must end in raw video; --encoder selects an encoder");
    if (is_image()) {
      add_image_elements(get_video_info(caps));
    } else {
      GstPad* video =
          add_video_encoding(pipeline_.get(), get_pad(entry_, "src"), get_video_info(caps),
                             {type_.video_codec, options_.encoder, is_live}, on_loss);
      muxer_.emplace(pipeline_.get(), type_, video, input_, get_pad(sink_, "sink"), on_loss);
    }
  } catch (const std::runtime_error& error) {
    file_.throw_error(error.what());
  }
  open_file(is_live);
  if (input_ != nullptr) input_->release_tracks();
}

void Output::open_file(bool is_live) {
  const int descriptor = is_live ? file_.open_in_place() : file_.open_temporary();
  is_recording_ = is_live;
  if (is_live) {
    // Bounds what a power failure loses. The muxer's queues absorb the delay.
    add_probe(get_pad(sink_, "sink"), GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST,
              [descriptor, last_sync = gst_util_get_timestamp()](GstPadProbeInfo*) mutable {
                if (gst_util_get_timestamp() - last_sync > GST_SECOND) {
                  fdatasync(descriptor);
                  last_sync = gst_util_get_timestamp();
                }
                return GST_PAD_PROBE_OK;
              });
  }
  if (!is_image()) g_object_set(sink_, "fd", descriptor, nullptr);
  gst_element_set_locked_state(sink_, FALSE);
  gst_element_sync_state_with_parent(sink_);
}

void Output::report_loss(const std::string& subject) {
  pipeline_.invoke([this, subject] {
    if (reported_losses_.insert(subject).second && options_.on_notice)
      options_.on_notice(format_text("{} is saved without {}", file_.path().string(), subject));
  });
}

void Output::finish(bool is_complete) {
  pipeline_.stop();
  if (!has_frames_) file_.throw_error("there are no frames");
  const std::filesystem::path path = file_.commit(is_complete);
  if (path != file_.path() && options_.on_notice)
    options_.on_notice(
        format_text("{} is unchanged; the output is in {}", file_.path().string(), path.string()));
}

}  // namespace cudavision::media
