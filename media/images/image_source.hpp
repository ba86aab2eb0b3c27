#pragma once

#include <mutex>
#include <optional>

#include "media/images/codecs.hpp"
#include "media/location.hpp"
#include "media/pipeline.hpp"

namespace cudavision::media {

// Gives the pages of a location's image files as frames. Each is preceded by its orientation tag.
class ImageSource {
 public:
  // Returns the pad that takes the frames. `orientation` is the first one's tag, or "" if all are
  // upright.
  using GetSink = std::function<GstPad*(const GstCaps* first, const std::string& orientation)>;

  // `get_sink` is called once, on the streaming thread. The pipeline must be stopped before this is
  // destroyed.
  ImageSource(Pipeline& pipeline, const Location& location, bool converts_to_srgb,
              GetSink get_sink);
  ImageSource(const ImageSource&) = delete;
  ImageSource& operator=(const ImageSource&) = delete;

  // Thread-safe. Returns what could not be read, or "".
  std::string describe_damage() const;

 private:
  Pages read_files();
  void push_page();
  void report_damage(const std::string& path, const std::string& cause);

  const Location& location_;
  const bool converts_to_srgb_;
  const GetSink get_sink_;
  GstElement* source_;
  Pages pages_ = read_files();
  std::optional<std::ranges::iterator_t<Pages>> position_;
  int frame_rate_ = 0, orientation_ = 1;
  GstClockTime next_time_ = 0;

  mutable std::mutex mutex_;
  std::string first_damage_;
  size_t damage_count_ = 0;
};

}  // namespace cudavision::media
