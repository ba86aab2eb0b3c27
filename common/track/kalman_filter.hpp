#pragma once

#include "common/track/box.hpp"

namespace cudavision::track {

// A constant-velocity Kalman filter for a box. Variances are in box scales squared, so near and far
// objects behave alike.
class KalmanFilter {
 public:
  explicit KalmanFilter(const Detection& first)
      : noise_(first.is_blob ? kBlobNoise : kDetectorNoise),
        center_(first.box.center()),
        width_(first.box.width()),
        height_(first.box.height()),
        position_variance_(get_measurement_variance(first.confidence)),
        velocity_variance_(noise_.initial_velocity) {}

  Box box() const { return Box::from_center(center_, width_, height_); }
  Point2d velocity() const { return velocity_; }  // pixels per second

  void predict(double seconds) {
    shift({velocity_.x * seconds, velocity_.y * seconds});
    position_variance_ +=
        seconds * (2 * covariance_ + seconds * (velocity_variance_ + seconds * noise_.process / 3));
    covariance_ += seconds * (velocity_variance_ + seconds * noise_.process / 2);
    velocity_variance_ += seconds * noise_.process;
  }

  void shift(Point2d offset) { center_ = {center_.x + offset.x, center_.y + offset.y}; }

  // The innovation variance of the center along one axis.
  double get_variance(double confidence = 1) const {
    return position_variance_ + get_measurement_variance(confidence);
  }

  void correct(const Box& measured, double confidence) {
    const double position_gain = position_variance_ / get_variance(confidence);
    const double velocity_gain = covariance_ / get_variance(confidence);
    const Point2d innovation{measured.center().x - center_.x, measured.center().y - center_.y};
    shift({position_gain * innovation.x, position_gain * innovation.y});
    velocity_ = {velocity_.x + velocity_gain * innovation.x,
                 velocity_.y + velocity_gain * innovation.y};
    width_ += position_gain * (measured.width() - width_);
    height_ += position_gain * (measured.height() - height_);
    velocity_variance_ -= velocity_gain * covariance_;
    covariance_ *= 1 - position_gain;
    position_variance_ *= 1 - position_gain;
  }

 private:
  struct Noise {
    double measurement;       // the variance of a certain detection's center
    double process;           // the velocity variance added per second
    double initial_velocity;  // a variance; if it is large, the second measurement determines the
                              // velocity
    double zero_confidence_factor;  // on the measurement variance
  };
  static constexpr Noise kBlobNoise{0.005, 0.3, 100, 0};
  static constexpr Noise kDetectorNoise{0.002, 0.1, 10, 20};

  // A weak detection is often of a partly hidden object.
  double get_measurement_variance(double confidence) const {
    return noise_.measurement * (1 + noise_.zero_confidence_factor * (1 - confidence));
  }

  Noise noise_;
  Point2d center_, velocity_{0, 0};
  double width_, height_;
  double position_variance_, covariance_ = 0, velocity_variance_;
};

}  // namespace cudavision::track
