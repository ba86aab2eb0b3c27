#pragma once

#include <opencv2/core.hpp>
#include <string>
#include <vector>

namespace cudavision::bench {

constexpr int kCameras = 150;
constexpr const char* kCameraChain =
    R"(cudahsvhist events-only=true ! cudamotion events-only=true ! cudatrack lines="0%,70% 100%,70%" events-only=true)";

// The decoder holds a frame until the next one arrives. A frame is late if it has not reached the
// sink one frame time after that.
struct Delays {
  double late;       // fraction of the frames
  double max_delay;  // in milliseconds
};

struct CameraRun {
  Delays steady, beside_restarts;
  double cpu_per_frame;     // in microseconds, of the whole process
  double bytes_per_camera;  // on the GPU
  int events;
};

// Returns a loop of H.264 frames in which eight objects move down an RGBA image.
std::vector<std::string> encode_camera_clip(const cv::Mat& image);

// Feeds the loop to kCameras live pipelines, each with NVDEC, `elements` and a reader on its bus.
CameraRun run_cameras(const std::vector<std::string>& clip, const std::string& elements,
                      int seconds);

}  // namespace cudavision::bench
