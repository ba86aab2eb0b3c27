#pragma once

#include <functional>
#include <span>

#include "common/holefill/holefill.hpp"
#include "plugins/messages/structure_builder.hpp"

namespace cudavision {

inline void serialize_box(StructureBuilder& fields, Rect box) {
  fields.set("x", box.x);
  fields.set("y", box.y);
  fields.set("width", box.width);
  fields.set("height", box.height);
}

// `count` includes the blobs that are not listed. `add_fields` receives each blob and its index.
inline void serialize_blobs(
    StructureBuilder& fields, int count, std::span<const Blob> blobs,
    const std::function<void(StructureBuilder&, size_t)>& add_fields = nullptr) {
  fields.set("blob-count", count);
  fields.set_array("blobs", blobs.size(), [&](size_t i) {
    StructureBuilder blob("blob");
    serialize_box(blob, blobs[i].box);
    blob.set("area", blobs[i].area);
    blob.set("centroid-x", blobs[i].centroid_x);
    blob.set("centroid-y", blobs[i].centroid_y);
    if (add_fields) add_fields(blob, i);
    return blob;
  });
}

}  // namespace cudavision
