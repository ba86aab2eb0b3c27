#include "tools/demo/panels.hpp"

#include <array>
#include <opencv2/imgproc.hpp>

#include "common/text.hpp"
#include "plugins/memory/video_frame.hpp"

namespace cudavision::demo {
namespace {

int get_int(const GstStructure* results, const char* name) {
  return g_value_get_int(gst_structure_get_value(results, name));
}
double get_double(const GstStructure* results, const char* name) {
  return g_value_get_double(gst_structure_get_value(results, name));
}

struct Branch {
  const char* element;
  const char* properties;
  const char* meta;
  std::string (*caption)(const GstStructure* results);
  const char* source = "input. ! queue";
};

constexpr std::array<Branch, 7> kBranches{{
    {"cudameanshift", "spatial-radius=8 color-radius=32", nullptr,
     [](const GstStructure*) { return std::string("flat colours, sharp edges"); }},
    {"cudawarp",
     R"(src-quad="25%,63% 75%,63% 125%,100% -25%,100%" dst-quad="10%,0% 90%,0% 90%,100% 10%,100%")",
     nullptr, [](const GstStructure*) { return std::string("the ground from above"); }},
    {"cudahsvhist", "", "CudaVisionHsvHistMeta",
     [](const GstStructure* results) {
       if (get_double(results, "dominant-hue") < 0) return std::string("no colour");
       return format_text("dominant hue {:.0f} degrees, {:.0f}% colourful",
                          get_double(results, "dominant-hue"),
                          100 * get_double(results, "colorful-fraction"));
     }},
    {"cudatilestats", "above=190 hold=0", "CudaVisionTileStatsMeta",
     [](const GstStructure* results) {
       return format_text("{} of {} tiles are bright",
                          gst_value_array_get_size(gst_structure_get_value(results, "active")),
                          get_int(results, "columns") * get_int(results, "rows"));
     }},
    {"cudaholefill", "max-speck-area=24", "CudaVisionHoleFillMeta",
     [](const GstStructure* results) {
       return format_text("bright parts: {} holes, {} specks, {} blobs",
                          get_int(results, "holes-filled"), get_int(results, "specks-removed"),
                          get_int(results, "blob-count"));
     },
     "appsrc name=mask format=time"},
    {"cudamotion", "output=mask", "CudaVisionMotionMeta",
     [](const GstStructure* results) {
       return format_text("{} moving objects", get_int(results, "blob-count"));
     },
     "appsrc name=street format=time ! tee name=camera ! queue"},
    {"cudatrack", R"(lines="50%,85% 50%,15%")", "CudaVisionTrackMeta",
     [](const GstStructure* results) {
       const auto total = [&](const char* name) {
         return g_value_get_uint64(
             gst_value_array_get_value(gst_structure_get_value(results, name), 0));
       };
       return format_text("{} went right, {} left", total("forward"), total("backward"));
     },
     "camera. ! queue ! cudamotion post-messages=false"},
}};

// Every element gets the input, its mask or the street, and has an appsink named after it.
std::string make_description() {
  std::string text = "appsrc name=in format=time ! tee name=input";
  for (const Branch& branch : kBranches) {
    text += format_text(
        " {3} ! {0} name={0} {1} {2} ! appsink name={0}-sink", branch.element, branch.properties,
        branch.meta != nullptr ? "display=true attach-meta=true post-messages=false" : "",
        branch.source);
  }
  return text;
}

cv::Mat threshold_brightness(const cv::Mat& image) {
  cv::Mat mask;
  cv::cvtColor(image, mask, cv::COLOR_RGBA2GRAY);
  cv::cvtColor(mask >= 170, mask, cv::COLOR_GRAY2RGBA);
  return mask;
}

}  // namespace

media::Sample to_sample(const cv::Mat& image, GstClockTime time) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGBA, image.cols, image.rows);
  info.fps_n = 30;  // nominal: timestamps decide
  const auto buffer = adopt(gst_buffer_new_memdup(image.data, info.size));
  buffer->pts = time;
  buffer->duration = kFrameTime;
  return adopt(
      gst_sample_new(buffer.get(), adopt(gst_video_info_to_caps(&info)).get(), nullptr, nullptr));
}

cv::Mat to_image(const media::Sample& sample) {
  const GstVideoInfo info = get_video_info(gst_sample_get_caps(sample.get()));
  const MappedFrame frame(gst_sample_get_buffer(sample.get()), info, GST_MAP_READ);
  const Plane plane = frame.view().planes[0];
  return cv::Mat(info.height, info.width, CV_8UC4, plane.data, plane.stride).clone();
}

PanelMaker::PanelMaker() {
  media::add_element(pipeline_.get(), make_description());
  for (const Branch& branch : kBranches)
    media::prepare_app_sink(pipeline_, find_element(format_text("{}-sink", branch.element)));
  pipeline_.start();
}

GstElement* PanelMaker::find_element(const std::string& name) const {
  GstElement* element = gst_bin_get_by_name(GST_BIN(pipeline_.get()), name.c_str());
  gst_object_unref(element);  // the pipeline owns it
  return element;
}

void PanelMaker::push_image(const char* source, const cv::Mat& image, GstClockTime time) const {
  gst_app_src_push_sample(GST_APP_SRC(find_element(source)), to_sample(image, time).get());
}

std::vector<Panel> PanelMaker::make(const cv::Mat& input, GstClockTime time,
                                    const cv::Mat& street) {
  push_image("in", input, time);
  push_image("mask", threshold_brightness(input), time);
  push_image("street", street, frame_count_++ * kFrameTime);
  std::vector<Panel> panels{{input, "input", ""}};
  for (const Branch& branch : kBranches) {
    if (g_str_equal(branch.element, "cudamotion")) panels.push_back({street, "a fixed camera", ""});
    const media::Sample sample =
        media::pull_sample(pipeline_, find_element(format_text("{}-sink", branch.element)));
    GstBuffer* buffer = gst_sample_get_buffer(sample.get());
    const GstStructure* results =
        branch.meta != nullptr
            ? gst_custom_meta_get_structure(gst_buffer_get_custom_meta(buffer, branch.meta))
            : nullptr;
    panels.push_back({to_image(sample), branch.element, branch.caption(results)});
  }
  return panels;
}

std::string PanelMaker::get_backend_name() const {
  GValue backend = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(find_element("cudawarp")), "active-backend", &backend);
  return take_string(gst_value_serialize(&backend));
}

}  // namespace cudavision::demo
