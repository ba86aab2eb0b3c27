#include "media/device_selection.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "common/arithmetic.hpp"
#include "common/decoders.hpp"
#include "media/elements.hpp"

namespace cudavision::media {
namespace {

// Estimates from an H100 host. An error of a factor of two costs under a second.
constexpr double kContextSeconds = 0.4, kNvcodecSeconds = 1.2;
// For each input, to create a stream and pools, and a decoder.
constexpr double kImageSetupSeconds = 0.005, kVideoSetupSeconds = 0.1;
// Nanoseconds of one core for each pixel.
constexpr double kDecodingCost = 4, kTransferCost = 2;
constexpr auto kElementCosts =
    std::to_array<std::pair<std::string_view, double>>({{"cudaholefill", 1},
                                                        {"cudahsvhist", 2},
                                                        {"cudamotion", 2},
                                                        {"cudatilestats", 0.3},
                                                        {"cudawarp", 3}});
// Mean shift's, for each pixel of its window.
constexpr double kWindowPixelCost = 0.5;
// One frame does not keep more cores busy.
constexpr unsigned kMaxUsefulCores = 8;

// Returns "" for a stock element.
std::string_view get_backend(GstElement* element) {
  if (!has_property(element, "active-backend")) return "";
  gint value = 0;
  g_object_get(element, "backend", &value, nullptr);
  const GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), "backend");
  return g_enum_get_value(G_PARAM_SPEC_ENUM(spec)->enum_class, value)->value_nick;
}

int get_device_id(GstElement* element) {
  gint id = -1;
  if (!get_backend(element).empty()) g_object_get(element, "cuda-device-id", &id, nullptr);
  return id;
}

double estimate_pixel_cost(GstElement* element) {
  if (get_factory_name(element) == "cudameanshift") {
    gint radius = 0;
    g_object_get(element, "spatial-radius", &radius, nullptr);
    return kWindowPixelCost * square(2 * radius + 1);
  }
  for (const auto& [name, cost] : kElementCosts) {
    if (name == get_factory_name(element)) return cost;
  }
  return 0;
}

bool needs_gpu(GstElement* element) {
  if (get_factory_name(element) != "capsfilter")
    return get_backend(element) == "cuda" || get_device_id(element) >= 0 ||
           is_from_nvcodec(gst_element_get_factory(element));
  GstCaps* caps = nullptr;
  g_object_get(element, "caps", &caps, nullptr);
  return take_string(gst_caps_to_string(adopt(caps).get())).contains(kCudaMemoryFeature);
}

}  // namespace

DeviceSelector::DeviceSelector(const Chain& chain)
    : needs_gpu_(std::ranges::any_of(chain.elements, needs_gpu)) {
  for (GstElement* element : chain.elements) {
    if (needs_gpu_ || get_backend(element) != "auto") continue;
    gst_util_set_object_arg(G_OBJECT(element), "backend", "cpu");
    automatic_elements_.push_back(element);
  }
}

bool DeviceSelector::select_device(const Workload& workload, size_t input_count) const {
  const bool is_video = workload.is_compressed_video;
  double cost = is_video ? kDecodingCost : -kTransferCost;
  for (GstElement* element : automatic_elements_) cost += estimate_pixel_cost(element);
  const double cpu_seconds =
      workload.pixel_count * cost * 1e-9 / std::min(g_get_num_processors(), kMaxUsefulCores);
  const double gain = (cpu_seconds - (is_video ? kVideoSetupSeconds : kImageSetupSeconds)) *
                      static_cast<double>(input_count);
  if (!(gain > kContextSeconds + (is_video ? kNvcodecSeconds : 0))) return needs_gpu_;
  for (GstElement* element : automatic_elements_ | std::views::reverse) {
    gst_element_set_state(element, GST_STATE_READY);
    gst_util_set_object_arg(G_OBJECT(element), "backend", "auto");
    gst_element_sync_state_with_parent(element);
  }
  return true;
}

}  // namespace cudavision::media
