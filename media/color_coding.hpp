#pragma once

#include <gst/video/video.h>

#include <algorithm>
#include <array>

namespace cudavision::media {

using Color = std::array<float, 3>;
using ColorMatrix = std::array<Color, 3>;

inline Color operator*(const ColorMatrix& matrix, const Color& color) {
  const auto dot = [&](const Color& row) {
    return row[0] * color[0] + row[1] * color[1] + row[2] * color[2];
  };
  return {dot(matrix[0]), dot(matrix[1]), dot(matrix[2])};
}

// Converts between nonlinear RGB from 0 to 1 and the samples that GStreamer unpacks from a format,
// as a fraction of their type's range. GStreamer's own matrices have only 8 bits.
class ColorCoding {
 public:
  explicit ColorCoding(const GstVideoInfo& info);

  Color to_rgb(const Color& samples) const {
    return to_rgb_ *
           Color{samples[0] - offsets_[0], samples[1] - offsets_[1], samples[2] - offsets_[2]};
  }

  Color to_samples(const Color& rgb) const {
    const Color scaled = to_samples_ * rgb;
    return {scaled[0] + offsets_[0], scaled[1] + offsets_[1], scaled[2] + offsets_[2]};
  }

 private:
  ColorMatrix to_rgb_{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, to_samples_ = to_rgb_;
  Color offsets_{};
};

// Rounds and clamps a fraction of `max_code`.
inline uint16_t quantize(float fraction, float max_code) {
  return static_cast<uint16_t>(std::clamp(fraction * max_code + 0.5F, 0.0F, max_code));
}

}  // namespace cudavision::media
