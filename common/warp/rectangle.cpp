#include "common/warp/rectangle.hpp"

#include <cmath>

namespace cudavision::warp {
namespace {

// A log-normal prior for the focal length in frame diagonals. Its median is a phone's main camera.
constexpr double kMedianFocalLength = 0.65, kLogFocalLengthDeviation = 0.35;
// Of the cosine between the rectangle's axes, which is 0 but for errors in the corners' positions.
constexpr double kCosineDeviation = 0.02;

double compute_length(const Vector& vector) { return std::sqrt(vector.dot(vector)); }

}  // namespace

double compute_aspect_ratio(const Matrix& square_to_rays) {
  return compute_length(square_to_rays.column(0)) / compute_length(square_to_rays.column(1));
}

// Selects the most probable focal length. The prior decides where two sides are nearly parallel,
// because the axes are then orthogonal at any focal length.
double estimate_aspect_ratio(const Matrix& square_to_rays) {
  constexpr int kStepsPerDeviation = 50, kMaxSteps = 5 * kStepsPerDeviation;
  double min_cost = INFINITY;
  double ratio = 1;
  for (int step = -kMaxSteps; step <= kMaxSteps; ++step) {
    const double deviations = 1.0 * step / kStepsPerDeviation;
    const double focal_length =
        kMedianFocalLength * std::exp(deviations * kLogFocalLengthDeviation);
    const Matrix rays = Matrix{{1, 0, 0, 0, 1, 0, 0, 0, focal_length}} * square_to_rays;
    const double cosine = rays.column(0).dot(rays.column(1)) /
                          (compute_length(rays.column(0)) * compute_length(rays.column(1)));
    const double cost = std::hypot(cosine / kCosineDeviation, deviations);
    if (cost >= min_cost) continue;
    min_cost = cost;
    ratio = compute_aspect_ratio(rays);
  }
  return ratio;
}

}  // namespace cudavision::warp
