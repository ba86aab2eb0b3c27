#pragma once

#include <gst/video/gstvideofilter.h>

#include <atomic>

#include "plugins/base/element.hpp"
#include "plugins/base/settings_store.hpp"
#include "plugins/memory/context_manager.hpp"

namespace cudavision {

// The state and logic that all elements share. filter_type.cpp calls it from GstVideoFilter's
// virtual methods, and converts its exceptions to bus errors.
class Filter {
 public:
  Filter(GstBaseTransform* transform, const ElementSpec& spec);

  // Thread-safe.
  const ElementSpec& spec() const { return spec_; }
  SettingsStore& settings() { return settings_; }
  CudaContextManager& context_manager() { return context_manager_; }
  Backend active_backend() const { return active_backend_; }
  bool may_use_gpu() const;
  // Whether anything reads its results, so that late frames must not be dropped.
  bool needs_every_frame() const;
  // Removes CUDA memory from an answered caps query, unless upstream can handle it.
  void restrict_sink_caps(GstQuery* query);
  // Throws, once, if upstream has selected unsupported caps.
  void report_negotiation_error();
  // Returns the caps and the properties that are not at their defaults.
  std::string format_debug_info() const;

  // Called from the streaming thread, or from the application's while there is none.
  void start();
  void stop();
  void set_formats(const PadFormat& sink, const PadFormat& source);
  void decide_allocation(GstQuery* query);
  void propose_allocation(GstQuery* query);
  Ptr<GstBuffer> process_buffer(Ptr<GstBuffer> buffer);
  void reset_state();
  void synchronize() { device_->synchronize(); }

 private:
  bool is_flushing() const;
  void set_active_backend(Backend backend);
  void destroy_algorithms();
  void validate_formats();
  void post_settings_warning();
  FrameTimestamps get_timestamps(const GstBuffer* buffer) const;
  void draw_overlay(Frames& frames);
  std::optional<ResultMessage> create_message(const FrameResult& result);

  GstBaseTransform* transform_;
  const ElementSpec& spec_;
  SettingsStore settings_;
  CudaContextManager context_manager_;
  std::atomic<Backend> active_backend_ = Backend::kAuto;
  std::atomic<bool> has_filtered_cuda_caps_ = false, has_reported_negotiation_error_ = false;
  Reporter reporter_;
  const std::function<bool()> is_cancelled_;

  PadFormat sink_{}, source_{};
  std::optional<Negotiated> negotiated_;  // once the formats are validated
  std::string settings_warning_;          // the last one posted
  FrameTimestamps timestamps_{};          // of the latest frame

  // Null while stopped.
  std::unique_ptr<Device> device_;
  std::unique_ptr<Element> element_;
  bool has_algorithms_ = false;          // Element::set_info() has been called
  OverlayRenderer* renderer_ = nullptr;  // owned by the device
};

}  // namespace cudavision
