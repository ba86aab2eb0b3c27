#include "common/motion/blobs.hpp"

#include <utility>

namespace cudavision::motion {
namespace {

// Limits on a blob's outline contrast in the frame divided by that in the background. An object
// adds an outline, and a ghost (the area that an object has left) has lost one.
constexpr double kMinEdgeRatio = 0.9;
constexpr double kMinStaticEdgeRatio = 1.25;  // stricter, because ghosts do not move
constexpr double kCertainEdgeRatio = 3;       // accepted even without new texture
// In 256ths of a log2 unit for each pixel. An illumination change adds no texture.
constexpr double kMinTextureResidual = 120;
// A near object's surfaces are wide and smooth, so it has less texture for each pixel.
constexpr double kMinLargeBlobArea = 0.02;  // as a fraction of the frame
constexpr double kMinLargeBlobTextureResidual = 80;

// A camera that only jittered returns to its position within this time.
constexpr uint64_t kJitterRecoveryTime = 300 * kMillisecond;
// Static pixels later than this after a scene change are attributed to objects.
constexpr uint64_t kSceneChangeTimeout = 3 * kSecond;

template <class Visit>
void for_each_cell(Rect box, int pitch, Visit visit) {
  for (int y = box.y / kCellSide; y <= (box.y + box.height - 1) / kCellSide; ++y) {
    for (int x = box.x / kCellSide; x <= (box.x + box.width - 1) / kCellSide; ++x)
      visit(y * pitch + x);
  }
}

bool is_foreground_object(const Blob& blob, const Image<const CellStatistics>& cells) {
  double area = 0;
  double static_pixel_count = 0;
  double texture_residual = 0;
  double frame_edge = 0;
  double background_edge = 0;
  for_each_cell(blob.box, cells.pitch, [&](int index) {
    const CellStatistics& cell = cells.data[index];
    area += cell.area;
    static_pixel_count += cell.static_pixel_count;
    texture_residual += cell.texture_residual;
    frame_edge += cell.frame_edge;
    background_edge += cell.background_edge;
  });
  // The blob fills its part of the region of interest, so it has no outline to test.
  if (background_edge == 0) return true;
  // Reject ghosts.
  const double edge_ratio = frame_edge / background_edge;
  if (edge_ratio < (static_pixel_count > area / 2 ? kMinStaticEdgeRatio : kMinEdgeRatio))
    return false;
  // Reject illumination changes, which have neither a strong new outline nor new texture.
  const bool is_large = blob.area > kMinLargeBlobArea * cells.size.area() * square(kCellSide);
  return edge_ratio > kCertainEdgeRatio ||
         texture_residual > (is_large ? kMinLargeBlobTextureResidual : kMinTextureResidual) * area;
}

}  // namespace

std::vector<uint8_t> remove_false_positives(std::vector<Blob>& blobs,
                                            const Image<const CellStatistics>& cells) {
  std::vector<uint8_t> erased;
  std::erase_if(blobs, [&](const Blob& blob) {
    if (is_foreground_object(blob, cells)) return false;
    erased.resize(cells.size.area());
    for_each_cell(blob.box, cells.pitch, [&](int index) { erased[index] = 1; });
    return true;
  });
  if (erased.empty()) return erased;
  for (const Blob& blob : blobs)
    for_each_cell(blob.box, cells.pitch, [&](int index) { erased[index] = 0; });
  return erased;
}

double compute_static_fraction(const Blob& blob, const Image<const CellStatistics>& cells) {
  int area = 0;
  int static_pixel_count = 0;
  for_each_cell(blob.box, cells.pitch, [&](int index) {
    area += cells.data[index].area;
    static_pixel_count += cells.data[index].static_pixel_count;
  });
  return static_cast<double>(static_pixel_count) / area;
}

void SceneChangeDetector::update_changed_zones(int changed, int textured, uint64_t now) {
  // Cancel the change if a third of its zones have recovered.
  if (scene_change_ && now - scene_change_->time < kJitterRecoveryTime &&
      3 * changed < 2 * scene_change_->zone_count)
    scene_change_.reset();
  // Objects change few zones in one frame; a displacement changes a third of the textured ones.
  const int newly_changed = changed - std::exchange(changed_zones_, changed).value_or(changed);
  if (newly_changed >= 3 && 3 * newly_changed >= textured) scene_change_ = {now, changed};
}

bool SceneChangeDetector::needs_model_reset(const Image<const CellStatistics>& cells,
                                            uint64_t now) {
  constexpr int kZonesPerSide = 6;
  const auto [columns, rows] = cells.size;
  int static_pixel_count = 0;
  int textured_zones = 0;
  int changed_zones = 0;
  for (int zone = 0; zone < kZonesPerSide * kZonesPerSide; ++zone) {
    int textured = 0;
    int changed = 0;
    for (int y = zone / kZonesPerSide * rows / kZonesPerSide;
         y < (zone / kZonesPerSide + 1) * rows / kZonesPerSide; ++y) {
      for (int x = zone % kZonesPerSide * columns / kZonesPerSide;
           x < (zone % kZonesPerSide + 1) * columns / kZonesPerSide; ++x) {
        const CellStatistics& cell = cells.at(x, y);
        static_pixel_count += cell.static_pixel_count;
        textured += cell.is_textured;
        changed += cell.is_textured & int{cell.area > 0};
      }
    }
    textured_zones += int{textured > 0};
    changed_zones += int{changed > textured / 8};
  }
  update_changed_zones(changed_zones, textured_zones, now);
  const bool has_scene_changed = scene_change_ &&
                                 now - scene_change_->time >= kStaticTimeMs * kMillisecond &&
                                 now - scene_change_->time < kSceneChangeTimeout;
  return static_pixel_count >
         (has_scene_changed ? 0 : cells.size.area() * kCellSide * kCellSide / 2);
}

}  // namespace cudavision::motion
