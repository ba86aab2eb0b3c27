#pragma once

#include <gst/check/gstharness.h>

#include <array>
#include <string>
#include <vector>

#include "tests/support/buffers.hpp"
#include "tests/support/pipeline.hpp"
#include "tests/support/suite.hpp"

namespace cudavision::test {

constexpr const char* kCudaCaps = "video/x-raw(memory:CUDAMemory)";

// The names of the plugin's filters: effects first, then analyzers, each in alphabetical order.
const std::vector<std::string>& get_element_names();

// Each of those, with settings under which it has an effect and the back ends are byte-equal.
std::vector<std::string> get_elements();

// Adds the `backend` property to each of the plugin's elements in a gst-launch description.
std::string with_backend(Backend backend, const std::string& description);

// Links all of get_elements(), named e0, e1 and so on.
std::string make_chain(Backend backend, const std::string& link = " ! ");

// Typed access to a structure's fields. Accessors assert that the field exists.
class ResultFields {
 public:
  explicit ResultFields(const GstStructure* fields) : fields_(gst_structure_copy(fields)) {}

  bool has(const char* name) const { return gst_structure_has_field(fields_.get(), name); }
  double operator[](const char* name) const;
  std::vector<double> get_numbers(const char* name) const;
  std::vector<ResultFields> get_structures(const char* name) const;
  const GstStructure* get() const { return fields_.get(); }

  template <class Number>
  std::vector<double> get_packed(const char* name) const {
    gsize size = 0;
    const auto* data = static_cast<const Number*>(
        g_bytes_get_data(static_cast<GBytes*>(g_value_get_boxed(get_value(name))), &size));
    const size_t count = size / sizeof(Number);
    return {data, data + count};
  }

 private:
  const GValue* get_value(const char* name) const;

  Ptr<GstStructure> fields_;
};

// The fields of the buffer's GstCustomMeta of this name, which must exist.
ResultFields get_meta_fields(GstBuffer* buffer, const char* name);

// One element in a GstHarness, with a bus. Frames are pushed 1/30 s apart, unless a rate is set.
class Harness {
 public:
  Harness(Backend backend, const std::string& description);
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;
  ~Harness();

  GstHarness* get() const { return harness_; }
  GstElement* element() const { return harness_->element; }
  GstBus* bus() const { return bus_.get(); }

  void set(const char* property, const std::string& text) const {
    gst_util_set_object_arg(G_OBJECT(element()), property, text.c_str());
  }

  void set_frame_rate(int rate) { rate_ = rate; }
  // Sends caps if they have changed. `extra` is appended to the caps string.
  void set_caps_for(const HostFrame& frame, const std::string& extra = "");
  GstFlowReturn push(Ptr<GstBuffer> buffer);
  Ptr<GstBuffer> pull() const;
  HostFrame process(const HostFrame& frame, const std::string& extra_caps = "");
  void flush();

  // Each empties the bus, and returns the messages of one type. An error of another type fails the
  // test, and so does a warning in pop_results().
  std::vector<ResultFields> pop_results() const;
  std::vector<std::string> pop_texts(GstMessageType type) const;

 private:
  Ptr<GstBus> bus_;
  GstHarness* harness_;
  int frame_count_ = 0;
  int rate_ = 30;
};

HostFrame make_flat_frame(int value, Size size = {80, 80});

// Moving color bars.
std::string make_test_source(const std::string& caps = "format=NV12,width=322,height=242",
                             int frames = 4);

// Returns the frames that an appsink receives after `description`.
std::vector<HostFrame> collect_frames(const std::string& description);
void assert_same_frames(const std::string& description, const std::string& expected_description);

// A temporary file written by `description`, which ends where a filesink can follow.
struct OutputFile {
  OutputFile();  // empty, for the caller's own pipeline to write
  explicit OutputFile(const std::string& description);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  std::string bytes() const;

  std::string path;
};

// Returns the bytes that a filesink receives after `description`.
std::string collect_raw_output(const std::string& description);

// Runs the pipeline to EOS or its first error, stops it, and returns the texts of the messages of
// `type` that the plugin's elements posted.
std::vector<std::string> collect_texts(const Pipeline& pipeline, GstMessageType type);

struct ProcessResult {
  int status;  // negative after a signal
  std::string out, err;
};

// Runs a bash command in `directory`. It spawns without fork(), which is unsafe once CUDA has
// started.
ProcessResult run_shell(const std::string& command, const std::string& directory = ".");

void assert_single_match(const std::vector<std::string>& texts, const char* pattern);

}  // namespace cudavision::test
