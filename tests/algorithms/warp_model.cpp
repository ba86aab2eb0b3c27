#include "tests/algorithms/warp_model.hpp"

#include <glib.h>

#include <algorithm>

namespace cudavision::test {
namespace {

double evaluate_kernel(Interpolation interpolation, double offset) {
  const double d = std::abs(offset);
  if (interpolation == Interpolation::kNearest) return offset > -0.5 && offset <= 0.5 ? 1 : 0;
  if (interpolation == Interpolation::kLinear) return std::max(1 - d, 0.0);
  constexpr double kA = -0.75;
  if (d <= 1) return ((kA + 2) * d - (kA + 3)) * d * d + 1;
  return d < 2 ? kA * (((d - 5) * d + 8) * d - 4) : 0;
}

// The formulas of OpenCV's documentation. Returns nullopt beyond the horizon or the valid radius.
std::optional<cv::Point2d> map_to_source(const WarpMap& map, cv::Point2d pixel) {
  const cv::Vec3d p =
      cv::Matx33d(map.output_to_input.entries.data()) * cv::Vec3d(pixel.x, pixel.y, 1);
  if (p[2] <= 0) return std::nullopt;
  if (!map.lens) return cv::Point2d(p[0] / p[2], p[1] / p[2]);
  const cv::Matx33d camera(map.lens->camera.entries.data());
  const std::array<double, 8>& k = map.lens->distortion.k;
  const cv::Vec3d ray = camera.inv() * p / p[2];
  const double x = ray[0];
  const double y = ray[1];
  const double r = std::hypot(x, y);
  if (r * r >= map.lens->distortion.max_valid_radius_squared) return std::nullopt;
  const auto series = [](double t, double a, double b, double c, double d) {
    return 1 + a * std::pow(t, 2) + b * std::pow(t, 4) + c * std::pow(t, 6) + d * std::pow(t, 8);
  };
  const bool is_fisheye = map.lens->distortion.model == warp::LensModel::kFisheye;
  const double gain =
      is_fisheye ? (r > 0 ? std::atan(r) / r : 1) * series(std::atan(r), k[0], k[1], k[2], k[3])
                 : series(r, k[0], k[1], k[4], 0) / series(r, k[5], k[6], k[7], 0);
  cv::Vec3d distorted(x * gain, y * gain, 1);
  if (!is_fisheye)
    distorted += cv::Vec3d(2 * k[2] * x * y + k[3] * (r * r + 2 * x * x),
                           k[2] * (r * r + 2 * y * y) + 2 * k[3] * x * y, 0);
  return cv::Point2d((camera * distorted)[0], (camera * distorted)[1]);
}

// Returns the taps' offsets, as fractions of a step of `length` pixels, and their weights.
std::vector<std::pair<double, double>> make_box_filter(double length, double limit,
                                                       bool adds_boxes_early) {
  length -= 1 / 256.0;
  length = std::clamp(
      length + (adds_boxes_early ? std::clamp(std::min(length - 1, 4 - length), 0.0, 1.0) / 2 : 0),
      1.0, limit);
  length = std::min(std::floor(length) + 4 * (length - std::floor(length)), std::ceil(length));
  std::vector<std::pair<double, double>> points;
  for (int outer = 0; outer < length; outer += 2) {
    const double remaining = length - outer;
    for (const double side : {-0.5, 0.5})
      points.emplace_back(side * std::max(remaining - 1, 0.0) / length,
                          std::min(remaining, 2.0) / 2 / length);
  }
  return points;
}

// A sample times its alpha, from 0 to 1, and that alpha.
using Premultiplied = cv::Vec2d;

// The warp of one component, in the coordinates of its samples.
struct Model {
  const WarpParams& params;
  cv::Mat1i samples;
  cv::Mat1i alphas;  // empty if color is not weighted by alpha
  Premultiplied border;
  int max_value;
  cv::Point2d step, site, frame;

  cv::Point2d to_frame(cv::Point2d position) const {
    return {position.x * step.x + site.x, position.y * step.y + site.y};
  }

  std::optional<cv::Point2d> get_source(cv::Point2d position) const {
    const std::optional<cv::Point2d> from = map_to_source(params.map, to_frame(position));
    if (!from) return std::nullopt;
    return cv::Point2d((from->x - site.x) / step.x, (from->y - site.y) / step.y);
  }

  Premultiplied sample_at(cv::Point2d position) const {
    position = {std::clamp(position.x, -5.0, samples.cols + 5.0),
                std::clamp(position.y, -5.0, samples.rows + 5.0)};
    Premultiplied sum;
    for (int row = cvFloor(position.y) - 1; row <= cvFloor(position.y) + 2; ++row) {
      const double row_weight = evaluate_kernel(params.interpolation, row - position.y);
      for (int column = cvFloor(position.x) - 1;
           row_weight != 0 && column <= cvFloor(position.x) + 2; ++column) {
        const cv::Point neighbor(std::clamp(column, 0, samples.cols - 1),
                                 std::clamp(row, 0, samples.rows - 1));
        const double alpha = alphas.empty() ? 1 : alphas(neighbor) / 255.0;
        sum += Premultiplied(samples(neighbor), 1) * alpha *
               evaluate_kernel(params.interpolation, column - position.x) * row_weight;
      }
    }
    if (sum[1] <= 0) return {};
    return Premultiplied(std::clamp<double>(sum[0] / sum[1], 0, max_value), 1) *
           std::min(sum[1], 1.0);
  }

  // In pixels of the frame, along each axis.
  cv::Point2d compute_distance_outside(cv::Point2d position) const {
    const cv::Point2d pixel = to_frame(position);
    return {std::max(-0.5 - pixel.x, pixel.x - frame.x + 0.5),
            std::max(-0.5 - pixel.y, pixel.y - frame.y + 0.5)};
  }

  // `perturbation` offsets the source position. Returns nullopt next to the horizon or the valid
  // radius, where any result is acceptable.
  std::optional<Premultiplied> pixel(cv::Point2d out, cv::Point2d perturbation) const {
    const double derivative_step = params.map.lens ? 1 : 1e-5;
    const auto center = get_source(out);
    const auto right = get_source(out + cv::Point2d(derivative_step, 0));
    const auto below = get_source(out + cv::Point2d(0, derivative_step));
    for (const cv::Point2d& neighbor : {cv::Point2d(1, 0), {0, 1}, {-1, 0}, {0, -1}}) {
      if (get_source(out + neighbor).has_value() != center.has_value()) return std::nullopt;
    }
    if (!center) return border;
    const bool is_box_filtered =
        params.antialias && params.interpolation != Interpolation::kNearest;
    const cv::Point2d horizontal =
        is_box_filtered ? (*right - *center) / derivative_step : cv::Point2d();
    const cv::Point2d vertical =
        is_box_filtered ? (*below - *center) / derivative_step : cv::Point2d();
    const cv::Point2d extent(std::max(std::abs(horizontal.x), std::abs(vertical.x)),
                             std::max(std::abs(horizontal.y), std::abs(vertical.y)));
    const cv::Point2d position = *center + perturbation;
    const cv::Point2d outside = compute_distance_outside(position);
    const auto compute_ramp = [](double distance, double extent, double length) {
      return std::clamp(1 - distance / std::clamp(extent / 2, 0.5, length), 0.0, 1.0);
    };
    double coverage =
        compute_ramp(outside.x, extent.x, frame.x) * compute_ramp(outside.y, extent.y, frame.y);
    if (params.interpolation == Interpolation::kNearest)
      coverage = std::max(outside.x, outside.y) <= 0 ? 1 : 0;
    if (params.border == Border::kReplicate) coverage = 1;

    const double limit =
        outside.x / step.x > extent.x / 2 || outside.y / step.y > extent.y / 2 ? 2 : 64;
    const cv::Matx33d m = cv::Matx33d(params.map.output_to_input.entries.data());
    const cv::Matx22d linear = m.get_minor<2, 2>(0, 0) * (1 / m(2, 2));
    const bool adds_boxes_early =
        params.map.lens || std::hypot(m(2, 0), m(2, 1)) > 1e-12 * std::abs(m(2, 2)) ||
        cv::norm(linear - cv::Matx22d(cv::Matx<int, 2, 2>(linear))) > 1e-6;
    Premultiplied mean;
    for (const auto& [v, row_weight] :
         make_box_filter(coverage > 0 ? cv::norm(vertical) : 0, limit, adds_boxes_early)) {
      for (const auto& [u, weight] :
           make_box_filter(coverage > 0 ? cv::norm(horizontal) : 0, limit, adds_boxes_early))
        mean += sample_at(position + horizontal * u + vertical * v) * weight * row_weight;
    }
    return mean * coverage + border * (1 - coverage);
  }

  // At a discontinuity, the value on either side is acceptable.
  bool accepts(cv::Point2d out, double value, double tolerance) const {
    const double perturbation = params.interpolation == Interpolation::kNearest ? 0.01 : 0.001;
    return std::ranges::any_of(
        std::array<cv::Point2d, 5>{{{0, 0}, {1, 1}, {1, -1}, {-1, 1}, {-1, -1}}},
        [&](cv::Point2d side) {
          const std::optional<Premultiplied> expected = pixel(out, side * perturbation);
          return !expected || std::abs(value - (*expected)[0]) <= tolerance;
        });
  }
};

}  // namespace

void check_warp(const HostFrame& in, const HostFrame& out, const WarpParams& params,
                double tolerance, int row_step) {
  const Frame& frame = in.view();
  const Format& format = frame.format;
  const uint32_t argb = params.border_color;
  const auto border =
      frame.to_component_values({get_byte(argb, 2), get_byte(argb, 1), get_byte(argb, 0)});
  // Half a unit is the rounding of the result.
  tolerance = params.interpolation == Interpolation::kNearest
                  ? 1e-6
                  : 0.5 + std::ldexp(tolerance, std::max(format.depth - 10, 0));
  for (int c = 0; c < (format.has_alpha ? 4 : frame.component_count()); ++c) {
    const bool is_weighted = format.has_alpha && c < 3;
    const Component layout = frame.get_component(c % 3);
    const cv::Point2d step(1 << layout.shift_x, 1 << layout.shift_y);
    const Model model{
        params,
        in.copy_samples(c),
        is_weighted ? in.copy_samples(3) : cv::Mat1i(),
        Premultiplied(c == 3 ? get_byte(argb, 3) : border[c] * get_depth_scale(format), 1) *
            (is_weighted ? get_byte(argb, 3) / 255.0 : 1),
        (1 << format.depth) - 1,
        step,
        {frame.colorimetry.cosited_x ? 0 : (step.x - 1) / 2,
         frame.colorimetry.cosited_y ? 0 : (step.y - 1) / 2},
        {1.0 * frame.size.width, 1.0 * frame.size.height}};
    const cv::Mat1i result = out.copy_samples(c);
    const cv::Mat1i alphas = is_weighted ? out.copy_samples(3) : cv::Mat1i(result.size(), 255);
    for (int y = 0; y < result.rows; y += row_step) {
      for (int x = 0; x < result.cols; ++x) {
        const cv::Point2d position(x, y);
        const double value = result(y, x) * alphas(y, x) / 255.0;
        // The product includes alpha's error, even where alpha rounded to 255.
        if (model.accepts(position, value, is_weighted ? 1.5 * tolerance : tolerance)) continue;
        g_error("%s, interpolation %d, antialias %d: component %d at %d,%d is %g, not %g",
                format.name, static_cast<int>(params.interpolation), params.antialias, c, x, y,
                value, model.pixel(position, {}).value()[0]);
      }
    }
  }
}

}  // namespace cudavision::test
