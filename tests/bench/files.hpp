#pragma once

#include <functional>
#include <opencv2/core.hpp>
#include <string>
#include <vector>

namespace cudavision::bench {

// Returns the bytes of each frame, at 30 frames per second and 4 Mbit/s. `tuning` is for x264enc.
std::vector<std::string> encode_h264(int frames, const std::function<cv::Mat(int)>& image,
                                     const std::string& tuning = "");

struct FileRun {
  double frames_per_second;  // of all files together
  double cores_busy;
};

// A temporary 1080p H.264 file at 4 Mbit/s that pans over a larger RGBA image.
class CompressedClip {
 public:
  explicit CompressedClip(const cv::Mat& image);
  CompressedClip(const CompressedClip&) = delete;
  CompressedClip& operator=(const CompressedClip&) = delete;
  ~CompressedClip();

  // Decodes it on the GPU in `files` pipelines at once, each through `elements` and with a thread
  // that reads its bus. The time runs from when all have started until the first has ended.
  FileRun play(const std::string& elements, int files) const;

 private:
  std::string path_;
};

}  // namespace cudavision::bench
