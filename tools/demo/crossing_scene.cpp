#include "tools/demo/crossing_scene.hpp"

#include <array>
#include <opencv2/imgproc.hpp>

#include "tools/demo/sheet.hpp"

namespace cudavision::demo {
namespace {

constexpr int kNoiseMargin = 32;

void draw_car(cv::Mat& image, cv::Point center, int heading, const cv::Scalar& color) {
  const auto draw_part = [&](int forward, cv::Size size, const cv::Scalar& fill_color) {
    cv::rectangle(image,
                  cv::Rect(center + cv::Point(heading * forward, 0) - cv::Point(size) / 2, size),
                  fill_color, cv::FILLED);
  };
  draw_part(0, {76, 34}, color);
  draw_part(-4, {46, 28}, {30, 40, 55, 255});
  draw_part(-6, {26, 28}, color);
}

}  // namespace

CrossingScene::CrossingScene()
    : street_(kPanelSize, CV_8UC4, {80, 125, 65, 255}),
      noise_(kPanelSize + cv::Size(kNoiseMargin, kNoiseMargin), CV_8UC4) {
  cv::RNG rng(1);
  const int width = kPanelSize.width;
  street_.rowRange(60, 300) = cv::Scalar(170, 165, 155, 255);
  street_.rowRange(80, 280) = cv::Scalar(105, 105, 110, 255);
  street_.rowRange(179, 182) = cv::Scalar(235, 200, 80, 255);
  for (int x = 10; x < width; x += 56) {
    for (const int y : {130, 230})
      cv::rectangle(street_, cv::Rect(x, y - 1, 28, 2), cv::Scalar::all(255), cv::FILLED);
    for (const int y : {25, 335}) {
      cv::circle(street_, {x + rng.uniform(-15, 15), y + rng.uniform(-10, 10)}, rng.uniform(12, 24),
                 {40, rng.uniform(75.0, 100.0), 45, 255}, cv::FILLED, cv::LINE_AA);
    }
  }
  rng.fill(noise_, cv::RNG::UNIFORM, cv::Scalar::all(0), cv::Scalar(12, 12, 12, 1));
}

cv::Mat CrossingScene::render(int frame) const {
  const std::array colors{cv::Scalar(200, 40, 35, 255), cv::Scalar(240, 240, 235, 255),
                          cv::Scalar(35, 80, 190, 255), cv::Scalar(225, 170, 40, 255),
                          cv::Scalar(25, 25, 30, 255)};
  cv::Mat image = street_.clone();
  for (int lane = 0; lane < 4; ++lane) {
    const int heading = lane < 2 ? -1 : 1;
    // The street is empty at first, while the detector learns it.
    for (int car = 0, driven = (frame - 18 - 7 * lane % 16) * (6 + lane * 3 % 4); driven > 0;
         ++car, driven -= 230 + 30 * lane) {
      if (driven > kPanelSize.width + 80) continue;
      const int x = kPanelSize.width / 2 + heading * (driven - kPanelSize.width / 2 - 40);
      draw_car(image, {x, 105 + 50 * lane}, heading, colors[(car * 2 + lane) % colors.size()]);
    }
  }
  const double light = 0.88 + 0.12 * std::cos(frame / 20.0);
  cv::multiply(image, cv::Scalar(light, light, light, 1), image);
  return image +
         noise_(cv::Rect({frame * 7 % kNoiseMargin, frame * 13 % kNoiseMargin}, kPanelSize));
}

}  // namespace cudavision::demo
