#pragma once

#include <atomic>
#include <optional>
#include <set>

#include "media/elements.hpp"
#include "media/muxer.hpp"
#include "media/output_file.hpp"

namespace cudavision::media {

// Saves a video, its first frame or an image's pages, by the file's extension. The encoder and the
// file are opened at the first frame. A live input is recorded in place. Any other leaves no file
// unless finish() is called.
class Output {
 public:
  struct Options {
    std::filesystem::path path;
    bool overwrite = false;
    std::string encoder;                   // a description, or "" for the best available
    std::vector<std::string> input_paths;  // never overwritten
    // Called in the main context.
    std::function<void(const std::string&)> on_notice;
  };

  // Throws if the path or the encoder is invalid.
  Output(Pipeline& pipeline, Options options);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  // Stops the pipeline.
  ~Output();

  GstPad* video_sink() const { return get_pad(entry_, "sink"); }
  // Also saves the input's tracks, and ends it once an image is saved. Call it before the pipeline
  // starts.
  void attach_input(Input& input) { input_ = &input; }

  bool is_image() const { return type_.is_image(); }
  // Thread-safe.
  bool is_recording() const { return is_recording_; }
  // Whether it has the only frame that it takes.
  bool is_full() const { return has_frames_ && is_image() && !saves_pages(); }

  // Call it once the pipeline has ended. An incomplete file never replaces another.
  void finish(bool is_complete);

 private:
  GstPadProbeReturn handle_data(GstPadProbeInfo* info);
  void add_elements(const GstCaps* caps);
  void add_image_elements(const GstVideoInfo& first);
  GstPadProbeReturn handle_frame();
  bool saves_pages() const;
  void open_file(bool is_live);
  void report_loss(const std::string& subject);

  Pipeline& pipeline_;
  const Options options_;
  const FileType& type_;
  OutputFile file_;
  GstElement* entry_;
  GstElement* sink_;
  Input* input_ = nullptr;
  std::optional<Muxer> muxer_;
  std::set<std::string> reported_losses_;
  bool has_caps_ = false;
  std::atomic<bool> has_frames_ = false, is_recording_ = false;
};

}  // namespace cudavision::media
