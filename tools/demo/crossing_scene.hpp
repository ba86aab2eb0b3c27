#pragma once

#include <opencv2/core.hpp>

namespace cudavision::demo {

// A deterministic view from a fixed camera above a street, with noise and drifting illumination.
class CrossingScene {
 public:
  CrossingScene();

  // RGBA, of the panels' size. Frames are 1/30 s apart.
  cv::Mat render(int frame) const;

 private:
  cv::Mat street_, noise_;
};

}  // namespace cudavision::demo
