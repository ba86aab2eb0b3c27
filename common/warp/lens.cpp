#include "common/warp/lens.hpp"

namespace cudavision::warp {
namespace {

// Samples the radial distortion by angle until it stops increasing.
double find_max_valid_radius_squared(Distortion<double> radial) {
  constexpr int kSteps = 2048;
  constexpr double kMaxRadiusSquared = 1e8;  // its cube fits in float
  radial.max_valid_radius_squared = kMaxRadiusSquared;
  if (radial.model == LensModel::kPinhole) radial.k[2] = radial.k[3] = 0;
  const auto get_radius = [](int step) { return std::tan(std::numbers::pi / 2 * step / kSteps); };
  double previous = 0;
  for (int step = 1; step < kSteps; ++step) {
    const double distorted = radial.distort({get_radius(step), 0}).x;
    if (!(distorted > previous)) return get_radius(step - 1) * get_radius(step - 1);
    previous = distorted;
  }
  return kMaxRadiusSquared;
}

}  // namespace

Lens::Lens(const Matrix& camera, LensModel model, const std::array<double, 8>& coefficients)
    : camera(camera), distortion{model, coefficients, 0} {
  distortion.max_valid_radius_squared = find_max_valid_radius_squared(distortion);
}

// Newton's method from the optical axis. Steps are halved until they reduce the residual and stay
// in the valid range.
std::optional<Vector> Lens::undistort(const Vector& pixel) const {
  const Vector target = camera.inverse() * pixel;
  const auto compute_residual = [&](const Vector& ray) {
    const auto [x, y] = distortion.distort({ray.x, ray.y});
    return Vector{x, y, 1} - target;
  };
  Vector ray{0, 0, 1};
  for (int iteration = 0; iteration < 60; ++iteration) {
    const Vector error = compute_residual(ray);
    if (error.dot(error) < 1e-18) return camera * ray;
    constexpr double kFiniteDifferenceStep = 1e-7;
    const auto differentiate = [&](const Vector& axis) {
      return (compute_residual(ray + axis * kFiniteDifferenceStep) - error) *
             (1 / kFiniteDifferenceStep);
    };
    Vector step =
        Matrix::from_columns(differentiate({1, 0, 0}), differentiate({0, 1, 0}), {0, 0, 1})
            .inverse() *
        error;
    const auto reduces_residual = [&](const Vector& next) {
      return distortion.is_in_valid_range({next.x, next.y}) &&
             compute_residual(next).dot(compute_residual(next)) < error.dot(error);
    };
    for (int halvings = 0; !reduces_residual(ray - step); step = step * 0.5) {
      if (++halvings > 20) return std::nullopt;
    }
    ray = ray - step;
  }
  return std::nullopt;
}

}  // namespace cudavision::warp
