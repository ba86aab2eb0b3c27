#include "common/shots/detector.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace cudavision::shots {
namespace {

// The dissimilarity that scores the default threshold, for adjacent and for distant frames.
constexpr double kCutDissimilarity = 0.26;
constexpr double kGradualDissimilarity = 0.22;
// The amount by which a cut's dissimilarity must exceed that of the motion before it.
constexpr double kCutMargin = 0.19;

constexpr std::array kDissolveLengths{200 * kMillisecond, 400 * kMillisecond, 800 * kMillisecond,
                                      1600 * kMillisecond};
// Long enough to distinguish a finished transition from one with a repeated frame.
constexpr uint64_t kSettleTime = 80 * kMillisecond;

// In 8-bit luma: a thumbnail with a lower standard deviation has no structure to compare.
constexpr double kMaxFlatDeviation = 4;
// A flat frame is blank if its mean luma, or its deviation relative to that, is lower.
constexpr double kMaxBlankMean = 6;
constexpr double kMaxBlankContrast = 0.04;
// A repeat differs by codec noise alone, in histogram distance and in mean squared luma.
constexpr double kMaxRepeatDistance = 0.5;
// Identical frames that last longer than this are a static shot, not repeats.
constexpr uint64_t kMaxRepeatTime = 200 * kMillisecond;

// A blended or flashing frame would otherwise report one cut twice.
constexpr uint64_t kMinCutInterval = 100 * kMillisecond;
// The histogram distance that is a cut between two flat colors.
constexpr double kFlatCutColorChange = 0.9;
// The frames over which the motion before a cut is measured.
constexpr int kMotionHistorySize = 5;

// Maps `strength` to [0, 1), with 1 mapped to the default threshold.
double to_score(double strength) {
  strength = max(strength, 0.0);
  return strength / (strength + 1 / kDefaultThreshold - 1);
}

bool is_flat(const Thumbnail& thumbnail) { return thumbnail.deviation() < kMaxFlatDeviation; }

// A dim scene keeps its relative contrast, and a flat color is content, so neither is blank.
bool is_blank(const FrameFeatures& features) {
  const Thumbnail& thumbnail = features.thumbnail;
  return is_flat(thumbnail) && !features.is_colorful &&
         (thumbnail.mean() < kMaxBlankMean ||
          thumbnail.deviation() < kMaxBlankContrast * thumbnail.mean());
}

// Frame rate conversion repeats frames, which would make a shot's motion seem smaller.
bool is_repeat(const FrameFeatures& features, const FrameFeatures& last, uint64_t max_interval) {
  return features.time - last.time < max_interval && features.color_change < kMaxRepeatDistance &&
         compute_squared_distance(features.thumbnail, last.thumbnail) < kMaxRepeatDistance;
}

}  // namespace

const Detector::HistoryEntry& Detector::find_history_entry(uint64_t time) const {
  const auto after = std::ranges::upper_bound(history_, time, {}, &HistoryEntry::time);
  return after == history_.begin() ? *after : *std::prev(after);
}

ShotBoundaryScore Detector::score_cut(const HistoryEntry& entry) const {
  const HistoryEntry& last = history_.back();
  if (has_just_cut_ && entry.time - last.time < kMinCutInterval) return {};
  if (is_flat(entry.thumbnail) && is_flat(last.thumbnail) && entry.is_colorful && last.is_colorful)
    return {to_score(entry.color_change / kFlatCutColorChange), Transition::kCut,
            entry.stream_time};

  double recent_dissimilarity = 0;
  for (const HistoryEntry& earlier :
       history_ | std::views::reverse | std::views::take(kMotionHistorySize))
    recent_dissimilarity = max(recent_dissimilarity, earlier.dissimilarity);
  // Color change only scales the structural change, because noise and lighting also cause it.
  const double weight = 1 + entry.color_change / 2;
  double strength = min(entry.dissimilarity * weight / kCutDissimilarity,
                        (entry.dissimilarity * weight - recent_dissimilarity) / kCutMargin);
  // Reject flashes: the frame after one matches a frame from just before it.
  for (size_t age = 2; age <= min<size_t>(history_.size(), 3) && strength > 0.5; ++age) {
    const HistoryEntry& earlier = history_[history_.size() - age];
    strength = min(strength, compute_dissimilarity(entry.thumbnail, earlier.thumbnail) * weight /
                                 kCutDissimilarity);
  }
  return {to_score(strength), Transition::kCut, entry.stream_time};
}

std::optional<ShotBoundaryScore> Detector::score_fade_in(const FrameFeatures& features) {
  // Fractions of the previous shot's contrast. Below the first it has faded out, above the second
  // its fade-out had not begun, and at the third the fade-in is complete enough to compare.
  constexpr double kFadedContrast = 0.6;
  constexpr double kFullContrast = 0.9;
  constexpr double kRecoveredContrast = 0.75;
  constexpr double kMinContrastGrowth = 1.01;  // a smaller factor between frames is noise
  constexpr double kSuddenContrastStep = 12;   // 8-bit luma; too fast for a fade

  const auto get_contrast = [](const HistoryEntry& entry) { return entry.thumbnail.deviation(); };
  double max_contrast = 0;
  for (const HistoryEntry& entry : history_)
    max_contrast = max(max_contrast, entry.time >= shot_start_ ? get_contrast(entry) : 0);
  // The previous shot's last frame or, if it faded out, its last frame at full contrast.
  const bool faded_out = get_contrast(history_.back()) < kFadedContrast * max_contrast;
  const auto before =
      std::find_if(history_.rbegin(), history_.rend(), [&](const HistoryEntry& entry) {
        return !faded_out || get_contrast(entry) >= kFullContrast * max_contrast;
      });

  const double contrast = features.thumbnail.deviation();
  const bool is_increasing = contrast > blank_interval_->contrast * kMinContrastGrowth;
  const bool is_sudden = contrast > blank_interval_->contrast + kSuddenContrastStep;
  const bool has_settled =
      !is_increasing && features.time - blank_interval_->last_increase_time >= kSettleTime;
  if (!is_sudden && !has_settled && contrast < kRecoveredContrast * get_contrast(*before)) {
    if (is_increasing) blank_interval_ = {blank_interval_->stream_time, contrast, features.time};
    return std::nullopt;
  }
  return ShotBoundaryScore{to_score(compute_dissimilarity(features.thumbnail, before->thumbnail) /
                                    kGradualDissimilarity),
                           Transition::kFade,
                           faded_out ? before->stream_time : blank_interval_->stream_time};
}

// A dissolve's frames are linear blends of its first and last, with a steadily rising factor.
std::optional<Detector::Dissolve> Detector::find_dissolve(const FrameFeatures& features) const {
  constexpr double kMinChangedFraction = 0.5;  // of the frame; less is a moving object
  constexpr double kMinDistance = 64;       // mean squared luma; below it, noise dominates the fit
  constexpr double kMaxFitResidual = 0.09;  // of the squared distance; more is motion
  constexpr double kMaxBlendStep = 0.7;     // of the blend in a quarter of its time; more is a cut

  const Thumbnail& to = features.thumbnail;
  for (const uint64_t length : kDissolveLengths) {
    if (features.time - shot_start_ < length) break;
    const HistoryEntry& from = find_history_entry(features.time - length);
    if (estimate_changed_fraction(to, from.thumbnail) < kMinChangedFraction) continue;
    const double distance = compute_squared_distance(from.thumbnail, to);
    if (distance < kMinDistance) continue;
    double previous_blend = 0;
    double max_blend_step = 0;
    double linear_fit_residual = 0;
    for (uint64_t quarters = 3; quarters > 0 && linear_fit_residual < kMaxFitResidual; --quarters) {
      const Thumbnail& intermediate =
          find_history_entry(features.time - length * quarters / 4).thumbnail;
      const double blend_factor = compute_blend_factor(from.thumbnail, intermediate, to);
      linear_fit_residual += (compute_squared_distance(from.thumbnail, intermediate) / distance -
                              blend_factor * blend_factor) /
                             3;
      max_blend_step =
          max(max_blend_step, blend_factor - std::exchange(previous_blend, blend_factor));
    }
    if (linear_fit_residual >= kMaxFitResidual ||
        max(max_blend_step, 1 - previous_blend) > kMaxBlendStep)
      continue;
    // Test both directions: an object that enters or leaves makes only one of them dissimilar.
    double dissimilarity = compute_dissimilarity(to, from.thumbnail);
    if (dissimilarity > kGradualDissimilarity)
      dissimilarity = min(dissimilarity, compute_dissimilarity(from.thumbnail, to));
    if (dissimilarity <= kGradualDissimilarity) continue;
    // Motion biases the first frames' blend factors, so extrapolate the start from the middle
    // third.
    const auto find_blend_time = [&](double blend_factor) {
      const auto past = std::ranges::find_if(history_, [&](const HistoryEntry& entry) {
        return entry.time >= from.time &&
               compute_blend_factor(from.thumbnail, entry.thumbnail, to) > blend_factor;
      });
      return past != history_.end() ? past->time : features.time;
    };
    const uint64_t third = find_blend_time(1 / 3.0);
    const uint64_t start = third - min(find_blend_time(2 / 3.0) - third, third - from.time);
    return Dissolve{{to_score(dissimilarity / kGradualDissimilarity), Transition::kDissolve,
                     find_history_entry(start).stream_time},
                    from};
  }
  return std::nullopt;
}

bool Detector::is_still_dissolving(const FrameFeatures& features, const HistoryEntry& from) const {
  const uint64_t elapsed = features.time - from.time;
  const HistoryEntry& recent_entry = find_history_entry(features.time - kSettleTime);
  const double linear_blend_step =
      static_cast<double>(features.time - recent_entry.time) / static_cast<double>(elapsed);
  return elapsed < 3 * kDissolveLengths.back() &&
         1 - compute_blend_factor(from.thumbnail, recent_entry.thumbnail, features.thumbnail) >
             linear_blend_step / 2;
}

ShotBoundaryScore Detector::score_dissolve(const FrameFeatures& features, double threshold) {
  if (!dissolve_) dissolve_ = find_dissolve(features);
  if (!dissolve_) return {};
  if (dissolve_->boundary.score > threshold && is_still_dissolving(features, dissolve_->from))
    return {};
  const ShotBoundaryScore boundary = dissolve_->boundary;
  dissolve_.reset();
  return boundary;
}

void Detector::append_history(const HistoryEntry& entry) {
  constexpr size_t kMinHistorySize = 8;    // frames; enough for score_cut() at any frame rate
  constexpr size_t kMaxHistorySize = 512;  // frames; bounds memory if timestamps stop advancing

  history_.push_back(entry);
  while (history_.size() > kMaxHistorySize ||
         (history_.size() > kMinHistorySize &&
          entry.time - history_[1].time > kDissolveLengths.back())) {
    history_.pop_front();
  }
}

ShotBoundaryScore Detector::update(const FrameFeatures& features, double threshold) {
  if (!history_.empty() && features.time < history_.back().time) *this = {};
  if (is_blank(features)) {
    blank_interval_ = {blank_interval_ ? blank_interval_->stream_time : features.stream_time,
                       features.thumbnail.deviation(), features.time};
    dissolve_.reset();
    return {};
  }
  HistoryEntry entry{features};
  ShotBoundaryScore boundary;
  if (history_.empty()) {
    shot_start_ = features.time;
  } else if (blank_interval_) {
    const std::optional<ShotBoundaryScore> fade_in = score_fade_in(features);
    if (!fade_in) return {};
    boundary = *fade_in;
    shot_start_ = features.time;
  } else {
    if (is_repeat(features, history_.back(), dissolve_ ? kSettleTime : kMaxRepeatTime)) return {};
    entry.dissimilarity = compute_dissimilarity(features.thumbnail, history_.back().thumbnail);
    boundary = score_cut(entry);
    if (boundary.score <= threshold)
      boundary = std::ranges::max(boundary, score_dissolve(features, threshold), {},
                                  &ShotBoundaryScore::score);
  }
  blank_interval_.reset();
  has_just_cut_ = boundary.score > threshold && boundary.transition == Transition::kCut;
  if (boundary.score > threshold) {
    entry.dissimilarity = 0;
    shot_start_ = features.time;
    dissolve_.reset();
  }
  append_history(entry);
  return boundary;
}

}  // namespace cudavision::shots
