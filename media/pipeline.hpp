#pragma once

#include <gst/gst.h>

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "media/callbacks.hpp"

// Opening, processing and saving media. Errors are std::runtime_error, with one line for the user.
namespace cudavision::media {

// In frames per second, for a stream that states no rate.
constexpr int kDefaultFrameRate = 25;

// A GstPipeline whose bus is dispatched in the constructing thread's default main context. All
// pipelines of the process share one CUDA context. An owner whose callbacks use its other members
// must call stop() before it destroys them.
class Pipeline {
 public:
  // Returns true if it has handled the error or warning. It may throw, which fails the pipeline.
  using ErrorHandler = std::function<bool(GstMessage*)>;

  Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  GstElement* get() const { return pipeline_.get(); }
  void add_error_handler(ErrorHandler handler) { error_handlers_.push_back(std::move(handler)); }
  void start();
  void stop() const { gst_element_set_state(get(), GST_STATE_NULL); }

  // Dispatches the main context until `is_done` returns true.
  void dispatch_until(const std::function<bool()>& is_done) const;
  // The same, but it throws the pipeline's first error.
  void wait_until(const std::function<bool()>& is_done) const;
  bool has_ended() const { return has_ended_; }

  // Thread-safe. They run `task`, record an error, or re-evaluate wait_until() in the main context.
  void invoke(std::function<void()> task);
  void fail(const std::string& message);
  void wake() const { g_main_context_wakeup(context_); }

  // Runs `task` on the calling thread, and fails the pipeline if it throws.
  void call_or_fail(const std::function<void()>& task);

  // Returns an error's cause in one line. GStreamer keeps many causes in the debug string.
  std::string describe_error(GstMessage* message) const;

  // What GStreamer has reported missing, such as "H.265 decoder", or "".
  std::string get_missing_plugin() const;

  // Called for each element message, on the thread that posts it. Blocking applies back-pressure.
  std::function<void(GstMessage*)> on_element_message;
  std::function<void(const std::string&)> on_warning;

 private:
  GstBusSyncReply handle_sync_message(GstMessage* message);
  void handle_message(GstMessage* message);
  void run_or_record_error(const std::function<void()>& task);

  GMainContext* context_ = g_main_context_get_thread_default();
  Ptr<GstElement> pipeline_;
  std::vector<ErrorHandler> error_handlers_;
  std::optional<std::string> error_;
  bool has_ended_ = false;

  mutable std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
  std::string missing_plugin_;
};

}  // namespace cudavision::media
