#include "common/track/tracker.hpp"

#include <malloc.h>

#include <set>

#include "tests/support/suite.hpp"

namespace cudavision::test::tracker_suite {
namespace {

using namespace track;
using Totals = std::vector<uint64_t>;
using Scene = std::function<std::vector<Box>(double)>;

constexpr Size kFrame{1280, 720};

Box make_person_box(double x, double y) { return Box::from_center({x, y - 50}, 40, 100); }

struct TrackerRun {
  Tracker tracker;
  std::set<uint64_t> ids;
  std::vector<unsigned> occupancies;  // of the first zone, after each change

  // Each side of each box is off by up to `jitter` pixels.
  TrackerRun(const Scene& scene, double seconds, double rate, double jitter, const char* lines,
             const char* zones = "") {
    g_test_message("%g frames a second", rate);
    tracker.set_lines(parse_lines("lines", lines, kFrame), std::vector<bool>(64));
    tracker.set_zones(parse_polygons("zones", zones, kFrame));
    for (int frame = 0; frame < seconds * rate; ++frame) {
      std::vector<Detection> detections;
      const auto add_jitter = [&](double side) { return side + random_real(-jitter, jitter); };
      for (const Box& box : scene(frame / rate))
        detections.push_back({{add_jitter(box.left), add_jitter(box.top), add_jitter(box.right),
                               add_jitter(box.bottom)},
                              1});
      const bool is_event =
          tracker.update(detections, kFrame, {}, static_cast<uint64_t>(frame / rate * kSecond));
      if (is_event && tracker.counts().crossings.empty())
        occupancies.push_back(tracker.counts().occupancy.at(0));
      for (const Track& track : tracker.tracks()) {
        if (track.is_reported) ids.insert(track.id);
      }
    }
  }

  void assert_counts(size_t tracks, const Totals& forward, const Totals& backward) const {
    g_assert_cmpuint(ids.size(), ==, tracks);
    assert_equal(tracker.counts().forward, forward);
    assert_equal(tracker.counts().backward, backward);
  }
};

// Merges two boxes if they overlap, as a mask's blobs would.
std::vector<Box> merge_overlapping(const Box& a, const Box& b) {
  return a.intersection_area(b) > 0 ? std::vector{a.bounding_union(b)} : std::vector{a, b};
}

void test_counts_are_exact_at_any_rate() {
  // Eight go down and four go up. Only the left half meets the second line.
  const Scene crowd = [](double time) {
    std::vector<Box> boxes;
    for (int i = 0; i < 12; ++i) {
      const double distance = (time - i * 0.4) * (70 + 5 * i);
      const bool is_missed = std::fmod(time + i, 3) < 0.6 && distance > 100;
      if (distance > 0 && distance < 600 && !is_missed)
        boxes.push_back(
            make_person_box(90 + 100 * i, i % 3 == 2 ? 710 - distance : 110 + distance));
    }
    return boxes;
  };
  for (const double rate : {2.0, 5.0, 12.5, 29.97, 120.0})
    TrackerRun(crowd, 14, rate, 3, "0%,60% 100%,60% | 50%,400 0%,400")
        .assert_counts(12, {8, 2}, {4, 4});
}

void test_identities_survive_passing() {
  for (const double rate : {5.0, 30.0}) {
    for (const bool merges : {false, true}) {
      const Scene pair = [&](double time) {
        const Box a = make_person_box(400 + 60 * time, 400);
        const Box b = make_person_box(880 - 60 * time, 410);
        return merges ? merge_overlapping(a, b) : std::vector{a, b};
      };
      const TrackerRun run(pair, 8, rate, 2, "640,720 640,0");
      run.assert_counts(2, {1}, {1});
      g_assert_cmpfloat_with_epsilon(run.tracker.tracks()[0].filter.box().center().x, 880, 20);
      g_assert_cmpfloat_with_epsilon(run.tracker.tracks()[0].filter.velocity().x, 60, 20);
    }
  }
}

void test_identities_survive_overtaking() {
  const Scene pair = [](double time) {
    return merge_overlapping(make_person_box(300 + 50 * time, 400),
                             make_person_box(200 + 75 * time, 415));
  };
  const TrackerRun run(pair, 9, 25, 1, "500,720 500,0");
  run.assert_counts(2, {2}, {0});
  g_assert_cmpfloat(run.tracker.tracks()[1].filter.box().left, >,
                    run.tracker.tracks()[0].filter.box().right);
}

void test_occluded_crossing_is_counted() {
  const Scene occluded = [](double time) {
    return std::abs(time - 3) < 0.6 ? std::vector<Box>()
                                    : std::vector{make_person_box(400 + 80 * time, 400)};
  };
  TrackerRun(occluded, 6, 25, 2, "640,720 640,0").assert_counts(1, {1}, {0});
}

void test_fragments_form_one_track() {
  const Scene scene = [](double time) {
    const Box whole = make_person_box(400 + 80 * time, 400);
    if (std::abs(time - 3) > 1) return std::vector{whole};
    return std::vector<Box>{{whole.left, whole.top, whole.right, 345},
                            {whole.left, 355, whole.right, whole.bottom}};
  };
  TrackerRun(scene, 6, 25, 1, "640,720 640,0").assert_counts(1, {1}, {0});
}

void test_hysteresis_counts_once() {
  const Scene scene = [](double time) {
    const double y = time < 2   ? 240 + 60 * time
                     : time < 8 ? 360 + 14 * std::sin(4 * (time - 2))
                                : 360 + 60 * (time - 8);
    return std::vector{make_person_box(640, y)};
  };
  TrackerRun(scene, 10, 30, 3, "0,360 1280,360").assert_counts(1, {1}, {0});
  assert_equal(TrackerRun(scene, 10, 30, 3, "", "0,360 1280,360 1280,720 0,720").occupancies,
               std::vector{1U});

  const Scene turns_back = [](double time) {
    return std::vector{make_person_box(640, 360 + 150 * std::sin(time - 1))};
  };
  TrackerRun(turns_back, 6, 30, 3, "0,360 1280,360").assert_counts(1, {1}, {1});
}

void test_crossings_count_after_min_age() {
  for (const double lifetime : {0.2, 1.0}) {
    const Scene scene = [&](double time) {
      return time < lifetime ? std::vector{make_person_box(640, 350 + 100 * time)}
                             : std::vector<Box>();
    };
    const uint64_t counted = lifetime > 0.3 ? 1 : 0;
    TrackerRun(scene, 3, 30, 0, "0,360 1280,360").assert_counts(counted, {counted}, {0});
  }
}

void test_zones_may_be_concave() {
  const Scene scene = [](double time) {
    return time < 9 ? std::vector{make_person_box(100 + 100 * time, 300)} : std::vector<Box>();
  };
  const TrackerRun run(scene, 12, 10, 0, "",
                       "200,100 400,100 400,400 700,400 700,100 1200,100 1200,600 200,600");
  assert_equal(run.occupancies, std::vector({1U, 0U, 1U, 0U}));
}

void test_memory_is_flat_over_a_million_frames() {
  Tracker tracker;
  tracker.set_lines(parse_lines("lines", "0,360 1280,360", kFrame), {false});
  size_t early_heap_size = 0;
  for (int frame = 0; frame < 1'000'000; ++frame) {
    const int object_index = frame / 100;
    const Detection detection{make_person_box(100 + object_index % 10 * 110, 150 + frame % 100 * 5),
                              1};
    tracker.update(std::span(&detection, 1), kFrame, {}, frame * kSecond / 25);
    g_assert_cmpuint(tracker.tracks().size(), <=, 2);
    if (frame == 9'999) early_heap_size = mallinfo2().uordblks;
  }
  g_assert_cmpuint(mallinfo2().uordblks, <=, early_heap_size + 20'000);
  g_assert_cmpuint(tracker.counts().forward[0], ==, 10'000);
}

// Five people walk down, for a detector whose class and confidence vary, with one-frame clutter.
void test_weak_and_flickering_detections_count_once() {
  Tracker tracker;
  tracker.set_lines(parse_lines("lines", "0,360 1280,360", kFrame), {false});
  for (int frame = 0; frame < 150; ++frame) {
    std::vector<Detection> detections;
    // The camera jumps by a third of a box.
    const double camera_x = frame < 40 ? 0 : 14;
    for (int i = 0; i < 5; ++i) {
      const bool is_weak = frame > 20 && (frame + 7 * i) % 30 < 12;
      detections.push_back({make_person_box(200 + 150 * i + camera_x + random_real(-2, 2),
                                            150 + 3 * frame + random_real(-3, 3)),
                            (frame + i) % 5 == 0 ? 2U : 1U, is_weak ? 0.3 : 0.9, false});
    }
    detections.push_back({make_person_box(1100, random_real(100, 700)), 1, 0.55, false});
    tracker.update(detections, kFrame, {}, frame * kSecond / 30);
  }
  assert_equal(tracker.counts().forward, Totals{5});
  assert_equal(tracker.counts().backward, Totals{0});
  assert_equal(tracker.tracks().size(), size_t{5});
  for (const Track& track : tracker.tracks()) {
    g_assert_cmpuint(track.id, <=, 5);
    assert_equal(track.label, 1U);
  }
}

void test_pause_ends_every_track() {
  Tracker tracker;
  tracker.set_lines(parse_lines("lines", "0,360 1280,360", kFrame), {false});
  for (int frame = 0; frame < 60; ++frame) {
    const bool is_later = frame >= 30;
    tracker.update(std::vector<Detection>{{make_person_box(640, is_later ? 400 : 330), 1}}, kFrame,
                   {}, frame * kSecond / 30 + (is_later ? 3600 * kSecond : 0));
  }
  assert_equal(tracker.counts().forward, Totals{0});
  g_assert_cmpuint(tracker.tracks()[0].id, ==, 2);
}

const Suite suite([] {
  add_test("/tracker/weak-and-flickering-detections-count-once",
           test_weak_and_flickering_detections_count_once);
  add_test("/tracker/pause-ends-every-track", test_pause_ends_every_track);
  add_test("/tracker/counts-are-exact-at-any-rate", test_counts_are_exact_at_any_rate);
  add_test("/tracker/identities-survive-passing", test_identities_survive_passing);
  add_test("/tracker/identities-survive-overtaking", test_identities_survive_overtaking);
  add_test("/tracker/occluded-crossing-is-counted", test_occluded_crossing_is_counted);
  add_test("/tracker/fragments-form-one-track", test_fragments_form_one_track);
  add_test("/tracker/hysteresis-counts-once", test_hysteresis_counts_once);
  add_test("/tracker/crossings-count-after-min-age", test_crossings_count_after_min_age);
  add_test("/tracker/zones-may-be-concave", test_zones_may_be_concave);
  add_test("/tracker/memory-is-flat-over-a-million-frames",
           test_memory_is_flat_over_a_million_frames);
});

}  // namespace
}  // namespace cudavision::test::tracker_suite
