#include "media/video_encoding.hpp"

#include <memory>
#include <stdexcept>
#include <vector>

#include "common/text.hpp"
#include "media/elements.hpp"
#include "media/pipeline.hpp"
#include "media/tone_mapping.hpp"

namespace cudavision::media {
namespace {

Ptr<GstCaps> make_encoder_caps(const GstVideoInfo& first, bool keeps_depth) {
  // videoconvert cannot change the range of 16-bit gray.
  const bool keeps_colorimetry = (GST_VIDEO_INFO_IS_YUV(&first) ||
                                  (GST_VIDEO_INFO_IS_GRAY(&first) && first.finfo->depth[0] > 8)) &&
                                 (keeps_depth || !is_hdr(first.colorimetry.transfer));
  const std::string colorimetry =
      keeps_colorimetry ? take_string(gst_video_colorimetry_to_string(&first.colorimetry))
                        : "bt709";
  // 4:2:0, which every player takes, has no odd sizes.
  const std::string text = format_text(
      "video/x-raw,format={},width={},height={},pixel-aspect-ratio={}/{},colorimetry=(string){}",
      keeps_depth ? "{P010_10LE,I420_10LE}" : "{NV12,I420}", GST_ROUND_UP_2(first.width),
      GST_ROUND_UP_2(first.height), first.par_n, first.par_d, colorimetry);
  return adopt(gst_caps_from_string(text.c_str()));
}

// Returns the part of `raw` that the encoder takes, in one format, with CUDA memory first. It is
// empty if there is none.
Ptr<GstCaps> select_encoder_format(GstElement* encoder, GstCaps* raw, const GstVideoInfo& first) {
  const auto accepted = adopt(gst_pad_query_caps(get_pad(encoder, "sink"), nullptr));
  auto common = adopt(gst_caps_intersect(raw, accepted.get()));
  if (gst_caps_is_empty(common.get())) return common;
  common.reset(gst_caps_make_writable(common.release()));
  GstStructure* structure = gst_caps_get_structure(common.get(), 0);
  gst_structure_fixate_field_string(structure, "format", first.finfo->name);
  gst_structure_fixate_field(structure, "format");

  auto system = adopt(gst_caps_copy(raw));
  gst_caps_set_value(system.get(), "format", gst_structure_get_value(structure, "format"));
  auto cuda = adopt(gst_caps_copy(system.get()));
  gst_caps_set_features(cuda.get(), 0, gst_caps_features_new_single(kCudaMemoryFeature));
  if (gst_caps_is_any(accepted.get()) || !gst_caps_can_intersect(cuda.get(), accepted.get()))
    return system;
  return adopt(gst_caps_merge(cuda.release(), system.release()));
}

bool has_transparency(GstBuffer* buffer, const GstVideoInfo& info) {
  GstVideoFrame frame;
  if (!gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ)) return false;
  // Rows unpack to four components of 8 or 16 bits, with alpha first. Its top byte is tested.
  const size_t component_size = GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8 ? 2 : 1;
  std::vector<uint8_t> row(4 * component_size * info.width);
  bool is_found = false;
  for (int y = 0; y < info.height && !is_found; ++y) {
    info.finfo->unpack_func(info.finfo, GST_VIDEO_PACK_FLAG_NONE, row.data(), frame.data,
                            frame.info.stride, 0, y, info.width);
    for (size_t i = component_size - 1; i < row.size(); i += 4 * component_size)
      is_found |= row[i] != 255;
  }
  gst_video_frame_unmap(&frame);
  return is_found;
}

void report_lost_transparency(GstPad* pad, const std::function<void(const std::string&)>& on_loss) {
  // Checking every frame would slow the encoding of opaque video.
  constexpr uint64_t kCheckInterval = 25;
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER,
            [pad, on_loss, index = uint64_t{0}](GstPadProbeInfo* info) mutable {
              if (index++ % kCheckInterval != 0) return GST_PAD_PROBE_OK;
              const GstVideoInfo format =
                  get_video_info(adopt(gst_pad_get_current_caps(pad)).get());
              if (!GST_VIDEO_INFO_HAS_ALPHA(&format) || !has_transparency(get_buffer(info), format))
                return GST_PAD_PROBE_OK;
              on_loss("transparency");
              return GST_PAD_PROBE_REMOVE;
            });
}

// Muxers refuse new caps, such as the frame rate of a camera that has reconnected. Only the memory
// type may change. Without a frame rate, the last frame would have no duration.
void freeze_caps(GstPad* encoder_sink) {
  add_probe(encoder_sink, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [encoder_sink](GstPadProbeInfo* info) {
              const GstCaps* caps = get_event_caps(info);
              if (caps == nullptr) return GST_PAD_PROBE_OK;
              if (const auto current = adopt(gst_pad_get_current_caps(encoder_sink))) {
                const auto frozen = adopt(gst_caps_copy(current.get()));
                gst_caps_set_features(frozen.get(), 0,
                                      gst_caps_features_copy(gst_caps_get_features(caps, 0)));
                if (gst_caps_is_equal(frozen.get(), current.get())) return GST_PAD_PROBE_DROP;
                replace_data(info, gst_event_new_caps(frozen.get()));
              } else if (get_video_info(caps).fps_n == 0) {
                replace_frame_rate(info, kDefaultFrameRate, 1);
              }
              return GST_PAD_PROBE_OK;
            });
}

// A video of one frame has no length, so a still image is repeated after 1 s and 2 s.
void repeat_single_frame(GstPad* encoder_sink) {
  add_probe(encoder_sink, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [encoder_sink, frame = std::make_shared<Ptr<GstBuffer>>()](GstPadProbeInfo* info) {
              if (GstBuffer* buffer = get_buffer(info)) {
                if (*frame) return GST_PAD_PROBE_REMOVE;
                frame->reset(gst_buffer_ref(buffer));
              } else if (get_event(info, GST_EVENT_EOS) != nullptr && *frame) {
                const Ptr<GstBuffer> still = std::move(*frame);
                for (const GstClockTime delay : {GST_SECOND, 2 * GST_SECOND}) {
                  GstBuffer* copy = gst_buffer_copy(still.get());
                  copy->pts += delay;
                  gst_pad_chain(encoder_sink, copy);
                }
              }
              return GST_PAD_PROBE_OK;
            });
}

}  // namespace

GstPad* add_video_encoding(GstElement* pipeline, GstPad* source, const GstVideoInfo& first,
                           const EncoderRequest& request,
                           const std::function<void(const std::string&)>& on_loss) {
  const Ptr<GstCaps> raw = make_encoder_caps(first, false);
  GstElement* encoder = add_encoder(pipeline, request, raw.get());
  const unsigned depth = GST_VIDEO_INFO_COMP_DEPTH(&first, 0);
  Ptr<GstCaps> caps;
  if (depth > 8 && !request.description.empty())
    caps = select_encoder_format(encoder, make_encoder_caps(first, true).get(), first);
  const bool keeps_depth = caps && !gst_caps_is_empty(caps.get());
  if (!keeps_depth) caps = select_encoder_format(encoder, raw.get(), first);
  if (gst_caps_is_empty(caps.get()))
    throw std::runtime_error("the encoder does not take " +
                             take_string(gst_caps_to_string(raw.get())));

  std::vector<GstElement*> elements;
  if (is_hdr(first.colorimetry.transfer) && !keeps_depth) {
    elements.push_back(add_tone_mapper(pipeline, false));
    on_loss(kHdrLoss);
  } else if (depth > (keeps_depth ? 10 : 8)) {
    on_loss(format_text("{}-bit depth", depth));
  }
  if (GST_VIDEO_INFO_HAS_ALPHA(&first)) report_lost_transparency(source, on_loss);
  elements.push_back(add_element(pipeline, "videoconvertscale add-borders=false n-threads=0"));
  elements.push_back(add_element(pipeline, "capsfilter"));
  g_object_set(elements.back(), "caps", caps.get(), nullptr);
  elements.push_back(encoder);
  // Otherwise an encoder may take the first profile that the muxer lists.
  if (request.description.empty() && std::string_view(request.codec) == "video/x-h264")
    elements.push_back(add_element(pipeline, "capsfilter caps=video/x-h264,profile=high"));
  elements.push_back(add_element(pipeline, get_parser_description(encoder)));

  freeze_caps(get_pad(encoder, "sink"));
  if (first.fps_n == 0 && !request.is_live) repeat_single_frame(get_pad(encoder, "sink"));
  link_and_start(elements);
  link_pads(source, get_pad(elements.front(), "sink"));
  return get_pad(elements.back(), "src");
}

}  // namespace cudavision::media
