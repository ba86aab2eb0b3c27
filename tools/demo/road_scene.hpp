#pragma once

#include <opencv2/core.hpp>

namespace cudavision {

// A deterministic drive along a country road.
class RoadScene {
 public:
  explicit RoadScene(cv::Size size);

  // RGBA. Frames are 1/30 s apart.
  cv::Mat render(int frame) const;

 private:
  cv::Point2d project(double lateral, double height, double distance) const;
  void draw_ground(cv::Mat& image, double traveled) const;
  void draw_tree(cv::Mat& image, int index, double distance) const;
  void draw_car(cv::Mat& image, double lateral, double distance, const cv::Scalar& color) const;

  cv::Size size_;
  int horizon_;
  cv::Mat ground_, backdrop_, noise_;
};

}  // namespace cudavision
