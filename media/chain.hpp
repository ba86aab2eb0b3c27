#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/gst_ptr.hpp"

namespace cudavision::media {

struct Chain {
  Ptr<GstElement> bin;
  GstPad* sink = nullptr;             // of the bin
  GstPad* source = nullptr;           // of the bin; null if every branch ends in a sink
  std::vector<GstElement*> elements;  // in the order of the description
  // Whether the first element that reads pixels supports CUDA memory.
  bool takes_cuda_memory = false;
};

// Splits any word that holds several, as when a whole chain is in one pair of quotes.
std::vector<std::string> split_chain(std::span<const std::string> words);

// Builds a gst-launch-1.0 description, with one word for each element, property, caps, reference or
// "!". Unlike there, a value is never parsed as pipeline text, and an invalid one is an error.
Chain make_chain(std::span<const std::string> words);

}  // namespace cudavision::media
