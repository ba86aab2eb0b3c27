#include <regex>

#include "common/text.hpp"
#include "tests/support/workspace.hpp"

namespace cudavision::test::docs_suite {
namespace {

std::filesystem::path get_source_directory() {
  const char* directory = g_getenv("G_TEST_SRCDIR");
  g_assert_nonnull(directory);
  return directory;
}

std::string read_page(const std::filesystem::path& page) {
  std::ifstream file(get_source_directory() / page);
  g_assert_true(file.is_open());
  return {std::istreambuf_iterator<char>(file), {}};
}

// The commands that start with ./run and hold a pipeline or an input file.
std::vector<std::string> find_documented_commands() {
  std::string text = read_page("README.md");
  for (const auto& page : std::filesystem::directory_iterator(get_source_directory() / "docs")) {
    if (page.path().extension() == ".md") text += read_page(page.path());
  }
  std::istringstream lines(std::regex_replace(text, std::regex(R"(\\\n)"), ""));
  std::vector<std::string> commands;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("./run ") ||
        !std::regex_search(line, std::regex(R"( ! | in\.(mp4|png))")))
      continue;
    commands.push_back(std::regex_replace(line, std::regex("^./run (pipelines/)?"), ""));
  }
  return commands;
}

void run_pipelines(bool needs_gpu) {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  workspace.write_video(
      "in.mp4", 4, [](int) { return HostFrame(kRGB, make_random_scene({640, 360})).to_rgb(); });
  workspace.run("cudavision in.mp4 identity -o in.png");
  int count = 0;
  for (std::string command : find_documented_commands()) {
    if (std::regex_search(command, std::regex("nvh264dec|CUDAMemory|backend=cuda")) != needs_gpu) {
      continue;
    }
    if (command.starts_with("messages.py") && !workspace.has_gst_python()) {
      g_test_skip("no gst-python");
      continue;
    }
    command = std::regex_replace(command, std::regex("autovideosink"), "fakesink");
    command = std::regex_replace(command, std::regex(R"(rtsp://\S+)"), "in.mp4");
    workspace.run("rm -f out.*; " + std::regex_replace(command,
                                                       std::regex("v4l2src( io-mode=\\S+)?"),
                                                       "videotestsrc is-live=true num-buffers=3"));
    ++count;
  }
  g_assert_cmpint(count, >, needs_gpu ? 1 : 8);
}

void test_every_property_is_documented() {
  for (const std::string& name : get_element_names()) {
    const std::string text = read_page("docs/" + name + ".md") + read_page("docs/common.md");
    const Harness harness(Backend::kCpu, name);
    guint count = 0;
    g_autofree GParamSpec** specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(harness.element()), &count);
    for (const GParamSpec* spec : std::span(specs, count)) {
      if (spec->owner_type != G_OBJECT_TYPE(harness.element())) continue;
      if (!text.contains(format_text("`{}`", spec->name))) {
        g_error("%s: %s is not described", name.c_str(), spec->name);
      }
    }
  }
}

const Suite suite([] {
  add_test("/docs/pipelines-run", [] { run_pipelines(false); });
  add_gpu_test("/docs/gpu-pipelines-run", [] { run_pipelines(true); });
  add_test("/docs/every-property-is-documented", test_every_property_is_documented);
});

}  // namespace
}  // namespace cudavision::test::docs_suite
