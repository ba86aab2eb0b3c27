#include "media/input_list.hpp"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>
#include <stdexcept>

#include "common/text.hpp"

namespace cudavision::media {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNameField = "{name}";

bool is_existing_path(const std::string& word) {
  return g_file_test(word.c_str(), G_FILE_TEST_EXISTS);
}

// A word that cannot be a path is taken for a mistyped element.
bool starts_chain(const std::string& word) {
  const std::string first = word.substr(0, word.find(' '));
  if (adopt(gst_element_factory_find(first.c_str())))
    return first == word || !is_existing_path(word);
  if (is_existing_path(word) || word == "-") return false;
  return word.starts_with("video/x-") || word.ends_with('(') ||
         first.find_first_of("./:%*?[") == std::string::npos;
}

bool has_media_extension(const fs::path& path) {
  static const std::set<std::string> kExtensions{
      ".3gp",  ".asf",  ".avi",  ".avif", ".bmp",  ".dav",  ".dv",  ".flv",  ".gif", ".h264",
      ".h265", ".heic", ".heif", ".hevc", ".jfif", ".jpeg", ".jpg", ".m2ts", ".m4v", ".mjpeg",
      ".mjpg", ".mkv",  ".mov",  ".mp4",  ".mpeg", ".mpg",  ".mts", ".mxf",  ".ogv", ".png",
      ".tif",  ".tiff", ".ts",   ".vob",  ".webm", ".webp", ".wmv", ".y4m"};
  return kExtensions.contains(take_string(g_ascii_strdown(path.extension().c_str(), -1)));
}

std::vector<std::string> list_directory(const std::string& directory) {
  std::vector<std::string> paths;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (entry.path().filename().string()[0] != '.' && has_media_extension(entry.path()) &&
        !entry.is_directory())
      paths.push_back(entry.path());
  }
  if (paths.empty())
    throw std::runtime_error(format_text("cannot read {}: {}", directory,
                                         error ? error.message() : "it has no videos or images"));
  return paths;
}

std::vector<std::string> list_matches(const std::string& pattern) {
  glob_t matches{};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches);
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  if (paths.empty()) throw std::runtime_error("no file matches " + pattern);
  return paths;
}

// An address has only its host, because the rest may hold credentials.
std::string get_input_name(const std::string& input) {
  const std::string redacted = redact_address(input);
  if (input == "-") return "stdin";
  return redacted == input || input.starts_with("file:") ? fs::path(input).stem()
                                                         : fs::path(redacted).filename();
}

std::string replace_name_field(const std::string& text, const std::string& name) {
  g_autoptr(GString) result = g_string_new(text.c_str());
  g_string_replace(result, kNameField, name.c_str(), 0);
  return result->str;
}

// Returns -o and the sinks' locations.
std::vector<std::string> list_output_names(const Job::Options& job) {
  std::vector<std::string> names;
  if (!job.output.empty()) names.push_back(job.output);
  bool is_sink = false;
  for (const std::string& word : job.chain) {
    if (!word.contains('=')) is_sink = word.ends_with("sink");
    if (is_sink && word.starts_with("location=")) names.push_back(word.substr(word.find('=') + 1));
  }
  return names;
}

fs::path resolve_path(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  return error ? path : resolved;
}

}  // namespace

size_t count_input_words(std::span<const std::string> words) {
  return words.empty() ? 0 : std::ranges::find_if(words.subspan(1), starts_chain) - words.begin();
}

InputList expand_inputs(std::span<const std::string> words) {
  InputList list{.is_plural = words.size() > 1};
  for (const std::string& word : words) {
    const bool is_directory = g_file_test(word.c_str(), G_FILE_TEST_IS_DIR);
    const bool is_pattern = word.find_first_of("*?[") != std::string::npos &&
                            !is_existing_path(word) && redact_address(word) == word &&
                            !word.contains("://");
    std::vector paths = is_directory ? list_directory(word)
                        : is_pattern ? list_matches(word)
                                     : std::vector{word};
    std::ranges::sort(paths, [](const std::string& a, const std::string& b) {
      return strverscmp(a.c_str(), b.c_str()) < 0;
    });
    list.inputs.insert(list.inputs.end(), paths.begin(), paths.end());
    list.is_plural |= is_directory || is_pattern;
  }
  return list;
}

std::vector<Job::Options> make_jobs(const InputList& list, const Job::Options& pattern) {
  std::vector<Job::Options> jobs;
  for (const std::string& input : list.inputs) {
    Job::Options& job = jobs.emplace_back(pattern);
    job.input = input;
    job.job_count = list.inputs.size();
    job.chain = split_chain(pattern.chain);
    for (const std::string& name : list_output_names(job)) {
      if (list.is_plural && !name.contains(kNameField))
        throw std::runtime_error(format_text("with several inputs, the output name {} needs {}",
                                             redact_address(name), kNameField));
    }
    job.output = replace_name_field(job.output, get_input_name(input));
    for (std::string& word : job.chain) {
      if (word.starts_with("location=")) word = replace_name_field(word, get_input_name(input));
    }
  }
  if (!list.is_plural || list_output_names(jobs.front()).empty()) return jobs;

  std::set<fs::path> input_paths;
  for (const std::string& input : list.inputs) input_paths.insert(resolve_path(input));
  std::map<fs::path, std::string> writers;
  for (const Job::Options& job : jobs) {
    for (const std::string& name : list_output_names(job)) {
      const auto [writer, is_new] = writers.emplace(resolve_path(name), job.input);
      if (input_paths.contains(writer->first))
        throw std::runtime_error(
            format_text("cannot write {}: it is an input, and is never overwritten", name));
      if (!is_new)
        throw std::runtime_error(format_text("{} and {} would both be saved as {}",
                                             redact_address(writer->second),
                                             redact_address(job.input), name));
    }
  }
  // A directory that cannot be created gives each job's error.
  std::error_code error;
  for (const auto& [path, input] : writers) fs::create_directories(path.parent_path(), error);
  return jobs;
}

}  // namespace cudavision::media
