#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "common/motion/detector.hpp"
#include "tests/algorithms/runner.hpp"
#include "tests/support/motion_detector.hpp"
#include "tests/support/scenes.hpp"

namespace cudavision::test::motion_suite {
namespace {

// A detector on either back end, which takes host frames.
class MotionRunner {
 public:
  explicit MotionRunner(Backend backend, motion::Params params = {})
      : params_(std::move(params)),
        stream_(backend == Backend::kCuda
                    ? std::make_unique<gpu::Stream>(cudaStreamPerThread, get_launch_mode())
                    : nullptr),
        detector_(stream_.get()) {}

  motion::Result process(const HostFrame& frame, double seconds) {
    const std::optional device =
        stream_ ? std::make_optional<DeviceFrame>(*stream_, frame.view()) : std::nullopt;
    detector_->run(device ? device->view() : frame.view(), params_,
                   static_cast<uint64_t>(seconds * kSecond));
    return detector_->get_result();
  }

  HostFrame render_mask(const Frame& shape) {
    const HostFrame out(shape.format, shape.size, random_int(0, 9), shape.colorimetry);
    if (stream_) {
      const DeviceFrame device(*stream_, out.view());
      detector_->render_mask(device.view());
      gpu::copy_frame(*stream_, device.view(), out.view());
      stream_->wait();
    } else {
      detector_->render_mask(out.view());
    }
    g_assert_true(out.has_clean_padding());
    return out;
  }

 private:
  motion::Params params_;
  std::unique_ptr<gpu::Stream> stream_;
  OwningDetector detector_;
};

// The tolerance allows for downscaling and for the vote filter.
void test_finds_a_box_in_any_frame(Backend backend) {
  for (int i = 0; i < scale_case_count(32); ++i) {
    const Size size{random_int(100, 700), random_int(100, 400)};
    const int factor = random_int(1, min(size.width, size.height) / 50);
    const int model_size = divide_up(max(size.width, size.height), factor);
    const cv::Rect box(random_int(0, size.width / 2), random_int(0, size.height / 2),
                       size.width / 3, size.height / 3);
    cv::Mat3b image = apply_gain_and_noise(make_scene(i, {size.width, size.height}), 0.7, 0);
    const Format format = kFormats[i % kFormats.size()];
    const Colorimetry colorimetry = random_colorimetry();
    MotionRunner runner(backend, {.model_size = model_size});
    for (int frame = 0; frame < 4; ++frame)
      g_assert_cmpint(
          runner.process({format, image, random_int(0, 9), colorimetry}, frame / 4.0).blob_count,
          ==, 0);

    image(box) = cv::Vec3b(250, 240, 200);
    const HostFrame frame(format, image, random_int(0, 9), colorimetry);
    const motion::Result result = runner.process(frame, 1);
    g_assert_cmpint(result.blob_count, ==, 1);
    const Blob& blob = result.blobs.at(0);
    const auto inflate = [&](int margin) {
      return box - cv::Point(margin, margin) + cv::Size(2 * margin, 2 * margin);
    };
    const cv::Rect found(blob.box.x, blob.box.y, blob.box.width, blob.box.height);
    g_test_message("%s, factor %d: %dx%d for %dx%d", format.name, factor, found.width, found.height,
                   box.width, box.height);
    assert_equal((found & inflate(2 * factor + 1)), found);
    assert_equal((found & inflate(-factor)), inflate(-factor));
    g_assert_cmpfloat_with_epsilon(blob.centroid_x, box.x + (box.width - 1) / 2.0, factor + 0.5);
    g_assert_cmpfloat_with_epsilon(blob.centroid_y, box.y + (box.height - 1) / 2.0, factor + 0.5);
    g_assert_cmpfloat_with_epsilon(result.moving_fraction, 1.0 * blob.area / size.area(), 0.01);

    const HostFrame mask = runner.render_mask(frame.view());
    const cv::Mat1b white = mask.to_luma() > 128;
    g_assert_cmpint(max_difference(mask, HostFrame(format, white, 0, colorimetry)), ==, 0);
    assert_equal(cv::boundingRect(white), found);
    g_assert_cmpint(cv::countNonZero(white), ==, blob.area);
  }
}

void test_regions_limit_the_mask(Backend backend) {
  MotionRunner runner(
      backend,
      {.region =
           "0,0 99.5,0 99.5,49.5 49.5,49.5 49.5,99.5 0,99.5 | 75%,0% 100%,0% 100%,100% 75%,100%",
       .ignore = "(9.5,9.5) (29.5,9.5) (29.5,29.5) (9.5,29.5)"});
  cv::Mat3b image(200, 400, cv::Vec3b(60, 60, 60));
  for (int frame = 0; frame < 4; ++frame) runner.process({kRGB, image}, frame / 4.0);
  image(cv::Rect(0, 0, 120, 120)) = cv::Vec3b(200, 0, 0);
  const HostFrame frame(kRGB, image);
  runner.process(frame, 1);
  cv::Mat1b expected = cv::Mat1b::zeros(200, 400);
  expected(cv::Rect(0, 0, 100, 50)) = 255;
  expected(cv::Rect(0, 0, 50, 100)) = 255;
  expected(cv::Rect(10, 10, 20, 20)) = 0;
  g_assert_cmpint(max_difference(runner.render_mask(frame.view()).to_luma(), expected), ==, 0);
}

// Runs long enough to replace samples, adapt the gain, and reject and absorb blobs.
void test_back_ends_are_identical() {
  int blobs = 0;
  for (int i = 0; i < scale_case_count(32); ++i) {
    const Size size = random_size(i % 4 == 0 ? 40 : 500);
    const motion::Params params{.sensitivity = random_real(0.2, 1),
                                .min_area = random_real(0, 0.002),
                                .absorb_time = 2 * kSecond,
                                .ignore = "10%,10% 40%,20% 20%,50%",
                                .model_size = random_int(32, 500),
                                .max_blobs = random_int(0, 70)};
    MotionRunner cpu(Backend::kCpu, params);
    MotionRunner cuda(Backend::kCuda, params);
    const Format format = kFormats[i % kFormats.size()];
    const Colorimetry colorimetry = random_colorimetry();
    cv::Mat3b scene = make_scene(i, {size.width + 8, size.height + 8});
    double time = 0;
    double gain = 1;
    for (int frame_index = 0; frame_index < 40; ++frame_index) {
      const cv::Rect box(random_int(0, size.width), random_int(0, size.height), random_int(1, 90),
                         random_int(1, 90));
      cv::rectangle(scene, box, cv::Scalar(random_int(0, 255), 90, random_int(0, 255)), cv::FILLED);
      gain = std::clamp(gain * random_real(0.8, 1.25), 0.2, 2.0);
      time += random_real(0, 0.4);
      const int max_jitter = i % 3 * 4;
      const cv::Rect view(random_int(0, max_jitter), random_int(0, max_jitter), size.width,
                          size.height);
      const HostFrame frame(format, apply_gain_and_noise(scene(view), gain, 3), random_int(0, 9),
                            colorimetry);
      frame.add_low_bit_noise(frame_index);
      const motion::Result result = cpu.process(frame, time);
      assert_equal(cuda.process(frame, time), result);
      g_assert_cmpint(max_difference(cuda.render_mask(frame.view()), cpu.render_mask(frame.view())),
                      ==, 0);
      blobs += result.blob_count;
    }
  }
  g_assert_cmpint(blobs, >, 100);
}

const Suite suite([] {
  add_algorithm_tests("/motion/finds-a-box-in-any-frame", test_finds_a_box_in_any_frame);
  add_algorithm_tests("/motion/regions-limit-the-mask", test_regions_limit_the_mask);
  add_gpu_test("/motion/back-ends-are-identical", test_back_ends_are_identical);
});

}  // namespace
}  // namespace cudavision::test::motion_suite
