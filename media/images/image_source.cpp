#include "media/images/image_source.hpp"

#include <gst/app/app.h>

#include <array>
#include <stdexcept>

#include "common/text.hpp"
#include "media/elements.hpp"
#include "media/images/color_profiles.hpp"
#include "media/images/frames.hpp"

namespace cudavision::media {
namespace {

const char* get_orientation_tag(int exif_orientation) {
  constexpr std::array kNames{"rotate-0",        "flip-rotate-0",   "rotate-180",
                              "flip-rotate-180", "flip-rotate-270", "rotate-90",
                              "flip-rotate-90",  "rotate-270"};
  return kNames.at(exif_orientation - 1);
}

Pages read_image_file(std::string path) {
  g_autoptr(GError) error = nullptr;
  const Handle<GMappedFile, g_mapped_file_unref> file(
      g_mapped_file_new(path.c_str(), FALSE, &error));
  if (!file) throw std::runtime_error(error->message);
  const ByteSpan bytes(reinterpret_cast<const uint8_t*>(g_mapped_file_get_contents(file.get())),
                       g_mapped_file_get_length(file.get()));
  const ImageDecoder decode = find_image_decoder(bytes);
  if (decode == nullptr) throw std::runtime_error("it is not an image");
  co_yield std::ranges::elements_of(decode(bytes));
}

}  // namespace

ImageSource::ImageSource(Pipeline& pipeline, const Location& location, bool converts_to_srgb,
                         GetSink get_sink)
    : location_(location),
      converts_to_srgb_(converts_to_srgb),
      get_sink_(std::move(get_sink)),
      source_(add_element(pipeline.get(), "appsrc format=time")) {
  connect_signal(source_, "need-data",
                 [this, &pipeline](guint) { pipeline.call_or_fail([this] { push_page(); }); });
  gst_element_sync_state_with_parent(source_);
}

// A file that cannot be read counts as damage, unless none can be.
Pages ImageSource::read_files() {
  const std::vector<std::string>& paths = location_.paths();
  bool has_pages = false;
  for (const std::string& path : paths) {
    try {
      for (Page page : read_image_file(path)) {
        if (!page.damage.empty()) report_damage(path, page.damage);
        page.is_last &= &path == &paths.back();
        has_pages = true;
        co_yield std::move(page);
      }
    } catch (const std::runtime_error& error) {
      report_damage(path, error.what());
    }
  }
  if (!has_pages)
    throw std::runtime_error(
        format_text("cannot read {}: {}", location_.name(), describe_damage()));
}

void ImageSource::push_page() {
  const bool is_first = !position_;
  is_first ? void(position_ = pages_.begin()) : void(++*position_);
  if (*position_ == pages_.end()) return void(gst_app_src_end_of_stream(GST_APP_SRC(source_)));
  Page page = **position_;
  if (converts_to_srgb_) convert_to_srgb(page.bitmap);
  const bool has_duration = GST_CLOCK_TIME_IS_VALID(page.duration);
  if (is_first && !page.is_last) frame_rate_ = kDefaultFrameRate;
  const Ptr<GstSample> frame = convert_page_to_frame(page, frame_rate_);
  GstBuffer* buffer = gst_sample_get_buffer(frame.get());
  buffer->pts = next_time_;
  buffer->duration = has_duration ? page.duration : GST_SECOND / kDefaultFrameRate;
  next_time_ += buffer->duration;
  if (is_first)
    link_pads(get_pad(source_, "src"), get_sink_(gst_sample_get_caps(frame.get()),
                                                 page.orientation != 1 || !page.is_last
                                                     ? get_orientation_tag(page.orientation)
                                                     : ""));
  if (std::exchange(orientation_, page.orientation) != page.orientation && !is_first)
    gst_element_send_event(source_, make_orientation_event(get_orientation_tag(page.orientation)));
  gst_app_src_push_sample(GST_APP_SRC(source_), frame.get());
}

void ImageSource::report_damage(const std::string& path, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  if (damage_count_++ == 0)
    first_damage_ = location_.paths().size() > 1 ? format_text("{}: {}", path, cause) : cause;
}

std::string ImageSource::describe_damage() const {
  const std::scoped_lock lock(mutex_);
  return damage_count_ > 1 ? format_text("{}, and {} more", first_damage_, damage_count_ - 1)
                           : first_damage_;
}

}  // namespace cudavision::media
