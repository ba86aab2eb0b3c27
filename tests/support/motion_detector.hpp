#pragma once

#include "common/motion/detector.hpp"
#include "tests/support/frames.hpp"

namespace cudavision::test {

// A motion::Detector that owns its algorithms. It runs on the GPU if `stream` is not null.
struct OwningDetector {
  explicit OwningDetector(gpu::Stream* stream)
      : model(make_algorithm<motion::Model>(stream)),
        hole_fill(make_algorithm<HoleFill>(stream)),
        detector(*model, *hole_fill) {}

  motion::Detector* operator->() { return &detector; }

  std::unique_ptr<motion::Model> model;
  std::unique_ptr<HoleFill> hole_fill;
  motion::Detector detector;
};

}  // namespace cudavision::test
