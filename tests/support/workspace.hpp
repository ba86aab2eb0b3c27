#pragma once

#include <filesystem>
#include <fstream>
#include <ranges>

#include "common/text.hpp"
#include "tests/support/harness.hpp"

namespace cudavision::test {

// A temporary directory in which to run commands as a user would.
class Workspace {
 public:
  Workspace() : directory_(take_string(g_dir_make_tmp("cudavision-XXXXXX", nullptr))) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    std::error_code ignored;
    std::filesystem::remove_all(directory_, ignored);
  }

  std::filesystem::path operator/(const std::string& name) const { return directory_ / name; }

  // The examples and the built programs are on the PATH, and `$name_with_quotes` is a file name
  // that needs quoting.
  ProcessResult run_unchecked(const std::string& command) const {
    return run_shell(
        R"(unset GST_TRACERS; name_with_quotes='it'\''s a "clip" \ !'; )"
        R"(PATH=${CUDAVISION_PROGRAM_DIRECTORY:+$CUDAVISION_PROGRAM_DIRECTORY:}$G_TEST_SRCDIR/pipelines:$G_TEST_BUILDDIR/pipelines:$G_TEST_BUILDDIR/tools/demo:$G_TEST_BUILDDIR/tools/cudavision:$PATH; )" +
            command,
        directory_);
  }

  // Returns the command's stdout. Fails the test if its status is not 0.
  std::string run(const std::string& command) const {
    const ProcessResult process = run_unchecked(command);
    if (process.status != 0) {
      g_error("%s\n%s%s", command.c_str(), process.out.c_str(), process.err.c_str());
    }
    return process.out;
  }

  // Returns gst-launch's log of the sink of the "video" or "audio" stream. playbin links every
  // stream, because an unlinked one can fail the preroll. A killed recording's last fragment may be
  // an error.
  std::string get_playback_log(const std::string& name, const char* stream) const {
    return run(
        format_text("timeout 60 gst-launch-1.0 -v playbin uri=file://$PWD/{} video-sink=fakesink "
                    "audio-sink=fakesink {}-sink='fakesink name=end silent=false' 2> /dev/null | "
                    "grep -E ':end: ' || true",
                    name, stream));
  }

  int count_frames(const std::string& name) const {
    const std::string log = get_playback_log(name, "video");
    return static_cast<int>(std::ranges::distance(
               std::views::split(log, std::string_view("last-message = chain")))) -
           (log.empty() ? 0 : 1);
  }

  // Returns the caps of the decoded stream.
  std::string get_caps(const std::string& name, const char* stream = "video") const {
    std::string log = get_playback_log(name, stream);
    std::erase(log, '\\');
    const size_t start = std::min(log.find("GstEventCaps"), log.size());
    return log.substr(start, log.find('\n', start) - start);
  }

  // Returns the caps of the only stream of an MP4 file.
  std::string get_encoded_caps(const std::string& name) const {
    return run(
        format_text("gst-launch-1.0 -v filesrc location={} ! qtdemux ! fakesink name=end | grep "
                    "'end.GstPad:sink: caps'",
                    name));
  }

  bool has_gst_python() const {
    return run_unchecked("python3 -c 'from gi.repository import Gst; Gst.ValueArray.__len__'")
               .status == 0;
  }

  // Writes an MP4 file of `count` frames from RGB images. The default quality is high enough that a
  // static scene decodes to identical frames.
  void write_video(const std::string& name, int count, const std::function<cv::Mat(int)>& image,
                   const std::string& rate = "30/1",
                   const std::string& encoding =
                       "x264enc pass=quant quantizer=8 speed-preset=ultrafast ! mp4mux") const {
    std::ofstream raw(directory_ / "frames.rgb", std::ios::binary);
    cv::Mat frame;
    for (int i = 0; i < count; ++i) {
      frame = image(i).clone();
      raw.write(frame.ptr<char>(), static_cast<std::streamsize>(frame.total() * 3));
    }
    raw.close();
    run(
        format_text("gst-launch-1.0 filesrc location=frames.rgb ! rawvideoparse format=rgb "
                    "width={} height={} framerate={} ! videoconvert ! "
                    "video/x-raw,format=I420 ! {} ! filesink location=new.mp4; mv new.mp4 {}",
                    frame.cols, frame.rows, rate, encoding, name));
  }

  // The first frame of a file, as RGB. `name` is shell text.
  cv::Mat3b read_first_frame(const std::string& name) const {
    run(format_text("cp {} first-frame-input", name));
    return HostFrame(kRGB, load_image(directory_ / "first-frame-input")).to_rgb();
  }

 private:
  std::filesystem::path directory_;
};

}  // namespace cudavision::test
