#pragma once

#include <span>
#include <string>
#include <vector>

#include "media/job.hpp"

namespace cudavision::media {

// Returns the number of leading words that are inputs. The rest are the chain.
size_t count_input_words(std::span<const std::string> words);

struct InputList {
  std::vector<std::string> inputs;
  // Whether several were asked for, even if a directory or a pattern has only one.
  bool is_plural = false;
};

// Replaces each directory with its videos and images, and each glob pattern with its matches, in
// natural order. Throws if one has none.
InputList expand_inputs(std::span<const std::string> words);

// Returns a job for each input, with "{name}" replaced in the output and the chain. Throws if two
// would write the same file, or one would write an input. With several, it creates the outputs'
// directories.
std::vector<Job::Options> make_jobs(const InputList& list, const Job::Options& pattern);

}  // namespace cudavision::media
