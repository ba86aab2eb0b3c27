#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "common/gst_ptr.hpp"

namespace cudavision::test {

// One CUDA context for the process, because creating one takes 0.3 s. Null without a GPU.
GstContext* get_shared_cuda_context();
void release_shared_cuda_context();

class Pipeline {
 public:
  enum class Context { kShared, kOwn };

  // `description` is gst-launch text. Throws if it does not parse.
  explicit Pipeline(const std::string& description, Context context = Context::kShared);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { stop(); }

  GstElement* get() const { return pipeline_.get(); }
  Ptr<GstElement> element(const std::string& name) const;
  Ptr<GstPad> pad(const std::string& element_name, const char* pad_name) const;

  // The callbacks run on the streaming thread.
  void watch_buffers(const std::string& element_name, const char* pad_name,
                     const std::function<void(GstBuffer*)>& watcher);
  void watch_eos(const std::string& element_name, const std::function<void()>& watcher);

  void play() const { gst_element_set_state(get(), GST_STATE_PLAYING); }
  void stop() const { gst_element_set_state(get(), GST_STATE_NULL); }

  // Returns the next message of one of `types`. Throws after a timeout of two minutes.
  Ptr<GstMessage> wait_for_message(int types) const;

  // Plays to EOS, passing element messages to `on_message`. Throws on an error.
  void run(const std::function<void(Ptr<GstMessage>)>& on_message = nullptr) const;

 private:
  using Probe = std::function<void(GstPadProbeInfo*)>;
  void add_probe(GstPad* pad, GstPadProbeType type, Probe probe);

  std::list<Probe> probes_;
  Ptr<GstElement> pipeline_;
};

// The text of an error, warning or info message.
std::string get_message_text(GstMessage* message);

}  // namespace cudavision::test
