#include "tests/support/harness.hpp"

#include <gio/gio.h>
#include <glib/gstdio.h>

#include <map>
#include <ranges>
#include <set>

#include "common/text.hpp"

namespace cudavision::test {
namespace {

// Returns the next message of `type`, or null. Any other message in `fatal_types` fails the test.
Ptr<GstMessage> pop_message(GstBus* bus, GstMessageType type, int fatal_types) {
  auto message = adopt(gst_bus_pop_filtered(bus, static_cast<GstMessageType>(type | fatal_types)));
  if (message && message->type != type)
    g_error("unexpected %s: %s", GST_MESSAGE_TYPE_NAME(message.get()),
            get_message_text(message.get()).c_str());
  return message;
}

double to_number(const GValue* value) {
  if (G_VALUE_HOLDS_BOOLEAN(value)) return g_value_get_boolean(value);
  GValue number = G_VALUE_INIT;
  g_assert_true(g_value_transform(value, g_value_init(&number, G_TYPE_DOUBLE)));
  return g_value_get_double(&number);
}

}  // namespace

const std::vector<std::string>& get_element_names() {
  static const std::vector<std::string> names = [] {
    std::set<std::pair<bool, std::string>> sorted;
    GList* features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "cudavision");
    for (const GList* item = features; item != nullptr; item = item->next) {
      const std::string_view classes = gst_element_factory_get_metadata(
          GST_ELEMENT_FACTORY(item->data), GST_ELEMENT_METADATA_KLASS);
      if (classes.starts_with("Filter"))
        sorted.emplace(classes.contains("Analyzer"), GST_OBJECT_NAME(item->data));
    }
    gst_plugin_feature_list_free(features);
    g_assert_false(sorted.empty());
    const auto values = std::views::values(sorted);
    return std::vector(values.begin(), values.end());
  }();
  return names;
}

std::vector<std::string> get_elements() {
  std::map<std::string, std::string> settings{
      {"cudawarp", R"( src-quad="100%,0% 0%,0% 0%,100% 100%,100%" interpolation=nearest)"},
      {"cudameanshift", " spatial-radius=4"},
      {"cudaholefill", " max-speck-area=20"}};
  std::vector<std::string> elements = get_element_names();
  for (std::string& element : elements) element += settings[element];
  return elements;
}

std::string with_backend(Backend backend, const std::string& description) {
  g_autoptr(GString) text = g_string_new(description.c_str());
  for (const std::string& name : get_element_names())
    g_string_replace(text, name.c_str(), (name + " backend=" + get_backend_name(backend)).c_str(),
                     0);
  return text->str;
}

std::string make_chain(Backend backend, const std::string& link) {
  std::string text;
  for (int index = 0; const std::string& element : get_elements()) {
    text += format_text("{}{} name=e{}", index > 0 ? link : "", element, index);
    ++index;
  }
  return with_backend(backend, text);
}

const GValue* ResultFields::get_value(const char* name) const {
  g_assert_true(has(name));
  return gst_structure_get_value(fields_.get(), name);
}

double ResultFields::operator[](const char* name) const { return to_number(get_value(name)); }

std::vector<double> ResultFields::get_numbers(const char* name) const {
  std::vector<double> all(gst_value_array_get_size(get_value(name)));
  for (guint i = 0; i < all.size(); ++i) {
    all[i] = to_number(gst_value_array_get_value(get_value(name), i));
  }
  return all;
}

std::vector<ResultFields> ResultFields::get_structures(const char* name) const {
  std::vector<ResultFields> all;
  while (all.size() < gst_value_array_get_size(get_value(name))) {
    all.emplace_back(
        gst_value_get_structure(gst_value_array_get_value(get_value(name), all.size())));
  }
  return all;
}

ResultFields get_meta_fields(GstBuffer* buffer, const char* name) {
  GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer, name);
  g_assert_nonnull(meta);
  return ResultFields(gst_custom_meta_get_structure(meta));
}

Harness::Harness(Backend backend, const std::string& description) : bus_(gst_bus_new()) {
  const auto element = adopt(GST_ELEMENT(
      gst_object_ref_sink(gst_parse_launch(with_backend(backend, description).c_str(), nullptr))));
  gst_element_set_bus(element.get(), bus_.get());
  if (backend == Backend::kCuda) gst_element_set_context(element.get(), get_shared_cuda_context());
  harness_ = gst_harness_new_with_element(element.get(), "sink", "src");
}

Harness::~Harness() {
  gst_bus_set_flushing(bus_.get(), TRUE);
  gst_harness_teardown(harness_);
}

void Harness::set_caps_for(const HostFrame& frame, const std::string& extra) {
  auto caps = adopt(gst_caps_from_string(
      (take_string(gst_caps_to_string(make_caps(frame.view()).get())) + extra).c_str()));
  const auto current = adopt(gst_pad_get_current_caps(harness_->srcpad));
  if (!current || !gst_caps_is_equal(caps.get(), current.get())) {
    gst_harness_set_src_caps(harness_, caps.release());
  }
}

GstFlowReturn Harness::push(Ptr<GstBuffer> buffer) {
  buffer->pts = gst_util_uint64_scale_int(GST_SECOND, frame_count_++, rate_);
  buffer->duration = GST_SECOND / rate_;
  return gst_harness_push(harness_, buffer.release());
}

Ptr<GstBuffer> Harness::pull() const {
  GstBuffer* buffer = gst_harness_try_pull(harness_);
  g_assert_nonnull(buffer);
  return adopt(buffer);
}

HostFrame Harness::process(const HostFrame& frame, const std::string& extra_caps) {
  set_caps_for(frame, extra_caps);
  g_assert_cmpint(push(make_buffer(frame.view(), frame_count_ % 3 * 6)), ==, GST_FLOW_OK);
  return copy_to_host_frame(pull().get(), adopt(gst_pad_get_current_caps(harness_->sinkpad)).get());
}

void Harness::flush() {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  for (GstEvent* event : {gst_event_new_flush_start(), gst_event_new_flush_stop(TRUE),
                          gst_event_new_segment(&segment)}) {
    g_assert_true(gst_harness_push_event(harness_, event));
  }
  frame_count_ = 0;
}

std::vector<ResultFields> Harness::pop_results() const {
  std::vector<ResultFields> all;
  while (const auto message =
             pop_message(bus(), GST_MESSAGE_ELEMENT, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING)) {
    all.emplace_back(gst_message_get_structure(message.get()));
  }
  return all;
}

std::vector<std::string> Harness::pop_texts(GstMessageType type) const {
  std::vector<std::string> all;
  while (const auto message = pop_message(bus(), type, GST_MESSAGE_ERROR)) {
    all.push_back(get_message_text(message.get()));
  }
  return all;
}

HostFrame make_flat_frame(int value, Size size) {
  return {kGRAY8, cv::Mat1b(size.height, size.width, value)};
}

std::string make_test_source(const std::string& caps, int frames) {
  return format_text("videotestsrc num-buffers={} horizontal-speed=3 ! video/x-raw,{}", frames,
                     caps);
}

std::vector<HostFrame> collect_frames(const std::string& description) {
  Pipeline pipeline(description + " ! appsink name=sink sync=false");
  std::vector<HostFrame> frames;
  pipeline.watch_buffers("sink", "sink", [&](GstBuffer* buffer) {
    frames.push_back(copy_to_host_frame(
        buffer, adopt(gst_pad_get_current_caps(pipeline.pad("sink", "sink").get())).get()));
  });
  g_object_set(pipeline.element("sink").get(), "wait-on-eos", FALSE, nullptr);
  pipeline.run();
  return frames;
}

void assert_same_frames(const std::string& description, const std::string& expected_description) {
  g_test_message("%s", description.c_str());
  const std::vector<HostFrame> frames = collect_frames(description);
  const std::vector<HostFrame> expected = collect_frames(expected_description);
  g_assert_false(frames.empty());
  g_assert_cmpuint(frames.size(), ==, expected.size());
  for (size_t i = 0; i < frames.size(); ++i) {
    g_assert_cmpint(max_difference(frames[i], expected[i]), ==, 0);
  }
}

OutputFile::OutputFile() {
  gchar* name = nullptr;
  g_close(g_file_open_tmp("cudavision-XXXXXX", &name, nullptr), nullptr);
  path = take_string(name);
}

OutputFile::OutputFile(const std::string& description) : OutputFile() {
  Pipeline(format_text("{} ! filesink location=\"{}\"", description, path)).run();
}

OutputFile::~OutputFile() { g_unlink(path.c_str()); }

std::string OutputFile::bytes() const {
  gchar* all = nullptr;
  gsize size = 0;
  g_assert_true(g_file_get_contents(path.c_str(), &all, &size, nullptr));
  g_assert_cmpuint(size, >, 0);
  return {adopt(all).get(), size};
}

std::string collect_raw_output(const std::string& description) {
  return OutputFile(description).bytes();
}

std::vector<std::string> collect_texts(const Pipeline& pipeline, GstMessageType type) {
  std::vector<std::string> texts;
  const auto handle_message = [&](GstMessage* message) {
    if (message->type == type && g_str_has_prefix(G_OBJECT_TYPE_NAME(message->src), "GstCuda")) {
      texts.push_back(get_message_text(message));
    }
    return message->type != GST_MESSAGE_ERROR && message->type != GST_MESSAGE_EOS;
  };
  pipeline.play();
  while (
      handle_message(pipeline.wait_for_message(type | GST_MESSAGE_ERROR | GST_MESSAGE_EOS).get())) {
  }
  gst_element_set_state(pipeline.get(), GST_STATE_READY);
  while (const auto message = adopt(gst_bus_pop(GST_ELEMENT_BUS(pipeline.get())))) {
    handle_message(message.get());
  }
  return texts;
}

ProcessResult run_shell(const std::string& command, const std::string& directory) {
  const std::string script = format_text("set -eo pipefail; cd {}; {}",
                                         take_string(g_shell_quote(directory.c_str())), command);
  const auto flags = static_cast<GSubprocessFlags>(G_SUBPROCESS_FLAGS_STDOUT_PIPE |
                                                   G_SUBPROCESS_FLAGS_STDERR_PIPE |
                                                   G_SUBPROCESS_FLAGS_INHERIT_FDS);
  g_autoptr(GSubprocess) child =
      g_subprocess_new(flags, nullptr, "/bin/bash", "-c", script.c_str(), nullptr);
  gchar* out = nullptr;
  gchar* err = nullptr;
  g_assert_true(g_subprocess_communicate_utf8(child, nullptr, nullptr, &out, &err, nullptr));
  return {g_subprocess_get_if_exited(child) ? g_subprocess_get_exit_status(child) : -1,
          take_string(out), take_string(err)};
}

void assert_single_match(const std::vector<std::string>& texts, const char* pattern) {
  if (texts.size() == 1 && g_pattern_match_simple(pattern, texts[0].c_str())) return;
  g_error("%zu messages, the first \"%s\", instead of one like \"%s\"", texts.size(),
          texts.empty() ? "" : texts[0].c_str(), pattern);
}

}  // namespace cudavision::test
