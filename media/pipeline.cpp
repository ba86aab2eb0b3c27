#include "media/pipeline.hpp"

#include <gst/pbutils/pbutils.h>

#include <stdexcept>

#include "common/text.hpp"

namespace cudavision::media {
namespace {

// A CUDA context takes 500 MB, so the first one that any pipeline creates is given to the rest.
void share_contexts(GstMessage* message) {
  static GstElement* const holder = [] {
    GstElement* bin = gst_bin_new(nullptr);
    GST_OBJECT_FLAG_SET(bin, GST_OBJECT_FLAG_MAY_BE_LEAKED);
    return bin;
  }();
  const char* type = nullptr;
  if (message->type == GST_MESSAGE_HAVE_CONTEXT) {
    GstContext* context = nullptr;
    gst_message_parse_have_context(message, &context);
    if (g_str_equal(gst_context_get_context_type(context), "gst.cuda.context"))
      gst_element_set_context(holder, context);
    gst_context_unref(context);
  } else if (gst_message_parse_context_type(message, &type)) {
    if (const auto context = adopt(gst_element_get_context(holder, type)))
      gst_element_set_context(GST_ELEMENT(message->src), context.get());
  }
}

}  // namespace

Pipeline::Pipeline() : pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))) {
  gst_pipeline_use_clock(GST_PIPELINE(get()), adopt(gst_system_clock_obtain()).get());
  GstBus* bus = GST_ELEMENT_BUS(get());
  gst_bus_set_sync_handler(
      bus,
      [](GstBus*, GstMessage* message, gpointer self) {
        return static_cast<Pipeline*>(self)->handle_sync_message(message);
      },
      this, nullptr);
  gst_bus_add_watch(
      bus,
      [](GstBus*, GstMessage* message, gpointer self) -> gboolean {
        static_cast<Pipeline*>(self)->handle_message(message);
        return G_SOURCE_CONTINUE;
      },
      this);
}

Pipeline::~Pipeline() {
  stop();
  gst_bus_remove_watch(GST_ELEMENT_BUS(get()));
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(get()), nullptr, nullptr, nullptr);
}

void Pipeline::start() {
  // The element's own error, if it posted one, is ahead of this one on the bus.
  if (gst_element_set_state(get(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    fail("the pipeline failed to start");
}

void Pipeline::dispatch_until(const std::function<bool()>& is_done) const {
  g_main_context_iteration(context_, FALSE);
  while (!is_done()) g_main_context_iteration(context_, TRUE);
}

void Pipeline::wait_until(const std::function<bool()>& is_done) const {
  dispatch_until([&] { return error_ || is_done(); });
  if (error_) throw std::runtime_error(*error_);
}

void Pipeline::invoke(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  // Through the bus, so that the task runs after the errors that were posted before it.
  gst_bus_post(GST_ELEMENT_BUS(get()),
               gst_message_new_application(GST_OBJECT(get()), gst_structure_new_empty("task")));
}

void Pipeline::fail(const std::string& message) {
  invoke([message] { throw std::runtime_error(message); });
}

void Pipeline::call_or_fail(const std::function<void()>& task) try {
  task();
} catch (const std::exception& error) {
  fail(error.what());
}

void Pipeline::run_or_record_error(const std::function<void()>& task) try {
  task();
} catch (const std::exception& error) {
  if (!error_) error_ = error.what();
}

std::string Pipeline::get_missing_plugin() const {
  const std::scoped_lock lock(mutex_);
  return missing_plugin_;
}

std::string Pipeline::describe_error(GstMessage* message) const {
  g_autoptr(GError) error = nullptr;
  gchar* debug = nullptr;
  (message->type == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(
      message, &error, &debug);
  const std::string details = take_string(debug);
  if (g_error_matches(error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN) &&
      !get_missing_plugin().empty())
    return "GStreamer has no " + get_missing_plugin();
  // decodebin's error can overtake its missing-plugin message. The caps follow the description.
  constexpr std::string_view kMissingPrefix = "Missing decoder: ";
  if (size_t start = details.find(kMissingPrefix); start != std::string::npos) {
    start += kMissingPrefix.size();
    const size_t end = details.rfind(" (", details.find('/', start));
    return "GStreamer has no " + details.substr(start, end - start) + " decoder";
  }
  if (details.contains("not-negotiated"))
    return format_text("caps negotiation failed (not-negotiated) after element {}",
                       GST_MESSAGE_SRC_NAME(message));
  if (details.contains("not-linked")) return "an element's source pad is not linked";
  if (const size_t start = details.rfind("system error: "); start != std::string::npos)
    return details.substr(details.find(": ", start) + 2);
  if (g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE) &&
      details.contains(": "))
    return details.substr(details.rfind(": ") + 2);
  return error->message;
}

GstBusSyncReply Pipeline::handle_sync_message(GstMessage* message) {
  switch (message->type) {
    case GST_MESSAGE_ERROR:
    case GST_MESSAGE_WARNING:
    case GST_MESSAGE_EOS:
    case GST_MESSAGE_LATENCY:
    case GST_MESSAGE_APPLICATION: return GST_BUS_PASS;
    case GST_MESSAGE_HAVE_CONTEXT:
    case GST_MESSAGE_NEED_CONTEXT: share_contexts(message); break;
    case GST_MESSAGE_ELEMENT:
      if (gst_is_missing_plugin_message(message)) {
        const std::scoped_lock lock(mutex_);
        missing_plugin_ = take_string(gst_missing_plugin_message_get_description(message));
      } else if (on_element_message) {
        call_or_fail([&] { on_element_message(message); });
      }
      break;
    default: break;
  }
  gst_message_unref(message);
  return GST_BUS_DROP;
}

void Pipeline::handle_message(GstMessage* message) {
  if (message->type == GST_MESSAGE_EOS) {
    has_ended_ = true;
  } else if (message->type == GST_MESSAGE_LATENCY) {
    gst_bin_recalculate_latency(GST_BIN(get()));
  } else if (message->type == GST_MESSAGE_APPLICATION) {
    if (message->src != GST_OBJECT(get())) return;
    std::unique_lock lock(mutex_);
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    run_or_record_error(task);
  } else if (gst_object_has_as_ancestor(message->src, GST_OBJECT(get()))) {
    // The other errors are from a connection that has been replaced.
    run_or_record_error([&] {
      for (const ErrorHandler& handler : error_handlers_) {
        if (handler(message)) return;
      }
      const std::string text =
          format_text("{}: {}", GST_MESSAGE_SRC_NAME(message), describe_error(message));
      if (message->type == GST_MESSAGE_ERROR) throw std::runtime_error(text);
      if (on_warning) on_warning(text);
    });
  }
}

}  // namespace cudavision::media
