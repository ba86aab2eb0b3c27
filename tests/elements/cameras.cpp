#include <opencv2/imgproc.hpp>

#include "common/text.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/scenes.hpp"

// cudamotion, and cudatrack after it, on fixed-camera scenes.
namespace cudavision::test::cameras_suite {
namespace {

void draw_pedestrian(cv::Mat3b& image, double x, double y, const cv::Scalar& coat = {200, 40, 40}) {
  const double unit = image.rows / 180.0;
  const cv::Point2d feet(x * image.cols, y * image.rows);
  const auto draw_part = [&](double up, double width, double height, const cv::Scalar& color) {
    cv::ellipse(
        image,
        cv::RotatedRect(feet - cv::Point2d(0, up * unit), cv::Size2d(width, height) * unit, 0),
        color, cv::FILLED);
  };
  draw_part(10, 9, 20, {10, 10, 40});
  draw_part(24, 13, 20, coat);
  draw_part(36, 7, 8, {240, 200, 170});
}

std::vector<ResultFields> collect_results(Backend backend, const FrameGenerator& generator,
                                          double seconds, int rate, const std::string& settings) {
  Harness harness(backend, "cudamotion " + settings);
  harness.set_frame_rate(rate);
  for (int i = 0; i < seconds * rate; ++i)
    harness.process({kNV12, generator(static_cast<double>(i) / rate)});
  return harness.pop_results();
}

// Returns the times at which motion started and ended, alternately.
std::vector<double> find_event_times(Backend backend, const FrameGenerator& generator,
                                     double seconds, int rate = 15) {
  std::vector<double> times;
  for (const ResultFields& fields :
       collect_results(backend, generator, seconds, rate, "events-only=true")) {
    const bool is_change = fields["motion"] == (times.size() % 2 == 0 ? 1 : 0);
    if (!is_change) {
      g_assert_cmpfloat(fields["reset"], ==, 1);
      continue;
    }
    times.push_back(fields["stream-time"] / 1e9);
    g_test_message("event at %.2f", times.back());
  }
  return times;
}

void test_pedestrian_is_detected_at_any_rate_and_size(Backend backend) {
  for (const auto& [rate, height] : {std::pair{2, 180}, {30, 180}, {60, 120}, {4, 1080}}) {
    const cv::Mat3b scene = make_scene(1, {height * 16 / 9, height});
    const FrameGenerator generator = [&](double time) {
      cv::Mat3b image = scene.clone();
      if (time >= 2 && time < 4) draw_pedestrian(image, time / 10, 0.7);
      return apply_gain_and_noise(image, 1, height < 1080 ? 2 : 0);
    };
    const std::vector<double> events = find_event_times(backend, generator, 6, rate);
    g_assert_cmpuint(events.size(), ==, 2);
    g_assert_cmpfloat_with_epsilon(events[0], rate == 2 ? 2 : 2.3, 0.9 / rate);
    g_assert_cmpfloat_with_epsilon(events[1], 5, 1.1 / rate);
  }
}

void test_noise_and_illumination_are_ignored(Backend backend) {
  const cv::Mat3b scene = make_scene(2);
  const auto cloud_shadow = [&](double time) {
    cv::Mat3b image = scene.clone();
    for (int x = 0; x < image.cols; ++x)
      image.col(x) *= std::clamp(1 - (time - 1) * 0.3 + x / 500.0, 0.55, 1.0);
    return apply_gain_and_noise(image, 1, 2);
  };
  const std::vector<FrameGenerator> generators{
      [&](double) { return apply_gain_and_noise(scene, 0.25, 12); },
      [&](double time) { return apply_gain_and_noise(scene, time < 2 || time > 4 ? 0.3 : 1.1, 2); },
      [&](double time) { return apply_gain_and_noise(scene, std::pow(0.7, time), 2 + time / 2); },
      [&](double time) { return apply_gain_and_noise(scene, 1 + 0.35 * std::sin(3 * time), 2); },
      // A keyframe is sharper and noisier than the frames between.
      [&](double time) {
        cv::Mat3b soft;
        cv::GaussianBlur(scene, soft, {}, 0.5);
        return std::fmod(time, 2) < 0.05 ? apply_gain_and_noise(scene, 1, 5) : soft;
      },
      cloud_shadow,
  };
  for (const FrameGenerator& generator : generators)
    g_assert_true(find_event_times(backend, generator, 6).empty());
}

void test_initial_foreground_leaves_no_ghost(Backend backend) {
  const cv::Mat3b scene = make_scene(3);
  const FrameGenerator generator = [&](double time) {
    cv::Mat3b image = scene.clone();
    draw_pedestrian(image, 0.6 + std::max(time - 3, 0.0) / 4, 0.6);
    return apply_gain_and_noise(image, 1, 2);
  };
  const std::vector<double> events = find_event_times(backend, generator, 9);
  g_assert_cmpuint(events.size(), ==, 2);
  g_assert_cmpfloat(events[0], >=, 3);
  g_assert_cmpfloat(events[0], <, 3.8);
  g_assert_cmpfloat(events[1], <, 6.5);
}

void test_static_object_is_absorbed(Backend backend) {
  const cv::Mat3b scene = make_scene(4);
  const FrameGenerator generator = [&](double time) {
    cv::Mat3b image = scene.clone();
    if (time >= 1) draw_pedestrian(image, 0.5, 0.6);
    return apply_gain_and_noise(image, 1, 2);
  };
  const std::vector results =
      collect_results(backend, generator, 8, 15, "absorb-time=5000000000 hold=0");
  for (const auto& [time, blob_count, is_moving] :
       {std::tuple{1.2, 1, 0}, {1.6, 1, 1}, {2.4, 1, 0}, {5.8, 1, 0}, {7.2, 0, 0}}) {
    const ResultFields& fields = results.at(std::lround(time * 15));
    g_assert_cmpfloat(fields["blob-count"], ==, blob_count);
    g_assert_cmpfloat(fields["motion"], ==, is_moving);
    for (const ResultFields& blob : fields.get_structures("blobs"))
      g_assert_cmpfloat(blob["stationary"], ==, time > 2);
  }
}

void test_clock_overlay_is_ignored(Backend backend) {
  const cv::Mat3b scene = make_scene(4);
  const FrameGenerator generator = [&](double time) {
    cv::Mat3b image = scene.clone();
    image.rowRange(0, 20) = cv::Vec3b(0, 0, 0);
    const int second = 116 + static_cast<int>(time);
    cv::putText(image, format_text("{}:{}{}", second / 60, second % 60 / 10, second % 10), {9, 15},
                cv::FONT_HERSHEY_SIMPLEX, 0.5, cv::Scalar::all(255), 2);
    return image;
  };
  const std::vector results = collect_results(backend, generator, 8, 15, "");
  g_assert_cmpfloat(results.back()["blob-count"], >, 0);
  for (const ResultFields& fields : results) g_assert_cmpfloat(fields["motion"], ==, 0);
}

// They cover half of the zones when the warm-up ends, and one of them stops.
void test_initial_crowd_causes_no_reset(Backend backend) {
  const cv::Mat3b scene = make_scene(5);
  const FrameGenerator generator = [&](double time) {
    cv::Mat3b image = scene.clone();
    for (int i = 0; i < 12 && time > 0.45; ++i) {
      const int row = i / 4;
      draw_pedestrian(image, 0.1 + 0.2 * (i % 4) + i / 11.0 * time / 12, 0.3 + 0.3 * row);
    }
    return image;
  };
  const std::vector results = collect_results(backend, generator, 3, 15, "");
  g_assert_cmpfloat(results.back()["blob-count"], >=, 10);
  for (const ResultFields& fields : results) g_assert_cmpfloat(fields["reset"], ==, 0);
}

void test_model_resets_after_displacement_or_infrared(Backend backend) {
  const cv::Mat3b scene = make_scene(5, {360, 200});
  const cv::Rect view(0, 0, 320, 180);
  // In infrared there is no color, and materials have different brightness.
  cv::Mat3b infrared;
  cv::transform(scene(view), infrared, cv::Matx33f::ones() * cv::Matx33f::diag({2.2, -2.4, 1}));
  for (const cv::Mat3b& after :
       {scene(view + cv::Point(3, 2)), scene(view + cv::Point(30, 12)), infrared}) {
    const FrameGenerator generator = [&](double time) {
      cv::Mat3b image = (time < 2 ? scene(view) : after).clone();
      if (time >= 6) draw_pedestrian(image, time / 10, 0.7);
      return apply_gain_and_noise(image, 1, 2);
    };
    const std::vector<double> events = find_event_times(backend, generator, 7);
    g_assert_cmpfloat_with_epsilon(events.back(), 6.3, 0.05);
    if (events.size() == 1) continue;
    g_assert_cmpfloat(events.end()[-2], <=, 5);
    const auto is_reset = [](const ResultFields& fields) { return fields["reset"] == 1; };
    g_assert_cmpint(std::ranges::count_if(
                        collect_results(backend, generator, 4, 15, "events-only=true"), is_reset),
                    ==, 1);
  }
}

void test_camera_jitter_is_compensated(Backend backend) {
  const cv::Mat3b scene = make_scene(6, {660, 380});
  const FrameGenerator generator = [&](double time) {
    const double amplitude = time < 2 ? 0 : 7;
    const cv::Point corner(
        cv::Point2d(10 + amplitude * std::sin(14 * time), 10 + amplitude * std::sin(19 * time)));
    cv::Mat3b image = scene.clone();
    if (time >= 5) draw_pedestrian(image, time / 10, 0.7);
    return apply_gain_and_noise(image(cv::Rect(corner, cv::Size(640, 360))), 1, 2);
  };
  const std::vector<double> events = find_event_times(backend, generator, 6);
  g_assert_cmpuint(events.size(), ==, 1);
  g_assert_cmpfloat_with_epsilon(events[0], 5.3, 0.05);
}

void test_motion_ends_at_a_seek(Backend backend) {
  Harness harness(backend, "cudamotion events-only=true min-duration=0");
  cv::Mat3b image = make_scene(6);
  for (int i = 0; i < 20; ++i) harness.process({kRGB, image});
  draw_pedestrian(image, 0.5, 0.5);
  harness.process({kRGB, image});
  harness.flush();
  for (int i = 0; i < 20; ++i) harness.process({kRGB, make_scene(7)});
  const std::vector<ResultFields> results = harness.pop_results();
  g_assert_cmpuint(results.size(), ==, 2);
  g_assert_cmpfloat(results[1]["motion"], ==, 0);
  g_assert_cmpfloat(results[0]["blob-count"], ==, 1);
  g_assert_cmpfloat(results[0]["moving-fraction"], >, 0.005);
  g_assert_cmpfloat_with_epsilon(results[0].get_structures("blobs").at(0)["centroid-x"], 160, 2);
}

// Returns the forward and backward totals at a vertical line in the middle.
std::pair<double, double> count_crossings(Backend backend, const FrameGenerator& generator,
                                          int seconds) {
  Harness motion(backend, "cudamotion");
  Harness track(backend, R"(cudatrack lines="50%,100% 50%,0%" events-only=true)");
  for (Harness* harness : {&motion, &track}) {
    harness->set_frame_rate(15);
    harness->set_caps_for({kNV12, generator(0)});
  }
  for (int i = 0; i < seconds * 15; ++i) {
    motion.push(make_buffer(HostFrame(kNV12, generator(i / 15.0)).view()));
    track.push(motion.pull());
    track.pull();
  }
  const std::vector<ResultFields> results = track.pop_results();
  g_assert_false(results.empty());
  return {results.back().get_numbers("forward").at(0),
          results.back().get_numbers("backward").at(0)};
}

// Each pair meets on the line, where it is one blob.
void test_passing_pedestrians_are_counted(Backend backend) {
  const cv::Mat3b scene = make_scene(8);
  const FrameGenerator generator = [&](double time) {
    cv::Mat3b image = scene.clone();
    for (int pair = 0; pair < 6; ++pair) {
      const double distance = (time - 5.5 - 2 * pair) * (0.12 + 0.01 * (pair % 3));
      const double lane = 0.35 + 0.28 * (pair % 3);
      draw_pedestrian(image, 0.5 + distance, lane);
      draw_pedestrian(image, 0.5 - distance, lane + 0.01 * pair, {30, 60, 220});
    }
    return apply_gain_and_noise(image, 1, 2);
  };
  const auto [forward, backward] = count_crossings(backend, generator, 20);
  g_assert_cmpfloat(forward, ==, 6);
  g_assert_cmpfloat(backward, ==, 6);
}

void test_only_the_pedestrian_counts_in_rain(Backend backend) {
  const cv::Mat3b scene = apply_gain_and_noise(make_scene(9), 0.5, 0);
  const FrameGenerator generator = [&](double time) {
    cv::Mat3b image = scene.clone();
    draw_pedestrian(image, (time - 4) / 4, 0.6);
    cv::RNG random(std::lround(time * 1000) + 1);
    for (int i = 0; i < 12 && time > 1; ++i) {
      const int x = random.uniform(0, image.cols);
      const cv::Point top(x, random.uniform(0, image.rows));
      cv::line(image, top, top + cv::Point(3, random.uniform(10, 25)), cv::Scalar::all(230), 2);
    }
    return image;
  };
  g_assert_cmpfloat(find_event_times(backend, generator, 5).at(0), >, 4);
  const auto [forward, backward] = count_crossings(backend, generator, 8);
  g_assert_cmpfloat(forward, ==, 1);
  g_assert_cmpfloat(backward, ==, 0);
}

void test_real_cars_are_counted(Backend backend) {
  const std::string path = find_media_file("carpark_432p.mp4");
  if (path.empty()) return;
  std::optional<ResultFields> last;
  Pipeline(
      with_backend(backend,
                   format_text("filesrc location=\"{}\" ! decodebin ! videoconvert ! cudamotion "
                               "post-messages=false ! "
                               "cudatrack lines=\"0%,50% 100%,50%\" events-only=true ! fakesink",
                               path)))
      .run(
          [&](Ptr<GstMessage> message) { last.emplace(gst_message_get_structure(message.get())); });
  g_assert_true(last);
  g_assert_cmpint(last->get_numbers("forward").at(0), ==, 2);
  g_assert_cmpint(last->get_numbers("backward").at(0), ==, 2);
}

const Suite suite([] {
  add_backend_tests("/cameras/pedestrian-is-detected-at-any-rate-and-size",
                    test_pedestrian_is_detected_at_any_rate_and_size);
  add_backend_tests("/cameras/noise-and-illumination-are-ignored",
                    test_noise_and_illumination_are_ignored);
  add_backend_tests("/cameras/initial-foreground-leaves-no-ghost",
                    test_initial_foreground_leaves_no_ghost);
  add_backend_tests("/cameras/static-object-is-absorbed", test_static_object_is_absorbed);
  add_backend_tests("/cameras/model-resets-after-displacement-or-infrared",
                    test_model_resets_after_displacement_or_infrared);
  add_backend_tests("/cameras/clock-overlay-is-ignored", test_clock_overlay_is_ignored);
  add_backend_tests("/cameras/initial-crowd-causes-no-reset", test_initial_crowd_causes_no_reset);
  add_backend_tests("/cameras/only-the-pedestrian-counts-in-rain",
                    test_only_the_pedestrian_counts_in_rain);
  add_backend_tests("/cameras/camera-jitter-is-compensated", test_camera_jitter_is_compensated);
  add_backend_tests("/cameras/motion-ends-at-a-seek", test_motion_ends_at_a_seek);
  add_backend_tests("/cameras/passing-pedestrians-are-counted",
                    test_passing_pedestrians_are_counted);
  add_backend_tests("/cameras/real-cars-are-counted", test_real_cars_are_counted);
});

}  // namespace
}  // namespace cudavision::test::cameras_suite
