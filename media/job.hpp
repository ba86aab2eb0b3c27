#pragma once

#include <optional>

#include "media/backdrop.hpp"
#include "media/chain.hpp"
#include "media/output.hpp"

namespace cudavision::media {

// One input through a chain of elements, and optionally into a file:
//
//   Input ! chain ! Backdrop ! Output
class Job {
 public:
  struct Options {
    std::string input;
    std::vector<std::string> chain;  // as for make_chain()
    GstClockTime start = 0, duration = GST_CLOCK_TIME_NONE;
    std::string output, encoder, backdrop;  // each may be ""
    bool overwrite = false, keeps_audio = true;
    // Of the jobs that share the process: all of them, and those that run at once.
    size_t job_count = 1, concurrent_job_count = 1;
  };

  struct Handlers {
    // Called on a streaming thread, for each element message with a stream-time. It may block or
    // throw.
    std::function<void(GstMessage*, const FramePosition&)> on_result;
    std::function<void(LiveStatus)> on_status;
    std::function<void(const std::string&)> on_notice;
  };

  // Throws if an option is invalid. Every handler is required.
  Job(const Options& options, Handlers handlers);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // Dispatches the main context until the job ends. Returns whether the input was undamaged. It
  // throws on an error, after finishing a live recording.
  bool run();

  // Ends the input. The frames in progress are processed, and the output is finished.
  void interrupt();
  // Thread-safe. Makes run() throw `reason`.
  void abort(const std::string& reason) { pipeline_.fail(reason); }
  // Thread-safe.
  void invoke(std::function<void()> task) { pipeline_.invoke(std::move(task)); }

  const Input& input() const { return *input_; }

 private:
  GstPad* add_discarding_sink();
  void handle_result(GstMessage* message);
  void finish_recording();
  void stop_pipeline();

  const Handlers handlers_;
  Pipeline pipeline_;
  Chain chain_;
  std::optional<DeviceSelector> device_selector_;  // for a file
  Ptr<GstCaps> camera_caps_;
  std::optional<Output> output_;
  std::optional<Backdrop> backdrop_;
  std::optional<Input> input_;
  bool is_interrupted_ = false;
};

}  // namespace cudavision::media
