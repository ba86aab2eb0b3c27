#include <chrono>
#include <filesystem>
#include <iostream>
#include <opencv2/imgproc.hpp>
#include <opencv2/video/background_segm.hpp>
#include <print>

#include "common/motion/detector.hpp"
#include "media/frame_io.hpp"
#include "tests/support/buffers.hpp"
#include "tests/support/motion_detector.hpp"
#include "tests/support/scenes.hpp"

// Scores and times the CPU back end of cudamotion beside OpenCV's background models.
namespace cudavision::bench {
namespace {

using test::HostFrame;

// `labels` are for the last frames: 255 is foreground, up to 50 is background, and the rest is not
// scored.
struct Clip {
  std::string name;
  std::vector<HostFrame> frames;
  std::vector<uint64_t> times;
  std::vector<cv::Mat1b> labels;
};

Clip load_clip(const std::filesystem::path& video) {
  Clip clip{video.filename()};
  const auto play = [](const std::string& path, const char* caps, auto visit) {
    media::FrameReader reader(path, std::vector<std::string>{caps});
    while (const media::Sample sample = reader.read_frame())
      visit(test::copy_to_host_frame(sample.get()), gst_sample_get_buffer(sample.get())->pts);
  };
  play(video, "video/x-raw,format=BGR", [&](const HostFrame& frame, uint64_t time) {
    clip.frames.push_back(frame);
    clip.times.push_back(time);
  });
  play(std::filesystem::path(video).replace_extension(".masks.mkv"), "video/x-raw,format=GRAY8",
       [&](const HostFrame& frame, uint64_t) { clip.labels.push_back(frame.to_luma()); });
  return clip;
}

// Discs cross a noisy 720p scene while its light dims.
Clip generate_clip() {
  Clip clip{"generated"};
  const cv::Mat3b scene = test::make_scene(1, {1280, 720});
  for (int i = 0; i < 150; ++i) {
    cv::Mat3b image = scene.clone();
    cv::Mat1b labels = cv::Mat1b::zeros(scene.size());
    for (int disc = 0; disc < 4; ++disc) {
      const cv::Point center((i - 50) * (8 + 3 * disc), 100 + 170 * disc);
      cv::circle(image, center, 30 + 10 * disc, {220, 60.0 * disc, 30}, cv::FILLED);
      cv::circle(labels, center, 30 + 10 * disc, 255, cv::FILLED);
    }
    clip.frames.emplace_back(test::kBGR, test::apply_gain_and_noise(image, 1 - i / 400.0, 3));
    clip.times.push_back(i * kSecond / 25);
    if (i >= 50) clip.labels.push_back(labels);
  }
  return clip;
}

// A method of finding blobs. `mask` is not timed.
struct Method {
  std::function<void(const HostFrame&, uint64_t)> find_blobs;
  std::function<cv::Mat1b()> mask;
};

Method make_cudamotion(Size size) {
  const auto detector = std::make_shared<test::OwningDetector>(nullptr);
  return {[=](const HostFrame& frame, uint64_t time) {
            (*detector)->run(frame.view(), {}, time);
            (*detector)->get_result();
          },
          [=] {
            const HostFrame mask(test::kGRAY8, size);
            (*detector)->render_mask(mask.view());
            return mask.plane(0);
          }};
}

// At the size of our model, with shadows left out, a majority vote, a closing and labels.
Method make_opencv_method(const cv::Ptr<cv::BackgroundSubtractor>& model, Size size) {
  const Size reduced = motion::ModelSize(size, motion::Params().model_size).size;
  const auto mask = std::make_shared<cv::Mat1b>();
  return {[=, resized = cv::Mat(), labels = cv::Mat(), stats = cv::Mat(), centers = cv::Mat()](
              const HostFrame& frame, uint64_t) mutable {
            cv::resize(frame.plane(0).reshape(3), resized, {reduced.width, reduced.height}, 0, 0,
                       cv::INTER_AREA);
            model->apply(resized, *mask);
            cv::medianBlur(*mask == 255, *mask, 5);
            cv::morphologyEx(*mask, *mask, cv::MORPH_CLOSE, cv::Mat());
            cv::connectedComponentsWithStats(*mask, labels, stats, centers);
          },
          [=] { return *mask; }};
}

void score_method(const Clip& clip, const char* name, const Method& method) {
  std::chrono::duration<double, std::micro> time{};
  double true_positives = 0;
  double errors = 0;
  for (size_t i = 0; i < clip.frames.size(); ++i) {
    const auto start = std::chrono::steady_clock::now();
    method.find_blobs(clip.frames[i], clip.times[i]);
    time += std::chrono::steady_clock::now() - start;
    if (i + clip.labels.size() < clip.frames.size()) continue;
    const cv::Mat1b& labels = clip.labels[i + clip.labels.size() - clip.frames.size()];
    cv::Mat1b found;
    cv::resize(method.mask(), found, labels.size(), 0, 0, cv::INTER_AREA);
    true_positives += cv::countNonZero((found > 127) & (labels == 255));
    errors += cv::countNonZero((found > 127) & (labels <= 50)) +
              cv::countNonZero((found <= 127) & (labels == 255));
  }
  std::println("{:24}{:14}F1 {:.3f}{:8.0f} us a frame", clip.name, name,
               2 * true_positives / (2 * true_positives + errors),
               time.count() / static_cast<double>(clip.frames.size()));
}

void compare_methods(const Clip& clip) {
  const Size size = clip.frames.front().view().size;
  score_method(clip, "cudamotion", make_cudamotion(size));
  score_method(clip, "OpenCV MOG2", make_opencv_method(cv::createBackgroundSubtractorMOG2(), size));
  score_method(clip, "OpenCV KNN", make_opencv_method(cv::createBackgroundSubtractorKNN(), size));
}

}  // namespace
}  // namespace cudavision::bench

int main(int argc, char** argv) try {
  using namespace cudavision::bench;
  gst_init(nullptr, nullptr);
  if (argc == 1) compare_methods(generate_clip());
  for (int i = 1; i < argc; ++i) compare_methods(load_clip(argv[i]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
