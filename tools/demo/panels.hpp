#pragma once

#include "media/frame_io.hpp"
#include "tools/demo/sheet.hpp"

namespace cudavision::demo {

constexpr GstClockTime kFrameTime = GST_SECOND / 30;

// Conversions between RGBA images and samples.
media::Sample to_sample(const cv::Mat& image, GstClockTime time);
cv::Mat to_image(const media::Sample& sample);

// Runs every element, each for its own panel.
class PanelMaker {
 public:
  PanelMaker();

  // `street` is the next frame from a fixed camera.
  std::vector<Panel> make(const cv::Mat& input, GstClockTime time, const cv::Mat& street);
  // Returns the name of the active back end.
  std::string get_backend_name() const;

 private:
  GstElement* find_element(const std::string& name) const;
  void push_image(const char* source, const cv::Mat& image, GstClockTime time) const;

  media::Pipeline pipeline_;
  int frame_count_ = 0;
};

}  // namespace cudavision::demo
