#pragma once

#include <cstdint>
#include <span>

#include "common/algorithm.hpp"
#include "common/frame.hpp"

// docs/motion-method.md describes the whole method.
namespace cudavision::motion {

constexpr int kSampleCount = 16;  // background colors stored for each pixel
constexpr int kCellSide = 8;      // in model pixels; the unit of gains and blob statistics
constexpr int kFixedOne = 1024;   // 1.0 in fixed point

constexpr uint32_t kStaticTimeMs = 1000;  // a pixel unchanged for this long is static

// The model's dimensions for a frame size.
struct ModelSize {
  int factor = 0;  // downscaling factor along each axis
  Size size, cells;

  ModelSize() = default;
  constexpr ModelSize(Size frame, int longest_side)
      : factor(divide_up(max(frame.width, frame.height), longest_side)),
        size{divide_up(frame.width, factor), divide_up(frame.height, factor)},
        cells{divide_up(size.width, kCellSide), divide_up(size.height, kCellSide)} {}
  bool operator==(const ModelSize&) const = default;
};

// The parameters of one frame's update. The model first learns from the previous frame, whose mask
// is final by then. Times are in ms, and wrap around.
struct UpdateParams {
  bool is_reset;                 // initialize the background from this frame
  bool is_warming_up;            // output an empty mask
  int sample_index;              // the sample to replace, or -1
  int mean_rate, distance_rate;  // learning rates; 4 * kFixedOne is 1
  int threshold_scale;           // fixed point
  uint32_t now, absorb_time;
};

// Totals over a cell's foreground pixels, by which blobs are classified.
struct alignas(8) CellStatistics {
  uint8_t area;
  uint8_t static_pixel_count : 7;  // unchanged for kStaticTimeMs
  uint8_t is_textured : 1;         // of the cell's background
  uint16_t texture_residual;       // texture absent from the background, in 256ths of a log2 unit
  uint16_t frame_edge, background_edge;  // contrast across the mask's outline
};

// The per-pixel stages of motion detection. Masks are GRAY8 frames of the model's size, in the back
// end's memory.
//
// Formats: all of kFormats.
// Synchronization: get_cell_statistics() synchronizes.
// Errors: only those of Algorithm.
class Model : public Algorithm {
 public:
  // `roi_mask` is 255 for each pixel that may be foreground, else 0. After a size change, the next
  // update must have `is_reset` set.
  virtual void configure(const ModelSize& model_size, std::span<const uint8_t> roi_mask) = 0;
  // Returns the raw foreground mask.
  virtual Frame compare_frame(const Frame& frame, const UpdateParams& update) = 0;
  // The frame into which the caller must write the cleaned mask.
  virtual Frame mask() = 0;
  // Starts computing the statistics of the cleaned mask.
  virtual void compute_cell_statistics() = 0;
  // Row-major, and valid until the next frame.
  virtual std::span<const CellStatistics> get_cell_statistics() = 0;
  // Clears the mask in each cell that has a nonzero byte.
  virtual void erase_cells(std::span<const uint8_t> cells) = 0;
  // Renders the mask in black and white, at the size of `out`.
  virtual void render_mask(const Frame& out) = 0;
};

}  // namespace cudavision::motion
