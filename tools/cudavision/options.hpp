#pragma once

#include <stdexcept>

#include "media/job.hpp"

namespace cudavision::cli {

struct Options {
  std::vector<media::Job::Options> jobs;
  bool is_plural = false;   // as in InputList
  size_t worker_count = 0;  // 0 is the default
  bool prints_json = false, prints_version = false;
};

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Initializes GStreamer. Throws UsageError, or std::runtime_error for the inputs and the chain.
// With --help, it prints the help and exits.
Options parse_options(int argc, char** argv);

}  // namespace cudavision::cli
