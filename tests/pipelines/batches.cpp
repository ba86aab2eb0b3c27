#include <opencv2/imgcodecs.hpp>

#include "tests/support/scenes.hpp"
#include "tests/support/workspace.hpp"

// cudavision with several inputs, and its choice of device.
namespace cudavision::test::batches_suite {
namespace {

// Image N is N pixels wide.
void write_images(const Workspace& workspace, int count) {
  std::filesystem::create_directory(workspace / "in");
  for (int i = 1; i <= count; ++i)
    cv::imwrite(workspace / format_text("in/{}.png", i), make_scene(i, {40, 20}).colRange(0, i));
}

void test_results_equal_separate_runs() {
  if (!has_element("x264enc")) return;
  const Workspace workspace;
  for (int i = 1; i <= 4; ++i)
    workspace.write_video(format_text("{}.mp4", i), 10 * i,
                          [i](int frame) { return make_scene(i + frame / 7, {64, 48}); });
  for (const char* inputs :
       {"1.mp4 2.mp4 3.mp4 4.mp4", "'?.mp4' --jobs 3", "'[12].mp4' 3.mp4 4.mp4 --jobs 1"}) {
    assert_equal(
        workspace.run(format_text("cudavision --json {} cudahsvhist | sort -st, -k1,1", inputs)),
        workspace.run(
            R"(for i in ?.mp4; do cudavision --json $i cudahsvhist | sed "s/^{/{\"input\":\"$i\",/"; done)"));
  }
}

void test_directories_are_saved_by_name() {
  const Workspace workspace;
  write_images(workspace, 11);
  const std::string lines = workspace.run(
      R"(echo notes > in/README.txt; cp in/2.png in/.hidden.png; mv in/3.png "in/$name_with_quotes.PNG"; cudavision in --jobs 1 cudatilestats -o 'out/{name}.tif')");
  assert_single_match({lines}, "0.000 input=in/1.png, columns=1*/2.png*/10.png*/11.png*clip*\n");
  assert_equal(workspace.run(R"(mv "out/$name_with_quotes.tif" out/3.tif; ls -A out | wc -l)"),
               "11\n");
  for (int i = 1; i <= 11; ++i)
    assert_equal(cv::imread(workspace / format_text("out/{}.tif", i)).cols, i);
}

void test_failures_are_summarized() {
  const Workspace workspace;
  write_images(workspace, 4);
  const ProcessResult process = workspace.run_unchecked(
      "head -c 30 in/1.png > in/2.png; cudavision --jobs 1 in missing.mp4 cudahsvhist -o "
      "'{name}.jpg'");
  g_assert_cmpint(process.status, ==, 1);
  g_assert_cmpint(std::ranges::count(process.out, '\n'), ==, 3);
  assert_single_match({process.err},
                      "*cannot read in/2.png*\n*cannot read missing.mp4*\ncudavision: 2 of 5 "
                      "inputs failed: in/2.png, missing.mp4\n");
  assert_equal(workspace.run("ls -A | xargs"), "1.jpg 3.jpg 4.jpg in\n");
}

void test_conflicts_are_refused_first() {
  const Workspace workspace;
  write_images(workspace, 2);
  const std::string before = workspace.run(
      "mkdir empty; cp in/1.png in/1x.png; cp in/1.png 1.png; find . -type f | xargs cksum");
  for (const auto& [arguments, cause] :
       {std::pair{"in cudawarp -o a.png", "needs {name}"},
        {"in filesink location=raw", "needs {name}"},
        {"in 1.png cudawarp -o {name}.jpg", "in/1.png and 1.png would both be saved as 1.jpg"},
        {"in cudawarp --overwrite -o in/{name}x.png", "never overwritten"},
        {"in cudawarp size=1", "no property"},
        {"in cudawrap width=1", "no element"},
        {"empty cudawarp", "no videos or images"},
        {"'*.mp4' cudawarp", "no file matches"}}) {
    const ProcessResult process = workspace.run_unchecked(format_text("cudavision {}", arguments));
    assert_single_match({process.err}, format_text("cudavision: *{}*", cause).c_str());
    g_assert_cmpint(std::ranges::count(process.err, '\n'), ==, 1);
  }
  assert_equal(workspace.run("find . -type f | xargs cksum"), before);
}

void test_interrupt_starts_no_more_inputs() {
  const Workspace workspace;
  write_images(workspace, 30);
  const ProcessResult process = workspace.run_unchecked(
      ": > log; cudavision in --jobs 2 identity sleep-time=200000 ! cudahsvhist -o "
      "'out/{name}.png' > log & until [[ -s log ]]; do sleep 0.05; done; kill $!; wait $!");
  g_assert_cmpint(process.status, ==, 128 + SIGTERM);
  g_assert_cmpint(std::stoi(workspace.run("ls -A out | wc -l")), <, 30);
  assert_equal(workspace.run("find out -name '.*'"), "");
}

void test_only_long_jobs_start_the_gpu() {
  const Workspace workspace;
  write_images(workspace, 1);
  const auto count_starts = [&](const char* arguments) {
    return std::stoi(workspace.run(
        format_text("GST_DEBUG=cudavision:4 cudavision {} 2>&1 | grep -c 'running on the [CG]PU$'",
                    arguments)));
  };
  // An element starts on the CPU, and is restarted with backend=auto if the GPU would be faster.
  assert_equal(count_starts("in/1.png cudameanshift"), 1);
  cv::imwrite(workspace / "large.png", cv::Mat1b(1000, 1000, 9));
  assert_equal(count_starts("large.png cudawarp"), 1);
  assert_equal(count_starts("large.png cudawarp width=8 ! cudameanshift spatial-radius=64"), 4);
}

const Suite suite([] {
  add_test("/batches/results-equal-separate-runs", test_results_equal_separate_runs);
  add_test("/batches/directories-are-saved-by-name", test_directories_are_saved_by_name);
  add_test("/batches/failures-are-summarized", test_failures_are_summarized);
  add_test("/batches/conflicts-are-refused-first", test_conflicts_are_refused_first);
  add_test("/batches/interrupt-starts-no-more-inputs", test_interrupt_starts_no_more_inputs);
  add_test("/batches/only-long-jobs-start-the-gpu", test_only_long_jobs_start_the_gpu);
});

}  // namespace
}  // namespace cudavision::test::batches_suite
