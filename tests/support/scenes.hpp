#pragma once

#include <functional>
#include <opencv2/core.hpp>

// Synthetic RGB camera images.
namespace cudavision::test {

// Returns the image at a time in seconds.
using FrameGenerator = std::function<cv::Mat3b(double)>;

// Rectangles of many sizes on a smooth random background. Each seed gives another scene.
cv::Mat3b make_scene(int seed, cv::Size size = {320, 180});

// Multiplies `image` by `gain`, and adds Gaussian noise with standard deviation `noise`.
cv::Mat3b apply_gain_and_noise(const cv::Mat3b& image, double gain, double noise);

cv::Mat3b blend_images(const cv::Mat3b& from, const cv::Mat3b& to, double fraction);

}  // namespace cudavision::test
