#pragma once

#include <gst/video/video.h>

#include "common/frame.hpp"

namespace cudavision {

GstVideoFormat to_gst_format(const Format& format);
Size get_frame_size(const GstVideoInfo& info);

// Whether both have the same format, size and color coding. Frame rate and aspect are ignored.
bool is_same_layout(const GstVideoInfo& a, const GstVideoInfo& b);

constexpr const char* kCudaMemory = "memory:CUDAMemory";
constexpr const char* kSystemMemory = GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY;

// Whether the caps list this memory feature explicitly. ANY does not count.
bool has_caps_feature(const GstCaps* caps, const char* memory);

// Whether GStreamer can allocate this format in CUDA memory.
bool is_cuda_format(GstVideoFormat format);

// Returns a frame of this format, size and colorimetry, with no planes. Throws if the format is not
// one of kFormats.
Frame make_frame_view(const GstVideoInfo& info);

// Maps a buffer as a Frame for the object's lifetime. The buffer must outlive it.
class MappedFrame {
 public:
  // Throws if the buffer cannot be mapped or is too small for `info`.
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, int flags);
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;
  ~MappedFrame() { gst_video_frame_unmap(&mapping_); }

  const Frame& view() const { return view_; }

 private:
  GstVideoFrame mapping_{};
  Frame view_;
};

}  // namespace cudavision
