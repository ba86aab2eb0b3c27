#include "tests/support/workspace.hpp"

// Tests the run script in a temporary checkout, with mocks for the tools that it calls.
namespace cudavision::test::run_suite {
namespace {

constexpr const char* kSetUp = R"sh(
    mkdir tools checkout; cp "$G_TEST_SRCDIR"/{run,environment.yml} checkout
    tool() { printf '#!/bin/bash\n%s\n' "$2" > tools/$1; chmod +x tools/$1; }
    tool pkg-config 'exit 1'
    tool nvidia-smi 'exit 9'
    tool ninja 'echo no work to do'
    tool meson 'touch "$2/build.ninja"; echo configured "$2" ${GPU_TEST:+"${@:3}"} >> "$LOG"'
    tool micromamba 'mkdir -p "$5"/{lib/pkgconfig,etc/conda/activate.d}; touch "$5/etc/conda/activate.d/a.sh"
      echo "prefix=$5" > "$5/lib/pkgconfig/glib-2.0.pc"; echo "made $5" >> "$LOG"'
    export PATH=$PWD/tools:$PATH XDG_CACHE_HOME=$PWD/cache LOG=$PWD/log
    set -e
)sh";

void test_preserves_user_directories() {
  const Workspace workspace;
  assert_single_match(
      {workspace.run(std::string(kSetUp) + R"(
                  mkdir checkout/{.env,build}; echo mine | tee checkout/{.env,build}/file > /dev/null
                  checkout/run true; echo '# changed' >> checkout/environment.yml; checkout/run true
                  cat checkout/{.env,build}/*; cat log)")},
      "mine\nmine\nmade */cache/*\nconfigured */build-run\nmade */cache/*\nconfigured "
      "*/build-run\n");
}

void test_rebuilds_after_checkout_move() {
  const Workspace workspace;
  assert_single_match(
      {workspace.run(std::string(kSetUp) + R"(
                  checkout/run true; checkout/run true; mv checkout moved; moved/run true; moved/run true
                  sed 's| /.*/\(.*/\)| \1|' log)")},
      "made checkout/.env\nconfigured checkout/build\nmade moved/.env\nconfigured moved/build\n");
}

void test_builds_for_the_installed_gpus() {
  const Workspace workspace;
  assert_single_match({workspace.run(std::string(kSetUp) + R"(
                  export GPU_TEST=1; checkout/run true; checkout/run true
tool nvidia-smi 'printf "%s\n" 12.0 6.1 8.9 12.0'; checkout/run true; checkout/run true; grep configured log)")},
                      "configured */build */checkout -Dcuda=disabled\nconfigured */build "
                      "-Dcuda=enabled -Dgpu_archs=89,120\n");
}

const Suite suite([] {
  add_test("/run/builds-for-the-installed-gpus", test_builds_for_the_installed_gpus);
  add_test("/run/preserves-user-directories", test_preserves_user_directories);
  add_test("/run/rebuilds-after-checkout-move", test_rebuilds_after_checkout_move);
});

}  // namespace
}  // namespace cudavision::test::run_suite
