#pragma once

// Microseconds per frame for this many moving detections.

namespace cudavision::bench {

double time_tracker(int detections);

enum class Detector { kHoleFill, kForeign };

// In cudatrack, which also reads and writes the analytics meta. It must copy a foreign one.
double time_tracker_element(int detections, Detector detector);

}  // namespace cudavision::bench
