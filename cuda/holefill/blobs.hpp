#pragma once

#include "cuda/holefill/runs.hpp"
#include "cuda/memory.hpp"

namespace cudavision::gpu {

// Counts a labeled mask's components and selects the largest, so that only those are measured.
class TopKBlobSelector {
 public:
  // Ignores components of at most `max_speck_area` pixels. Initializes up to `max_blobs` entries of
  // `blobs`, unordered, and replaces those components' areas in `forest` with kListed | index.
  void run(Stream& stream, const RunForest& forest, int max_speck_area, int max_blobs,
           MaskCounters* counters, holefill::BlobTotals* blobs);

 private:
  DeviceScratch<holefill::BlobRank> candidates_;
};

}  // namespace cudavision::gpu
