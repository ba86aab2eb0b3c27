#include <map>
#include <opencv2/imgproc.hpp>

#include "common/text.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/scenes.hpp"

namespace cudavision::test::shots_suite {
namespace {

struct Change {
  std::string transition;
  double start, time;
};

std::vector<Change> find_changes(Backend backend, const FrameGenerator& generator, double seconds,
                                 int rate = 25, Format format = kNV12) {
  g_test_message("next generator");
  Harness harness(backend, "cudahsvhist");
  harness.set_frame_rate(rate);
  std::vector<Change> changes;
  for (int i = 0; i < seconds * rate; ++i) {
    harness.process({format, generator(static_cast<double>(i) / rate)});
    const std::vector<ResultFields> results = harness.pop_results();
    const ResultFields& fields = results.at(0);
    g_assert_cmpfloat(fields["cut"], ==, (fields["cut-score"] > 0.35));
    g_assert_cmpfloat(fields["cut-score"], <=, 1);
    g_assert_cmpfloat(fields["cut"], ==, fields.has("transition"));
    if (fields["cut"] == 0) continue;
    g_test_message("%s at frame %d", gst_structure_get_string(fields.get(), "transition"), i);
    changes.push_back({gst_structure_get_string(fields.get(), "transition"),
                       fields["transition-start"] / 1e9, fields["stream-time"] / 1e9});
  }
  return changes;
}

// A camera that pans across a scene at `speed` widths per second.
cv::Mat3b render_pan(int seed, double time, double speed = 0.05) {
  static std::map<int, cv::Mat3b> scenes;
  if (!scenes.contains(seed)) scenes[seed] = make_scene(seed, {1600, 180});
  const int left = static_cast<int>(time * speed * 320);
  return scenes[seed].colRange(left, left + 320);
}

cv::Mat3b make_black_image() { return cv::Mat3b::zeros(180, 320); }

void test_cuts_are_frame_accurate(Backend backend) {
  const FrameGenerator cuts = [](double time) { return render_pan(static_cast<int>(time), time); };
  const FrameGenerator letterboxed = [&](double time) {
    cv::Mat3b boxed;
    cv::copyMakeBorder(cuts(time), boxed, 70, 70, 40, 40, cv::BORDER_CONSTANT);
    return boxed;
  };
  const FrameGenerator repeated = [](double time) {
    return render_pan(static_cast<int>(time), std::floor(time * 12) / 12, 0.5);
  };
  const FrameGenerator tiny = [&](double time) {
    cv::Mat3b scaled;
    cv::resize(cuts(time), scaled, {53, 31}, 0, 0, cv::INTER_AREA);
    return scaled;
  };
  for (const auto& [generator, rate, format] : {std::tuple{cuts, 25, kGRAY8},
                                                {cuts, 5, kP010},
                                                {letterboxed, 25, kNV12},
                                                {repeated, 60, kBGRA},
                                                {tiny, 25, kRGB}}) {
    const std::vector<Change> changes = find_changes(backend, generator, 4, rate, format);
    g_assert_cmpuint(changes.size(), ==, 3);
    for (int i = 0; i < 3; ++i) {
      assert_equal(changes[i].transition, "cut");
      assert_equal(changes[i].time, i + 1);
      assert_equal(changes[i].start, i + 1);
    }
  }
}

void test_gradual_transition_is_one_event(Backend backend) {
  const FrameGenerator dissolve = [](double time) {
    return blend_images(render_pan(1, time, 0.01), render_pan(2, time, 0.01), time - 1);
  };
  const auto fade_through = [](const cv::Mat3b& blank) -> FrameGenerator {
    return [blank](double time) {
      return blend_images(blank, render_pan(time < 1.5 ? 1 : 2, time),
                          std::abs(time - 1.5) * 2.5 - 0.25);
    };
  };
  for (const int rate : {12, 25, 60}) {
    for (const auto& [generator, name] : {std::pair{dissolve, "dissolve"},
                                          {fade_through(make_black_image()), "fade"},
                                          {fade_through(~make_black_image()), "fade"}}) {
      const std::vector<Change> changes = find_changes(backend, generator, 4, rate);
      g_assert_cmpuint(changes.size(), ==, 1);
      g_assert_cmpstr(changes[0].transition.c_str(), ==, name);
      g_assert_cmpfloat_with_epsilon(changes[0].start, 1, 0.3);
      g_assert_cmpfloat_with_epsilon(changes[0].time, 2, 0.3);
    }
  }
}

void test_single_shot_has_no_boundary(Backend backend) {
  const auto is_flash = [](double time) { return time >= 1 && time < 1.07; };
  const std::vector<FrameGenerator> generators{
      [](double time) { return render_pan(1, time, 1.2); },
      [&](double time) {
        return apply_gain_and_noise(render_pan(1, time), is_flash(time) ? 2 : 1, 0);
      },
      [&](double time) {
        return is_flash(time) ? cv::Mat3b(~make_black_image()) : render_pan(1, time);
      },
      [&](double time) { return is_flash(time) ? make_black_image() : render_pan(1, time); },
      [](double time) { return apply_gain_and_noise(render_pan(1, 0), time < 1 ? 0.2 : 1, 2); },
      [](double time) { return apply_gain_and_noise(render_pan(1, 0), 1 - time / 3.5, 2); },
      // Periodic noise, as at keyframes.
      [](double time) {
        return apply_gain_and_noise(render_pan(1, 0), 0.12, std::fmod(time, 0.5) < 0.05 ? 10 : 1);
      },
  };
  for (const FrameGenerator& generator : generators)
    g_assert_true(find_changes(backend, generator, 3).empty());
}

void test_unedited_footage_has_no_boundary(Backend backend) {
  for (const auto& [name, frame_count] :
       {std::pair{"carpark_432p.mp4", 377}, {"dashcam_720p.mp4", 38}}) {
    const std::string path = find_media_file(name);
    if (path.empty()) return;
    int analyzed_count = 0;
    Pipeline(
        with_backend(backend, format_text("filesrc location=\"{}\" ! decodebin ! videoconvert ! "
                                          "cudahsvhist ! fakesink",
                                          path)))
        .run([&](Ptr<GstMessage> message) {
          if (!gst_message_has_name(message.get(), "cudahsvhist")) return;
          g_assert_cmpfloat(ResultFields(gst_message_get_structure(message.get()))["cut"], ==, 0);
          ++analyzed_count;
        });
    g_assert_cmpint(analyzed_count, ==, frame_count);
  }
}

const Suite suite([] {
  add_backend_tests("/shots/cuts-are-frame-accurate", test_cuts_are_frame_accurate);
  add_backend_tests("/shots/gradual-transition-is-one-event", test_gradual_transition_is_one_event);
  add_backend_tests("/shots/single-shot-has-no-boundary", test_single_shot_has_no_boundary);
  add_backend_tests("/shots/unedited-footage-has-no-boundary",
                    test_unedited_footage_has_no_boundary);
});

}  // namespace
}  // namespace cudavision::test::shots_suite
