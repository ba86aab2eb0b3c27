#include "plugins/base/filter.hpp"

#include <utility>

#include "common/error.hpp"
#include "common/text.hpp"
#include "plugins/base/negotiation.hpp"
#include "plugins/base/neighbors.hpp"
#include "plugins/log.hpp"
#include "plugins/messages/metadata.hpp"

namespace cudavision {

Filter::Filter(GstBaseTransform* transform, const ElementSpec& spec)
    : transform_(transform),
      spec_(spec),
      settings_(transform, spec),
      context_manager_(GST_ELEMENT_CAST(transform)),
      reporter_(GST_ELEMENT_CAST(transform), spec.name, spec.meta_name),
      is_cancelled_([this] { return is_flushing(); }) {}

bool Filter::may_use_gpu() const {
  const Backend active = active_backend_;
  return (active != Backend::kAuto ? active : settings_.current()->settings().backend) !=
         Backend::kCpu;
}

bool Filter::needs_every_frame() const {
  const std::shared_ptr element = settings_.current();
  return spec_.adds_detections ||
         (element->produces_results() && element->settings().has_readers());
}

void Filter::restrict_sink_caps(GstQuery* query) {
  GstCaps* filter = nullptr;
  GstCaps* answer = nullptr;
  gst_query_parse_caps(query, &filter);
  gst_query_parse_caps_result(query, &answer);
  if (!has_caps_feature(answer, kCudaMemory) || may_offer_cuda(transform_->sinkpad, answer, filter))
    return;
  GST_DEBUG_OBJECT(transform_, "not offering CUDA memory, which upstream may not support");
  has_filtered_cuda_caps_ = true;
  gst_query_set_caps_result(query, remove_cuda_caps(answer).get());
}

void Filter::report_negotiation_error() try {
  if (!has_reported_negotiation_error_)
    validate_upstream_caps(transform_->sinkpad, *settings_.current());
} catch (const Error&) {
  has_reported_negotiation_error_ = true;
  throw;
}

std::string Filter::format_debug_info() const {
  std::string text = format_caps_info(transform_) + "; properties:";
  const std::shared_ptr element = settings_.current();
  for (const Property& property : spec_.properties) {
    g_auto(GValue) value = G_VALUE_INIT;
    property.get(element->settings(), g_value_init(&value, property.spec->value_type));
    if (!g_param_value_defaults(property.spec, &value))
      text += format_text(" {}={}", property.spec->name, take_string(gst_value_serialize(&value)));
  }
  return text;
}

// Reads the flag without the pad's lock, because every core polls it during a slow frame.
bool Filter::is_flushing() const {
  return (std::atomic_ref(GST_OBJECT_FLAGS(transform_->sinkpad)) & GST_PAD_FLAG_FLUSHING) != 0;
}

void Filter::start() try {
  settings_.start();
  element_ = settings_.current()->clone();
  const Settings& settings = element_->settings();
  try {
    if (settings.backend != Backend::kCpu) device_ = context_manager_.open(settings.device_id);
  } catch (const Error& error) {
    if (settings.backend == Backend::kCuda) throw;
    context_manager_.release();
    if (has_gpu_driver()) {
      GST_ELEMENT_WARNING(transform_, RESOURCE, NOT_FOUND, ("running on the CPU: %s", error.what()),
                          ("%s", format_debug_info().c_str()));
    } else {
      GST_ELEMENT_INFO(transform_, RESOURCE, NOT_FOUND, ("running on the CPU: %s", error.what()),
                       ("%s", format_debug_info().c_str()));
    }
  }
  const Backend backend = device_ ? Backend::kCuda : Backend::kCpu;
  GST_INFO_OBJECT(transform_, "running on the %s", device_ ? "GPU" : "CPU");
  if (!device_) device_ = make_host_device(GST_ELEMENT_CAST(transform_));
  set_active_backend(backend);
} catch (...) {
  stop();
  throw;
}

void Filter::stop() {
  settings_.stop();
  reporter_.reset_state();
  negotiated_.reset();
  settings_warning_.clear();
  has_reported_negotiation_error_ = false;
  set_active_backend(Backend::kAuto);
  destroy_algorithms();
  element_.reset();
  device_.reset();
  context_manager_.release();
}

void Filter::set_active_backend(Backend backend) {
  if (active_backend_.exchange(backend) != backend)
    g_object_notify(G_OBJECT(transform_), "active-backend");
}

void Filter::destroy_algorithms() {
  renderer_ = nullptr;
  if (std::exchange(has_algorithms_, false))
    device_->run_in_context([&] { device_->destroy_algorithms(); });
}

void Filter::set_formats(const PadFormat& sink, const PadFormat& source) {
  if (!is_same_layout(sink.info, sink_.info) || !is_same_layout(source.info, source_.info)) {
    reset_state();
    destroy_algorithms();
  }
  device_->set_formats(sink, source);
  sink_ = sink;
  source_ = source;
  negotiated_.reset();
  // A decoder behind a converter is offered CUDA memory only once its format is known.
  if (has_filtered_cuda_caps_.exchange(false) && !sink.is_cuda &&
      has_caps_feature(adopt(gst_pad_query_caps(transform_->sinkpad, nullptr)).get(),
                       kCudaMemory)) {
    gst_base_transform_reconfigure_sink(transform_);
  }
}

// Deferred to the first frame, because rejected caps are sent again, each time with an error.
void Filter::validate_formats() {
  for (const GstVideoInfo& info : {sink_.info, source_.info}) {
    const Size size = get_frame_size(info);
    if (is_too_large(size)) throw Error(Error::Kind::kInput, format_size_limit_error(size));
  }
  const Negotiated negotiated{make_frame_view(sink_.info).format, get_frame_size(sink_.info),
                              get_frame_size(source_.info)};
  settings_.set_negotiated(negotiated);
  negotiated_ = negotiated;
  GST_CAT_DEBUG_OBJECT(spec_.debug_category, transform_, "configured with %s",
                       format_debug_info().c_str());
}

void Filter::post_settings_warning() {
  const std::string warning = element_->find_warning(*negotiated_);
  if (std::exchange(settings_warning_, warning) != warning && !warning.empty())
    GST_ELEMENT_WARNING(transform_, RESOURCE, SETTINGS, ("%s", warning.c_str()),
                        ("%s", format_debug_info().c_str()));
}

void Filter::decide_allocation(GstQuery* query) {
  device_->decide_allocation({query, source_.is_cuda && feeds_mixer(transform_->srcpad),
                              source_.is_cuda ? query_branch_allocations(transform_->srcpad)
                                              : std::vector<Ptr<GstQuery>>()});
  // Frames come from our own pools; the base class must not activate another.
  while (gst_query_get_n_allocation_pools(query) > 0) {
    gst_query_remove_nth_allocation_pool(query, 0);
  }
}

void Filter::propose_allocation(GstQuery* query) {
  // Unlike a buffer, a query also reaches a pad that is being deactivated, while stop() runs.
  if (is_flushing() || !device_) return;
  cudavision::propose_allocation(transform_, spec_.is_analyzer && sink_.is_cuda == source_.is_cuda,
                                 *device_, query);
}

FrameTimestamps Filter::get_timestamps(const GstBuffer* buffer) const {
  const auto convert = [&](auto to_time) {
    const GstSegment& segment = transform_->segment;
    return segment.format == GST_FORMAT_TIME ? to_time(&segment, GST_FORMAT_TIME, buffer->pts)
                                             : GST_CLOCK_TIME_NONE;
  };
  const GstVideoInfo& info = sink_.info;
  const GstClockTime step = info.fps_n > 0
                                ? gst_util_uint64_scale_int_ceil(GST_SECOND, info.fps_d, info.fps_n)
                                : GST_SECOND / 30;
  const GstClockTime running_time = convert(gst_segment_to_running_time);
  return {buffer->pts,
          convert(gst_segment_to_stream_time),
          running_time,
          buffer->duration,
          GST_CLOCK_TIME_IS_VALID(running_time) ? running_time : timestamps_.monotonic_time + step,
          get_frame_size(info)};
}

void Filter::draw_overlay(Frames& frames) {
  const Frame& background = frames.has_output() ? frames.output() : frames.input();
  DrawList draw_list(frames.output());
  element_->draw_overlay(draw_list);
  if (renderer_ == nullptr) renderer_ = &device_->create_algorithm<OverlayRenderer>();
  // The renderer reuses its staging buffer. After get_result(), the stream is already idle.
  device_->synchronize();
  renderer_->run(background, frames.output(), draw_list);
}

std::optional<ResultMessage> Filter::create_message(const FrameResult& result) {
  if (!result.has_results) return std::nullopt;
  std::optional message =
      reporter_.create_message(element_->settings(), timestamps_, result.is_event);
  if (!message) return std::nullopt;
  element_->fill_message(message->fields);
  GST_CAT_LOG_OBJECT(spec_.debug_category, transform_, "results: %" GST_PTR_FORMAT,
                     message->fields.structure());
  return message;
}

Ptr<GstBuffer> Filter::process_buffer(Ptr<GstBuffer> input) {
  if (GST_BUFFER_FLAG_IS_SET(input.get(), GST_BUFFER_FLAG_GAP) &&
      gst_buffer_get_size(input.get()) == 0)
    return input;
  const bool has_new_formats = !negotiated_;
  if (has_new_formats) validate_formats();
  if (auto device = active_backend_ == Backend::kCuda
                        ? context_manager_.switch_to_buffer_context(input.get())
                        : nullptr) {
    GST_INFO_OBJECT(transform_, "switching to the input's CUDA context");
    reset_state();
    destroy_algorithms();
    device_ = std::move(device);
    device_->set_formats(sink_, source_);
    gst_base_transform_reconfigure_src(transform_);
  }

  if (element_->use_settings_of(*settings_.current()) || has_new_formats) post_settings_warning();
  const Settings& settings = element_->settings();
  timestamps_ = get_timestamps(input.get());
  GST_CAT_LOG_OBJECT(spec_.debug_category, transform_, "processing %" GST_PTR_FORMAT, input.get());

  FrameResult result;
  std::optional<ResultMessage> message;
  Ptr<GstBuffer> output;
  device_->run_in_context([&] {
    if (!has_algorithms_) element_->set_info(*device_);
    has_algorithms_ = true;
    const std::unique_ptr<Frames> frames = device_->open(input.get());
    result =
        element_->process_frame({*frames, input.get(), sink_.info, timestamps_,
                                 reporter_.needs_results(settings, timestamps_), is_cancelled_});
    if (result.has_results && settings.display) draw_overlay(*frames);
    message = create_message(result);
    output = frames->finish_output();
  });

  const bool has_result_meta = message && message->is_meta;
  if (output) {
    copy_metadata(input.get(), output.get(), [&](const GstMeta& meta) {
      return element_->transform_meta(output.get(), meta, input.get());
    });
  } else if ((has_result_meta || result.has_metas) && !gst_buffer_is_writable(input.get())) {
    output = make_shallow_copy(input.get());
  } else {
    output = std::move(input);
  }
  if (has_result_meta) reporter_.attach(*message, result.components, output.get());
  if (result.has_metas) element_->add_metas(output.get());
  if (result.warning != nullptr)
    GST_ELEMENT_WARNING(transform_, STREAM, FAILED, ("%s", result.warning),
                        ("%s", format_debug_info().c_str()));
  if (message) reporter_.post(std::move(*message), is_cancelled_);
  return output;
}

void Filter::reset_state() {
  if (has_algorithms_) {
    GST_CAT_DEBUG_OBJECT(spec_.debug_category, transform_, "resetting the state");
    element_->use_settings_of(*settings_.current());
    if (auto message = create_message(element_->reset_state()))
      reporter_.post(std::move(*message), is_cancelled_);
  }
  reporter_.reset_state();
}

}  // namespace cudavision
