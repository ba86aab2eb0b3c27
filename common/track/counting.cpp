#include "common/track/counting.hpp"

#include <cmath>

namespace cudavision::track {
namespace {

double get_length(const Line& line) {
  return std::hypot(line.to.x - line.from.x, line.to.y - line.from.y);
}

// Positive on the forward side.
double compute_signed_distance(const Line& line, Point2d point) {
  return ((line.to.x - line.from.x) * (point.y - line.from.y) -
          (line.to.y - line.from.y) * (point.x - line.from.x)) /
         get_length(line);
}

}  // namespace

// Changes sides. It is a crossing if the path went between the line's ends.
std::optional<bool> LineCrossingState::cross(const Line& line, Point2d anchor) {
  const double before = compute_signed_distance(line, last_on_side_);
  const double fraction = before / (before - compute_signed_distance(line, anchor));
  const Point2d intersection{last_on_side_.x + fraction * (anchor.x - last_on_side_.x),
                             last_on_side_.y + fraction * (anchor.y - last_on_side_.y)};
  const double position = ((line.to.x - line.from.x) * (intersection.x - line.from.x) +
                           (line.to.y - line.from.y) * (intersection.y - line.from.y)) /
                          get_length(line);
  side_ = -side_;
  last_on_side_ = anchor;
  pending_time_.reset();
  if (position < 0 || position > get_length(line)) return std::nullopt;
  return side_ > 0;
}

std::optional<bool> LineCrossingState::update_crossing(const Line& line, Point2d anchor,
                                                       double scale) {
  const double distance = compute_signed_distance(line, anchor);
  const bool is_outside_band = std::abs(distance) > scale / 2;
  if (side_ == 0) side_ = distance > 0 ? 1 : -1;
  if (distance * side_ >= 0) {
    last_on_side_ = anchor;
    is_in_hysteresis_band_ = is_in_hysteresis_band_ && !is_outside_band;
    return std::nullopt;
  }
  if (is_in_hysteresis_band_ && !is_outside_band) return std::nullopt;
  is_in_hysteresis_band_ = !is_outside_band;
  return cross(line, anchor);
}

std::optional<bool> LineCrossingState::update_debounced_crossing(const Line& line, Point2d anchor,
                                                                 double scale, uint64_t now) {
  constexpr double kMargin = 0.15;  // in box scales
  constexpr uint64_t kDwellTime = kSecond;
  const double distance = compute_signed_distance(line, anchor);
  if (side_ == 0) side_ = distance > 0 ? 1 : -1;
  if (distance * side_ >= 0) {
    last_on_side_ = anchor;
    pending_time_.reset();
    return std::nullopt;
  }
  pending_anchor_ = anchor;
  if (!pending_time_) pending_time_ = now;
  const bool has_lasted = now - *pending_time_ >= kDwellTime;
  return std::abs(distance) > kMargin * scale || has_lasted ? cross(line, anchor) : std::nullopt;
}

std::optional<bool> LineCrossingState::finish(const Line& line) {
  return pending_time_ ? cross(line, pending_anchor_) : std::nullopt;
}

bool is_in_zone(const Polygon& zone, Point2d anchor, double scale, bool was_inside) {
  if (zone.contains(anchor)) return true;
  if (!was_inside) return false;
  const double margin = scale / 2;
  for (const Point2d offset :
       {Point2d{-margin, 0}, Point2d{margin, 0}, Point2d{0, -margin}, Point2d{0, margin}}) {
    if (zone.contains({anchor.x + offset.x, anchor.y + offset.y})) return true;
  }
  return false;
}

}  // namespace cudavision::track
