#include "tests/support/scenes.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>

namespace cudavision::test {

cv::Mat3b make_scene(int seed, cv::Size size) {
  cv::RNG rng(seed * 7919 + 1);
  cv::Mat3b scene(6, 6 * size.width / size.height + 1);
  rng.fill(scene, cv::RNG::UNIFORM, 50, 180);
  cv::resize(scene, scene, size, 0, 0, cv::INTER_CUBIC);
  for (int i = 0; i < 90 * size.width / size.height; ++i) {
    const cv::Point2d corner(rng.uniform(0.0, 1.0) * size.width,
                             rng.uniform(0.0, 1.0) * size.height);
    const double max_side = size.height / (3 + i / 16.0);
    const cv::Size2d extent(rng.uniform(0.2, 1.0) * max_side, rng.uniform(0.2, 1.0) * max_side);
    const cv::Scalar color =
        cv::Scalar::all(rng.uniform(30, 160)) +
        cv::Scalar{rng.uniform(0.0, 40.0), rng.uniform(0.0, 40.0), rng.uniform(0.0, 40.0)};
    cv::rectangle(scene, cv::Rect2d(corner, extent), color, cv::FILLED);
  }
  return scene;
}

cv::Mat3b apply_gain_and_noise(const cv::Mat3b& image, double gain, double noise) {
  cv::Mat noise_image(image.size(), CV_16SC3);
  cv::theRNG().fill(noise_image, cv::RNG::NORMAL, cv::Scalar::all(0), cv::Scalar::all(noise));
  cv::Mat3b result;
  cv::addWeighted(image, gain, noise_image, 1, 0, result, CV_8U);
  return result;
}

cv::Mat3b blend_images(const cv::Mat3b& from, const cv::Mat3b& to, double fraction) {
  fraction = std::clamp(fraction, 0.0, 1.0);
  cv::Mat3b result;
  cv::addWeighted(from, 1 - fraction, to, fraction, 0, result);
  return result;
}

}  // namespace cudavision::test
