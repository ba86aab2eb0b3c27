#include <unistd.h>

#include <chrono>
#include <iostream>
#include <optional>

#include "common/text.hpp"
#include "media/interrupts.hpp"
#include "tools/demo/crossing_scene.hpp"
#include "tools/demo/panels.hpp"
#include "tools/demo/road_scene.hpp"

namespace cudavision::demo {
namespace {

constexpr const char* kVideoFile = "demo.mp4";
constexpr const char* kImageFile = "demo.png";
constexpr int kSceneFrames = 120;
// demo.png shows this frame, by which cars have been counted. A shorter input repeats its last.
constexpr int kImageFrame = 100;
constexpr std::chrono::seconds kTimeLimit(20);

// Frames that fit a panel, from a file or the generated scene.
class Frames {
 public:
  explicit Frames(const std::string& path) {
    if (path.empty()) {
      scene_.emplace(kPanelSize);
      return;
    }
    const std::string caps =
        format_text("video/x-raw,format=RGBA,width=[1,{}],height=[1,{}],pixel-aspect-ratio=1/1",
                    kPanelSize.width, kPanelSize.height);
    source_.emplace(path, std::vector<std::string>{"videoscale", "method=lanczos", "!", caps});
  }

  // Returns false at the end.
  bool advance() {
    const media::Sample sample = source_ ? source_->read_frame() : nullptr;
    if (sample) {
      image = to_image(sample);
    } else if (scene_ && count < kSceneFrames) {
      image = scene_->render(count);
    } else if (count > kImageFrame || image.empty()) {
      return false;
    }
    time = sample ? gst_sample_get_buffer(sample.get())->pts : count == 0 ? 0 : time + kFrameTime;
    ++count;
    return true;
  }

  cv::Mat image;
  GstClockTime time = 0;
  int count = 0;

 private:
  std::optional<RoadScene> scene_;
  std::optional<media::FrameReader> source_;
};

void run(const std::string& path) {
  const media::InterruptHandler interrupts;
  const std::vector input_paths{path.empty() ? path : media::Location(path).text()};
  media::FrameWriter video({.path = kVideoFile, .overwrite = true, .input_paths = input_paths});
  media::FrameWriter image({.path = kImageFile, .overwrite = true, .input_paths = input_paths});
  Frames frames(path);
  const CrossingScene street;
  PanelMaker maker;

  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start);
  };
  const bool on_terminal = isatty(STDERR_FILENO) != 0;
  const auto is_overdue = [&] {
    return !path.empty() && frames.count > kImageFrame && elapsed() >= kTimeLimit;
  };
  std::vector<Panel> shown;
  while (interrupts.first_signal() == 0 && !is_overdue() && frames.advance()) {
    const std::vector<Panel> panels =
        maker.make(frames.image, frames.time, street.render(frames.count - 1));
    video.write_frame(to_sample(compose_sheet(panels), frames.time));
    if (frames.count <= kImageFrame + 1) shown = panels;
    if (on_terminal) std::cerr << "frame " << frames.count << '\r';
  }
  const double seconds = elapsed().count();
  if (is_overdue())
    std::cerr << "stopped at the demo's limit of " << kTimeLimit.count() << " seconds\n";
  video.finish();
  image.write_frame(to_sample(compose_sheet(shown), 0));
  image.finish();

  for (const Panel& panel : shown) {
    if (!panel.caption.empty()) std::cout << format_text("{:14} {}\n", panel.title, panel.caption);
  }
  std::cout << format_text("{:14} {}\n", "back end", maker.get_backend_name());
  std::cout << format_text("{:14} {}, at {:.1f} a second with decoding and encoding\n", "frames",
                           frames.count, frames.count / seconds);
  std::cout << format_text("{:14} {} and {}\n", "wrote", kVideoFile, kImageFile);
}

}  // namespace
}  // namespace cudavision::demo

int main(int argc, char** argv) try {
  const std::string argument = argc > 1 ? argv[1] : "";
  if (argc > 2 || argument == "--help" || argument == "-h") {
    std::cout << "Usage: cudavision-demo [VIDEO_OR_IMAGE]\nRuns every element and writes "
                 "demo.mp4 and demo.png here.\n";
    return argc > 2 ? 2 : 0;
  }
  gst_init(nullptr, nullptr);

  cudavision::demo::run(argument);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "demo: " << error.what() << '\n';
  return 1;
}
