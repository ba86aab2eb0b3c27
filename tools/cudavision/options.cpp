#include "tools/cudavision/options.hpp"

#include <array>

#include "common/text.hpp"
#include "media/input_list.hpp"
#include "media/time_text.hpp"

namespace cudavision::cli {
namespace {

constexpr const char* kSummary =
    R"(Runs videos, images, directories, /dev/videoN or RTSP addresses through GStreamer
elements, and prints their results. The elements see each input upright and progressive.

  cudavision film.mkv cudahsvhist events-only=true
  cudavision phone.mov cudameanshift -o flat.mp4
  cudavision photos/ cudawarp width=640 -o 'small/{name}.jpg'
  cudavision --json rtsp://camera/stream cudamotion post-messages=false \
    ! cudatrack lines="0%,70% 100%,70%" events-only=true)";

constexpr const char* kDescription =
    R"(The elements may be any of GStreamer's. gst-inspect-1.0 cudavision lists the
computer-vision ones, and gst-inspect-1.0 ELEMENT their properties.)";

GstClockTime parse_time_option(const char* option, const char* text, GstClockTime minimum) {
  const std::optional time = media::parse_time(text);
  if (time >= minimum) return time.value_or(0);
  throw UsageError(format_text("{} takes a {}time such as 90, 1.5s, 500ms, 5min or 1:30", option,
                               minimum > 0 ? "positive " : ""));
}

// As a file name, so that GLib does not convert it from the locale's encoding.
GOptionEntry make_text_entry(const char* name, char letter, gchar** value, const char* help,
                             const char* placeholder) {
  return {name, letter, 0, G_OPTION_ARG_FILENAME, static_cast<void*>(value), help, placeholder};
}

GOptionEntry make_flag_entry(const char* name, gboolean* value, const char* help) {
  return {name, 0, 0, G_OPTION_ARG_NONE, value, help, nullptr};
}

}  // namespace

Options parse_options(int argc, char** argv) {
  g_autofree gchar* output = nullptr;
  g_autofree gchar* encoder = nullptr;
  g_autofree gchar* backdrop = nullptr;
  g_autofree gchar* start = nullptr;
  g_autofree gchar* duration = nullptr;
  g_auto(GStrv) words = nullptr;
  gint worker_count = 0;
  gboolean overwrite = FALSE, omits_audio = FALSE, prints_json = FALSE, prints_version = FALSE;
  const auto entries = std::to_array<GOptionEntry>({
      make_text_entry("output", 'o', &output,
                      "Write an mp4, mov, mkv, webm, png, jpg, tif or webp file", "FILE"),
      make_flag_entry("overwrite", &overwrite, "Replace that file if it exists"),
      make_text_entry("encoder", 0, &encoder, "Encode with this, as in \"x264enc quantizer=16\"",
                      "DESCRIPTION"),
      make_flag_entry("no-audio", &omits_audio, "Save no audio"),
      make_text_entry("over", 0, &backdrop, "Composite the result over this video or image",
                      "FILE"),
      make_flag_entry("json", &prints_json, "Print the results as JSON Lines"),
      make_text_entry("start", 0, &start, "Begin at this time of the input, as in 90 or 1:30",
                      "TIME"),
      make_text_entry("duration", 0, &duration, "Stop after this much of the input", "TIME"),
      {"jobs", 0, 0, G_OPTION_ARG_INT, &worker_count, "Process this many inputs at once", "N"},
      make_flag_entry("version", &prints_version, "Print the version"),
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, static_cast<void*>(&words), nullptr,
       nullptr},
      {},
  });
  g_autoptr(GOptionContext) context =
      g_option_context_new("INPUT... ELEMENT [PROPERTY=VALUE...] [! ELEMENT...]");
  g_option_context_set_summary(context, kSummary);
  g_option_context_set_description(context, kDescription);
  g_option_context_add_main_entries(context, entries.data(), nullptr);
  g_autoptr(GError) error = nullptr;
  if (!g_option_context_parse(context, &argc, &argv, &error)) {
    const std::string message = error->message;
    throw UsageError(media::redact_address(message) == message ? message : "an option is unknown");
  }
  if (prints_version) return {.prints_version = true};
  if (worker_count < 0) throw UsageError("--jobs takes a positive number");
  gst_init(nullptr, nullptr);
  const std::vector<std::string> arguments(words,
                                           words + (words != nullptr ? g_strv_length(words) : 0));
  const size_t input_count = media::count_input_words(arguments);
  if (input_count == arguments.size()) throw UsageError("it needs an input and an element");
  if (backdrop != nullptr && output == nullptr) throw UsageError("--over needs -o");
  if (encoder != nullptr && output == nullptr) throw UsageError("--encoder needs -o");
  if (output != nullptr && media::redact_address(output).contains("://"))
    throw UsageError("-o takes a file name, not an address");

  const auto to_string = [](const char* text) { return std::string(text != nullptr ? text : ""); };
  const media::Job::Options job{
      .chain = {words + input_count, words + arguments.size()},
      .start = start != nullptr ? parse_time_option("--start", start, 0) : 0,
      .duration =
          duration != nullptr ? parse_time_option("--duration", duration, 1) : GST_CLOCK_TIME_NONE,
      .output = to_string(output),
      .encoder = to_string(encoder),
      .backdrop = to_string(backdrop),
      .overwrite = overwrite != FALSE,
      .keeps_audio = omits_audio == FALSE};
  const media::InputList list = media::expand_inputs(std::span(arguments).first(input_count));
  // So that a mistake is reported once.
  if (list.is_plural) media::make_chain(job.chain);
  if (output != nullptr) media::find_file_type(output);
  return {media::make_jobs(list, job), list.is_plural, static_cast<size_t>(worker_count),
          prints_json != FALSE};
}

}  // namespace cudavision::cli
