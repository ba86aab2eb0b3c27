#include "tools/demo/road_scene.hpp"

#include <cmath>
#include <numbers>
#include <opencv2/imgproc.hpp>
#include <vector>

namespace cudavision {
namespace {

// Lengths are in meters.
constexpr double kEyeHeight = 1.6;
constexpr double kGroundSpan = 24;  // of the ground texture, which repeats along the road
constexpr int kGroundTexels = 1024;
constexpr double kTreeSpacing = 7;
constexpr int kSubpixelBits = 4;

// Noise with a standard deviation near 1, whose coarsest octave has `cells` cells.
cv::Mat1f make_fractal_noise(cv::Size size, cv::Size cells, int octaves, cv::RNG& random) {
  cv::Mat1f sum = cv::Mat1f::zeros(size);
  double weight = 0.8;
  for (int octave = 0; octave < octaves; ++octave, cells *= 2, weight *= 0.62) {
    cv::Mat1f coarse(cells);
    random.fill(coarse, cv::RNG::NORMAL, 0, 1);
    cv::Mat1f smooth;
    cv::resize(coarse, smooth, size, 0, 0, cv::INTER_CUBIC);
    sum += weight * smooth;
  }
  return sum;
}

cv::Mat make_ground(cv::RNG& random) {
  const cv::Size size(kGroundTexels, kGroundTexels);
  const cv::Mat1f patches = make_fractal_noise(size, {24, 12}, 5, random);
  const cv::Mat1f gravel = make_fractal_noise(size, {300, 300}, 2, random);
  cv::Mat3b ground(size);
  ground.forEach([&](cv::Vec3b& texel, const int* position) {
    const double lateral = (position[1] + 0.5) * kGroundSpan / kGroundTexels - kGroundSpan / 2;
    const double side = std::abs(lateral + 1.8);
    const double patch = patches(position[0], position[1]);
    const double grit = gravel(position[0], position[1]);
    const bool painted = (side > 3.45 && side < 3.65) || (side < 0.09 && position[0] % 256 < 128);
    if (side > 4.4 + 0.12 * patch) {
      texel = cv::Vec3d(72, 116, 44) + cv::Vec3d(11, 10, 4) * patch + cv::Vec3d(7, 10, 5) * grit;
    } else if (side > 3.95) {
      texel = cv::Vec3d(124, 106, 80) + cv::Vec3d::all(11 * grit);
    } else if (painted && grit > -1.3) {
      texel = (side < 1 ? cv::Vec3d(236, 196, 60) : cv::Vec3d(228, 228, 222)) +
              cv::Vec3d::all(7 * grit);
    } else {
      texel = cv::Vec3d(82, 83, 90) + cv::Vec3d::all(4 * patch + 7 * grit + (grit > 2.7 ? 90 : 0));
    }
  });
  return ground;
}

cv::Mat make_backdrop(cv::Size size, int horizon, cv::RNG& random) {
  const cv::Mat1f clouds = make_fractal_noise(size, {6, 12}, 5, random);
  const cv::Mat1f ridges = make_fractal_noise({size.width, 2}, {7, 2}, 5, random);
  const cv::Mat1f rock = make_fractal_noise(size, {40, 40}, 3, random);
  cv::Mat3b backdrop(size);
  backdrop.forEach([&](cv::Vec3b& pixel, const int* position) {
    const double altitude = 1 - static_cast<double>(position[0]) / horizon;
    const cv::Vec3d sky = cv::Vec3d(186, 214, 238) - cv::Vec3d(104, 66, 12) * altitude;
    const double cloud = std::clamp(clouds(position[0], position[1]) * 0.9 - 0.2, 0.0, 1.0);
    const cv::Vec3d texture = cv::Vec3d::all(5 * rock(position[0], position[1]));
    pixel = sky * (1 - cloud) + cv::Vec3d(248, 248, 250) * cloud;
    if (altitude < 0.27 + 0.07 * ridges(0, position[1])) pixel = cv::Vec3d(92, 108, 140) + texture;
    if (altitude < 0.10 + 0.035 * ridges(1, position[1])) pixel = cv::Vec3d(62, 98, 72) + texture;
  });
  return backdrop;
}

cv::Point to_subpixel(cv::Point2d point) { return point * (1 << kSubpixelBits); }

void fill_polygon(cv::Mat& image, const std::vector<cv::Point2d>& corners,
                  const cv::Scalar& color) {
  std::vector<cv::Point> points;
  points.reserve(corners.size());
  for (const cv::Point2d& corner : corners) points.push_back(to_subpixel(corner));
  cv::fillConvexPoly(image, points, color, cv::LINE_AA, kSubpixelBits);
}

}  // namespace

RoadScene::RoadScene(cv::Size size) : size_(size), horizon_(size.height * 45 / 100) {
  cv::RNG random(7);
  ground_ = make_ground(random);
  backdrop_ = make_backdrop(size, horizon_, random);
  noise_.create(size.height + 16, size.width + 16, CV_8SC3);
  random.fill(noise_, cv::RNG::NORMAL, 0, 2.5);
}

cv::Mat RoadScene::render(int frame) const {
  const double seconds = frame / 30.0;
  const double traveled = 11 * seconds;
  cv::Mat image = backdrop_.clone();
  draw_ground(image, traveled);
  const int passed = static_cast<int>(traveled / kTreeSpacing);
  for (int index = passed + 16; index > passed; --index) {
    draw_tree(image, index, index * kTreeSpacing - traveled + 3);
  }
  draw_car(image, -3.6, 44 - std::fmod(24 * seconds, 41), {40, 84, 190});
  draw_car(image, 0.3 * std::sin(seconds), 9 + 1.5 * std::cos(seconds), {196, 40, 36});
  cv::add(image, noise_(cv::Rect({frame * 5 % 16, frame * 3 % 16}, size_)), image, cv::noArray(),
          CV_8U);
  cv::cvtColor(image, image, cv::COLOR_RGB2RGBA);
  return image;
}

cv::Point2d RoadScene::project(double lateral, double height, double distance) const {
  const double scale = 0.6 * size_.width / distance;
  return {size_.width / 2.0 + lateral * scale, horizon_ + (kEyeHeight - height) * scale};
}

void RoadScene::draw_ground(cv::Mat& image, double traveled) const {
  cv::Mat2f texels(size_.height - horizon_, size_.width);
  texels.forEach([&](cv::Vec2f& texel, const int* position) {
    const double meters_per_pixel = kEyeHeight / (position[0] + 0.5);
    double lateral = (position[1] - size_.width / 2.0) * meters_per_pixel / kGroundSpan;
    // Far out, the strip of grass at the texture's side repeats.
    if (std::abs(lateral) > 0.49) lateral = 0.3 + std::fmod(std::abs(lateral), 0.19);
    const double longitudinal = (0.6 * size_.width * meters_per_pixel + traveled) / kGroundSpan;
    texel = cv::Vec2d(lateral + 0.5, std::fmod(longitudinal, 1)) * kGroundTexels;
  });
  cv::remap(ground_, image.rowRange(horizon_, size_.height), texels, cv::noArray(),
            cv::INTER_LINEAR, cv::BORDER_WRAP);
}

void RoadScene::draw_tree(cv::Mat& image, int index, double distance) const {
  cv::RNG random(0x9e3779b97f4a7c15ULL * index);
  const double lateral = (index % 2 == 0 ? 6.5 : -12.5) + random.uniform(0.0, 3.0);
  const double height = random.uniform(3.2, 4.6);
  fill_polygon(image,
               {project(lateral - 0.22, 0, distance), project(lateral + 0.22, 0, distance),
                project(lateral + 0.1, height, distance), project(lateral - 0.1, height, distance)},
               {78, 56, 38});
  const cv::Scalar leaves = index % 3 == 0 ? cv::Scalar(170, 98, 28) : cv::Scalar(46, 104, 40);
  for (int clump = 0; clump < 260; ++clump) {
    const double angle = random.uniform(0.0, 2 * std::numbers::pi);
    const double clump_radius = 1.7 * std::sqrt(random.uniform(0.0, 1.0));
    const double rise = clump_radius * std::sin(angle);
    const cv::Point2d center =
        project(lateral + clump_radius * std::cos(angle), height + rise, distance);
    const int radius = to_subpixel(project(0.2, 0, distance) - project(0, 0, distance)).x;
    cv::circle(image, to_subpixel(center), radius,
               leaves * (random.uniform(0.8, 1.1) + 0.12 * rise), cv::FILLED, cv::LINE_AA,
               kSubpixelBits);
  }
}

void RoadScene::draw_car(cv::Mat& image, double lateral, double distance,
                         const cv::Scalar& color) const {
  const auto draw_part = [&](double center, double low, double high, double low_half,
                             double high_half, const cv::Scalar& fill_color) {
    center += lateral;
    fill_polygon(
        image,
        {project(center - low_half, low, distance), project(center + low_half, low, distance),
         project(center + high_half, high, distance), project(center - high_half, high, distance)},
        fill_color);
  };
  draw_part(0, -0.08, 0.3, 1.0, 0.8, {36, 36, 40});
  draw_part(0, 0.25, 0.5, 0.88, 0.92, color * 0.7);
  draw_part(0, 0.5, 0.95, 0.92, 0.88, color);
  draw_part(0, 0.95, 1.45, 0.86, 0.64, color * 0.9);
  draw_part(0, 1.0, 1.37, 0.72, 0.57, {44, 58, 76});
  draw_part(0, 0.52, 0.66, 0.25, 0.25, {236, 236, 226});
  for (const double side : {-0.68, 0.68}) {
    draw_part(side, 0, 0.27, 0.14, 0.14, {16, 16, 18});
    draw_part(side, 0.72, 0.86, 0.16, 0.16, {255, 176, 90});
  }
}

}  // namespace cudavision
