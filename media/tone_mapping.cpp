#include "media/tone_mapping.hpp"

#include <tbb/parallel_for.h>

#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "media/callbacks.hpp"
#include "media/color_coding.hpp"
#include "media/elements.hpp"

namespace cudavision::media {
namespace {

// In cd/m2, from ITU-R BT.2408 and BT.2100.
constexpr double kReferenceWhite = 203, kPqPeak = 10000, kHlgPeak = 1000;
// Relative to reference white. Light below the knee is unchanged, and the rest is compressed so
// that the peak, 1000 cd/m2, becomes 1.
constexpr double kKnee = 0.5, kPeak = kHlgPeak / kReferenceWhite;

// In linear light, from ITU-R BT.2407 and BT.2100.
constexpr ColorMatrix kBt2020ToBt709{
    {{1.6605F, -0.5876F, -0.0728F}, {-0.1246F, 1.1329F, -0.0083F}, {-0.0182F, -0.1006F, 1.1187F}}};
constexpr Color kBt2020Luminance{0.2627F, 0.678F, 0.0593F};

// A function on [0, 1], tabulated.
class Curve {
 public:
  template <class Function>
  explicit Curve(Function function) {
    for (size_t i = 0; i <= kMaxIndex; ++i)
      values_.push_back(static_cast<float>(function(1.0 * i / kMaxIndex)));
  }

  float operator()(float argument) const { return values_[quantize(argument, kMaxIndex)]; }

 private:
  static constexpr size_t kMaxIndex = 4095;

  std::vector<float> values_;
};

// Reinhard's curve with a white point, which continues the identity smoothly.
double compress_highlight(double light) {
  if (light <= kKnee) return light;
  constexpr double kWhite = (kPeak - kKnee) / (1 - kKnee);
  const double excess = (light - kKnee) / (1 - kKnee);
  return kKnee + (1 - kKnee) * excess * (1 + excess / (kWhite * kWhite)) / (1 + excess);
}

GstVideoInfo to_standard_range(GstVideoInfo info, bool is_image) {
  if (GST_VIDEO_INFO_IS_YUV(&info)) info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT709;
  info.colorimetry.transfer = is_image ? GST_VIDEO_TRANSFER_SRGB : GST_VIDEO_TRANSFER_BT709;
  info.colorimetry.primaries = GST_VIDEO_COLOR_PRIMARIES_BT709;
  return info;
}

class ToneMapper {
 public:
  ToneMapper(const GstVideoInfo& input, bool is_image)
      : input_(input),
        output_(to_standard_range(input, is_image)),
        input_coding_(input_),
        output_coding_(output_),
        is_hlg_(input.colorimetry.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67),
        to_light_([&](double signal) {
          return gst_video_transfer_function_decode(input.colorimetry.transfer, signal) *
                 (is_hlg_ ? 1 : kPqPeak / kHlgPeak);
        }),
        to_signal_([&](double root) {
          const double light = compress_highlight(root * root * kPeak);
          return is_image ? gst_video_transfer_function_encode(GST_VIDEO_TRANSFER_SRGB, light)
                          : std::pow(light, 1 / 2.4);
        }),
        pool_(gst_buffer_pool_new()) {
    GstStructure* config = gst_buffer_pool_get_config(pool_.get());
    gst_buffer_pool_config_set_params(config, nullptr, output_.size, 0, 0);
    gst_buffer_pool_set_config(pool_.get(), config);
    gst_buffer_pool_set_active(pool_.get(), TRUE);
  }

  const GstVideoInfo& output_info() const { return output_; }

  // Returns a new buffer, or null if `buffer` cannot be mapped.
  GstBuffer* map_frame(GstBuffer* buffer) const {
    GstVideoFrame in;
    if (!gst_video_frame_map(&in, &input_, buffer, GST_MAP_READ)) return nullptr;
    GstBuffer* result = nullptr;
    GstVideoFrame out;
    gst_buffer_pool_acquire_buffer(pool_.get(), &result, nullptr);
    gst_buffer_copy_into(result, buffer, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    gst_video_frame_map(&out, &output_, result, GST_MAP_WRITE);
    const bool is_8bit = gst_video_format_get_info(input_.finfo->unpack_format)->bits == 8;
    constexpr int kTaskPixelCount = 32768;
    tbb::parallel_for(tbb::blocked_range(0, input_.height, kTaskPixelCount / input_.width + 1),
                      [&](const auto& rows) {
                        is_8bit ? map_rows<uint8_t>(in, out, rows)
                                : map_rows<uint16_t>(in, out, rows);
                      });
    gst_video_frame_unmap(&out);
    gst_video_frame_unmap(&in);
    return result;
  }

 private:
  // Light is a fraction of the peak. Tables take its square root, which keeps shadows precise.
  Color map_color(Color color) const {
    for (float& value : color) value = to_light_(value);
    const float gain =
        is_hlg_ ? hlg_gain_(std::sqrt((ColorMatrix{kBt2020Luminance} * color)[0])) : 1;
    if (input_.colorimetry.primaries != GST_VIDEO_COLOR_PRIMARIES_BT709)
      color = kBt2020ToBt709 * color;
    // For each channel, so that highlights fade to white.
    for (float& value : color) value = to_signal_(std::sqrt(std::max(gain * value, 0.0F)));
    return color;
  }

  template <class Sample>
  void map_rows(const GstVideoFrame& in, GstVideoFrame& out,
                const tbb::blocked_range<int>& rows) const {
    constexpr float kMaxCode = std::numeric_limits<Sample>::max(), kUnit = 1 / kMaxCode;
    const GstVideoFormatInfo* format = input_.finfo;
    // Alpha is first.
    std::vector<std::array<Sample, 4>> pixels(input_.width);
    for (int y = rows.begin(); y < rows.end(); ++y) {
      format->unpack_func(format, GST_VIDEO_PACK_FLAG_NONE, pixels.data(), in.data, in.info.stride,
                          0, y, input_.width);
      for (std::array<Sample, 4>& pixel : pixels) {
        const Color color = output_coding_.to_samples(map_color(
            input_coding_.to_rgb({pixel[1] * kUnit, pixel[2] * kUnit, pixel[3] * kUnit})));
        for (size_t i = 0; i < color.size(); ++i) pixel[i + 1] = quantize(color[i], kMaxCode);
      }
      format->pack_func(format, GST_VIDEO_PACK_FLAG_NONE, pixels.data(), 0, out.data,
                        out.info.stride, input_.chroma_site, y, input_.width);
    }
  }

  GstVideoInfo input_, output_;
  ColorCoding input_coding_, output_coding_;
  bool is_hlg_;
  Curve to_light_, to_signal_;
  // HLG's system gamma of 1.2 applies to luminance.
  Curve hlg_gain_{[](double root) { return std::pow(root * root, 0.2); }};
  Ptr<GstBufferPool> pool_;
};

}  // namespace

GstElement* add_tone_mapper(GstElement* pipeline, bool is_image) {
  GstElement* element = add_element(pipeline, "capsfilter caps=video/x-raw");
  add_probe(
      get_pad(element, "sink"), GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      [is_image, mapper = std::shared_ptr<ToneMapper>()](GstPadProbeInfo* probe) mutable {
        if (const GstCaps* caps = get_event_caps(probe)) {
          const GstVideoInfo info = get_video_info(caps);
          mapper = is_hdr(info.colorimetry.transfer) ? std::make_shared<ToneMapper>(info, is_image)
                                                     : nullptr;
          if (mapper)
            replace_data(probe, gst_event_new_caps(
                                    adopt(gst_video_info_to_caps(&mapper->output_info())).get()));
        } else if (get_buffer(probe) != nullptr && mapper) {
          GstBuffer* mapped = mapper->map_frame(get_buffer(probe));
          if (mapped == nullptr) return GST_PAD_PROBE_DROP;
          replace_data(probe, mapped);
        }
        return GST_PAD_PROBE_OK;
      });
  return element;
}

}  // namespace cudavision::media
