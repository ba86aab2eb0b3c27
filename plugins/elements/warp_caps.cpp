#include "plugins/elements/warp_caps.hpp"

#include <algorithm>
#include <cmath>

#include "common/error.hpp"
#include "common/video_info.hpp"

namespace cudavision {
namespace {

using warp::Orientation;

using Extent = Point<double>;

warp::Geometry get_sizing_geometry(const WarpSettings& settings) {
  warp::Geometry geometry = settings.sizing_geometry.value_or(settings.geometry());
  geometry.orientation = settings.applied_orientation();
  return geometry;
}

// Returns the output's size if nothing constrains it.
Extent compute_natural_size(const WarpSettings& settings, const GstVideoInfo& input) {
  const warp::Geometry geometry = get_sizing_geometry(settings);
  const double stored_ratio = input.par_n > 0 ? 1.0 * input.par_n / input.par_d : 1;
  try {
    if (geometry.is_rectifying())
      return geometry.compute_rectified_size(
          get_frame_size(input),
          warp::swaps_axes(geometry.orientation) ? 1 / stored_ratio : stored_ratio);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first frame reports it
  }
  const Size upright = warp::get_upright_size(get_frame_size(input), geometry.orientation);
  return {1.0 * upright.width, 1.0 * upright.height};
}

// Computes the sides that are 0 from `natural`. Encoders reject an odd side in a subsampled format,
// and an odd number of chroma rows in an interlaced frame.
Size complete_size(Size size, Extent natural, const GstVideoInfo& input) {
  const double scale = size.width > 0    ? size.width / natural.x
                       : size.height > 0 ? size.height / natural.y
                                         : 1;
  const bool is_input_size =
      std::abs(scale * natural.x * scale * natural.y - 1.0 * input.width * input.height) < 0.01;
  const auto round_side = [&](double side, int multiple) {
    if (is_input_size) multiple = 1;
    // The addend makes halves round up despite rounding errors.
    return static_cast<int>(std::clamp(std::round(scale * side / multiple + 1e-9), 1.0, 1e8)) *
           multiple;
  };
  const int multiple_x = GST_VIDEO_FORMAT_INFO_W_SUB(input.finfo, 1) > 0 ? 2 : 1;
  const bool has_chroma_fields =
      GST_VIDEO_INFO_IS_INTERLACED(&input) && GST_VIDEO_FORMAT_INFO_H_SUB(input.finfo, 1) > 0;
  return {
      size.width > 0 ? size.width : round_side(natural.x, multiple_x),
      size.height > 0 ? size.height : round_side(natural.y, has_chroma_fields ? 4 : multiple_x)};
}

// A colorimetry with unknown parts takes them from the size, so the completed one is offered too.
void offer_complete_colorimetry(GstStructure* structure) {
  const char* stated = gst_structure_get_string(structure, "colorimetry");
  if (stated == nullptr) return;
  const auto caps =
      adopt(gst_caps_fixate(gst_caps_new_full(gst_structure_copy(structure), nullptr)));
  const GstVideoInfo info = get_video_info(caps.get());
  const std::string complete = take_string(gst_video_colorimetry_to_string(&info.colorimetry));
  if (!GST_VIDEO_INFO_IS_YUV(&info) || complete == stated) return;
  g_auto(GValue) first = G_VALUE_INIT;
  GValue list = G_VALUE_INIT;
  g_value_set_string(g_value_init(&first, G_TYPE_STRING), complete.c_str());
  gst_value_list_concat(&list, &first, gst_structure_get_value(structure, "colorimetry"));
  gst_structure_take_value(structure, "colorimetry", &list);
}

// Returns false unless the structure has a fixed format and size. Other fields may be unfixed.
bool read_input(const GstStructure* structure, GstVideoInfo& input) {
  const char* format = gst_structure_get_string(structure, "format");
  const char* interlacing = gst_structure_get_string(structure, "interlace-mode");
  Size size;
  if (format == nullptr || find_format(format) == nullptr ||
      !gst_structure_get(structure, "width", G_TYPE_INT, &size.width, "height", G_TYPE_INT,
                         &size.height, nullptr))
    return false;
  gst_video_info_set_format(&input, gst_video_format_from_string(format), size.width, size.height);
  if (interlacing != nullptr)
    input.interlace_mode = gst_video_interlace_mode_from_string(interlacing);
  return true;
}

void invert_pixel_aspect_ratio(GstStructure* structure) {
  int numerator = 0;
  int denominator = 0;
  if (gst_structure_get_fraction(structure, "pixel-aspect-ratio", &numerator, &denominator) &&
      numerator > 0) {
    gst_structure_set(structure, "pixel-aspect-ratio", GST_TYPE_FRACTION, denominator, numerator,
                      nullptr);
  } else {
    gst_structure_remove_field(structure, "pixel-aspect-ratio");
  }
}

void fixate_string_field(GstStructure* structure, const char* field, const std::string& text) {
  if (gst_structure_has_field(structure, field)) {
    gst_structure_fixate_field_string(structure, field, text.c_str());
  } else if (!text.empty()) {
    gst_structure_set(structure, field, G_TYPE_STRING, text.c_str(), nullptr);
  }
}

}  // namespace

warp::Orientation WarpSettings::applied_orientation() const {
  if (direction < GST_VIDEO_ORIENTATION_AUTO) return static_cast<Orientation>(direction);
  return stream_tag.value_or(global_tag.value_or(Orientation::kUpright));
}

warp::Geometry WarpSettings::geometry() const {
  warp::Geometry oriented = static_cast<const warp::Geometry&>(*this);
  oriented.orientation = applied_orientation();
  return oriented;
}

void transform_warp_caps(const WarpSettings& settings, GstPadDirection direction,
                         GstStructure* structure) {
  Size size = direction == GST_PAD_SINK ? Size{settings.width, settings.height} : Size{};
  GstVideoInfo input;
  if (direction == GST_PAD_SINK && read_input(structure, input)) {
    offer_complete_colorimetry(structure);
    if ((size.width == 0) != (size.height == 0) && !get_sizing_geometry(settings).is_rectifying())
      size = complete_size(size, compute_natural_size(settings, input), input);
  }
  gst_structure_set(structure, "width", GST_TYPE_INT_RANGE, 1, G_MAXINT, "height",
                    GST_TYPE_INT_RANGE, 1, G_MAXINT, nullptr);
  if (size.width > 0) gst_structure_set(structure, "width", G_TYPE_INT, size.width, nullptr);
  if (size.height > 0) gst_structure_set(structure, "height", G_TYPE_INT, size.height, nullptr);
  if (warp::swaps_axes(settings.applied_orientation())) invert_pixel_aspect_ratio(structure);
}

// Selects the natural size or, if the caps fix one side, its aspect ratio.
void fixate_warp_caps(const WarpSettings& settings, const GstVideoInfo& input,
                      GstStructure* output) {
  const Extent natural = compute_natural_size(settings, input);
  Size size;
  if (!gst_structure_get_int(output, "height", &size.height)) {
    const int natural_width = complete_size({}, natural, input).width;
    const bool has_width = gst_structure_get_int(output, "width", &size.width);
    gst_structure_fixate_field_nearest_int(output, "width", natural_width);
    gst_structure_get_int(output, "width", &size.width);
    if (!has_width && size.width == natural_width) size = {};
  }
  size = complete_size(size, natural, input);
  gst_structure_fixate_field_nearest_int(output, "width", size.width);
  gst_structure_fixate_field_nearest_int(output, "height", size.height);

  // Default colorimetry and chroma siting depend on the size, so state the input's explicitly.
  if (!GST_VIDEO_INFO_IS_YUV(&input)) return;
  fixate_string_field(output, "colorimetry",
                      take_string(gst_video_colorimetry_to_string(&input.colorimetry)));
  if (GST_VIDEO_FORMAT_INFO_W_SUB(input.finfo, 1) > 0) {
    fixate_string_field(output, "chroma-site",
                        take_string(gst_video_chroma_site_to_string(input.chroma_site)));
  }
}

SettingsEdit handle_warp_event(const WarpSettings& settings, Ptr<GstEvent>& event) {
  if (event->type == GST_EVENT_CAPS) {
    return [](Settings& base) {
      auto& edited = static_cast<WarpSettings&>(base);
      edited.sizing_geometry = edited.geometry();
    };
  }
  if (event->type == GST_EVENT_STREAM_START) {
    return [](Settings& base) {
      auto& edited = static_cast<WarpSettings&>(base);
      edited.stream_tag = edited.global_tag = std::nullopt;
    };
  }
  if (event->type != GST_EVENT_TAG) return nullptr;
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event.get(), &tags);
  GstVideoOrientationMethod method{};
  if (!gst_video_orientation_from_tag(tags, &method)) return nullptr;
  const auto tag = gst_tag_list_get_scope(tags) == GST_TAG_SCOPE_STREAM ? &WarpSettings::stream_tag
                                                                        : &WarpSettings::global_tag;
  if (settings.direction == GST_VIDEO_ORIENTATION_AUTO) {
    GstTagList* upright = gst_tag_list_copy(tags);
    gst_tag_list_add(upright, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, "rotate-0",
                     nullptr);
    event.reset(gst_event_new_tag(upright));
  }
  return [=](Settings& base) {
    static_cast<WarpSettings&>(base).*tag = static_cast<Orientation>(method);
  };
}

}  // namespace cudavision
