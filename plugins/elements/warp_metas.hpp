#pragma once

#include <gst/video/video.h>

#include "plugins/messages/analytics.hpp"

namespace cudavision {

// Moves one frame's regions of interest and detections with its pixels.
class MetaWarper {
 public:
  // `map` must outlive it.
  MetaWarper(const WarpMap& map, Size output_size) : map_(&map), output_size_(output_size) {}

  // As Element::transform_meta().
  bool transform_meta(GstBuffer* output, const GstMeta& meta, GstBuffer* input);

 private:
  void add_region(GstBuffer* output, const GstVideoRegionOfInterestMeta& region,
                  GstBuffer* input) const;
  int map_region_id(int id, GstBuffer* input) const;

  const WarpMap* map_;
  Size output_size_;
  std::optional<EntryIds> entry_ids_;  // set once the analytics are copied
};

}  // namespace cudavision
