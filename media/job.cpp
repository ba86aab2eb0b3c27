#include "media/job.hpp"

#include <algorithm>
#include <stdexcept>

#include "common/text.hpp"

namespace cudavision::media {
namespace {

constexpr size_t kMinJobsForAllEngines = 7;  // on an H100, which has the most

// A live input's time line is not the clock's, and the source already sets the pace.
void disable_clock_sync(const Chain& chain) {
  for (GstElement* element : chain.elements) {
    if (GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK) && has_property(element, "sync"))
      g_object_set(element, "sync", FALSE, nullptr);
  }
}

// A calibration is of the stored frame, so that cudawarp must do the rotation.
bool corrects_lens(const Chain& chain) {
  return std::ranges::any_of(chain.elements, [](GstElement* element) {
    gchar* matrix = nullptr;
    if (get_factory_name(element) == "cudawarp")
      g_object_get(element, "camera-matrix", &matrix, nullptr);
    return !take_string(matrix).empty();
  });
}

// Packed fields print the same, and are several times as fast. A meta would show the difference.
void pack_results(const Chain& chain) {
  for (GstElement* element : chain.elements) {
    if (!has_property(element, "events-only") || !has_property(element, "packed")) continue;
    gboolean is_packed = FALSE;
    gboolean has_meta = FALSE;
    g_object_get(element, "packed", &is_packed, "attach-meta", &has_meta, nullptr);
    if (is_packed && !has_meta)
      throw std::runtime_error(format_text(
          "{}: packed=true applies only to attach-meta here, because results are printed as text",
          get_factory_name(element)));
    if (!has_meta) g_object_set(element, "packed", TRUE, nullptr);
  }
}

}  // namespace

Job::Job(const Options& options, Handlers handlers) : handlers_(std::move(handlers)) {
  Location location(options.input);
  std::optional<Location> backdrop;
  if (!options.backdrop.empty()) backdrop.emplace(options.backdrop);
  chain_ = make_chain(options.chain);
  pack_results(chain_);
  if (location.is_file()) device_selector_.emplace(chain_);
  gst_bin_add(GST_BIN(pipeline_.get()), chain_.bin.get());
  if (!chain_.elements.empty() && get_factory_name(chain_.elements.front()) == "capsfilter") {
    GstCaps* caps = nullptr;
    g_object_get(chain_.elements.front(), "caps", &caps, nullptr);
    camera_caps_.reset(caps);
  }

  GstPad* chain_sink = chain_.sink;
  if (!options.output.empty()) {
    if (chain_.source == nullptr)
      throw std::runtime_error(
          "every branch of the chain ends in a sink, so there are no frames to save");
    std::vector input_paths = location.paths();
    if (backdrop)
      input_paths.insert(input_paths.end(), backdrop->paths().begin(), backdrop->paths().end());
    output_.emplace(pipeline_, Output::Options{options.output, options.overwrite, options.encoder,
                                               input_paths, handlers_.on_notice});
    if (backdrop) {
      backdrop_.emplace(pipeline_, *backdrop, output_->video_sink());
      // Without alpha on the way in, what an element leaves empty would be black.
      GstElement* filter = add_element(
          pipeline_.get(), format_text("capsfilter caps={}", Backdrop::kForegroundCaps));
      link_pads(get_pad(filter, "src"), chain_.sink);
      chain_sink = get_pad(filter, "sink");
    }
    link_pads(chain_.source, backdrop_ ? backdrop_->foreground_sink() : output_->video_sink());
  } else if (chain_.source != nullptr) {
    link_pads(chain_.source, add_discarding_sink());
  }

  pipeline_.on_element_message = [this](GstMessage* message) { handle_result(message); };
  pipeline_.on_warning = handlers_.on_notice;
  const bool saves_video = output_ && !output_->is_image();
  const auto on_status = [this](LiveStatus status, const std::string& notice) {
    disable_clock_sync(chain_);
    if (!notice.empty()) handlers_.on_notice(notice);
    handlers_.on_status(status);
  };
  input_.emplace(
      pipeline_, std::move(location),
      Input::Options{
          .start = options.start,
          .duration = options.duration,
          .keeps_audio = saves_video && options.keeps_audio,
          .keeps_subtitles = saves_video,
          .preparation = {.keeps_both_fields = saves_video,
                          .allows_cuda_caps = chain_.takes_cuda_memory && !backdrop_,
                          .rotates = !corrects_lens(chain_),
                          .converts_to_srgb = saves_video || backdrop_,
                          .tone_maps = backdrop_.has_value()},
          .camera_caps = camera_caps_.get(),
          .select_device =
              [this, job_count = options.job_count](const Workload& workload) {
                return !device_selector_ || device_selector_->select_device(workload, job_count);
              },
          // An encoder is slower than one decoder, and enough jobs keep the engines busy by
          // themselves.
          .uses_all_decoders = !output_ && options.concurrent_job_count < kMinJobsForAllEngines,
          .on_status = on_status},
      chain_sink);
  if (output_) output_->attach_input(*input_);
}

// The streaming threads use the members until the pipeline has stopped.
Job::~Job() { stop_pipeline(); }

void Job::stop_pipeline() {
  if (backdrop_) backdrop_->cancel();
  input_->cancel();
  pipeline_.stop();
}

// Naming CUDA memory and GstVideoMeta lets frames arrive without a copy.
GstPad* Job::add_discarding_sink() {
  GstElement* sink = add_element(
      pipeline_.get(),
      R"(capsfilter caps="video/x-raw(memory:CUDAMemory);video/x-raw" ! fakesink sync=false async=false enable-last-sample=false)");
  add_probe(get_pad(sink, "sink"), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH,
            [](GstPadProbeInfo* info) {
              if (GST_PAD_PROBE_INFO_QUERY(info)->type != GST_QUERY_ALLOCATION)
                return GST_PAD_PROBE_OK;
              gst_query_add_allocation_meta(GST_PAD_PROBE_INFO_QUERY(info), GST_VIDEO_META_API_TYPE,
                                            nullptr);
              return GST_PAD_PROBE_HANDLED;
            });
  return get_pad(sink, "sink");
}

void Job::handle_result(GstMessage* message) {
  GstClockTime time = 0;
  if (!gst_structure_get_clock_time(gst_message_get_structure(message), "stream-time", &time))
    return;
  if (output_ && output_->is_full()) return;
  // videorate repeats the last frame after the end.
  if (input_->has_video_ended() && time >= input_->timeline().get_last_frame_end()) return;
  handlers_.on_result(message, input_->timeline().find_frame(time));
}

void Job::interrupt() {
  is_interrupted_ = true;
  input_->end_streams();
}

bool Job::run() {
  const auto is_cancelled = [this] {
    return is_interrupted_ && input_->timeline().get_frame_count() == 0;
  };
  pipeline_.start();
  try {
    pipeline_.wait_until([&] { return pipeline_.has_ended() || is_cancelled(); });
  } catch (const std::runtime_error&) {
    if (output_ && output_->is_recording()) finish_recording();
    throw;
  }
  if (is_cancelled()) return true;
  const std::string damage = is_interrupted_ ? "" : input_->describe_damage();
  if (!damage.empty())
    handlers_.on_notice(format_text("{} is damaged: {}", input_->location().name(), damage));
  stop_pipeline();
  if (output_) output_->finish(!is_interrupted_);
  return damage.empty();
}

// The file is playable already. This adds its last frames and its index, if the error allows.
void Job::finish_recording() {
  bool has_timed_out = false;
  EventSource timer;
  timer.call_after(std::chrono::seconds(2), [&] { has_timed_out = true; });
  input_->end_streams();
  pipeline_.dispatch_until([&] { return pipeline_.has_ended() || has_timed_out; });
}

}  // namespace cudavision::media
