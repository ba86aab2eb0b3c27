#pragma once

#include <gst/base/gstbasetransform.h>

#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "plugins/base/element.hpp"

namespace cudavision {

// An element's settings, shared between threads. Each thread's changes accumulate in its own
// PendingUpdate, which is applied or rejected atomically. So a frame never sees half of a
// g_object_set(), and one thread's invalid value cannot discard another's valid one.
class SettingsStore {
 public:
  SettingsStore(GstBaseTransform* transform, const ElementSpec& spec);

  // Returns an immutable instance with the applied settings.
  std::shared_ptr<const Element> current() const;

  void stage_property(const Property& property, const GValue* value);

  // Applies the calling thread's update, and other threads' updates whose properties have all been
  // `notified`. While running, an invalid update is discarded with a warning.
  void commit(std::span<GParamSpec* const> notified = {});

  // Applies an edit without validation. If it is invalid, the next frame fails.
  void apply_unchecked(const SettingsEdit& edit);

  // start() and set_negotiated() throw if the current settings are invalid.
  void start();
  void set_negotiated(const Negotiated& negotiated);

  void stop();

 private:
  struct PendingUpdate {
    std::vector<GParamSpec*> properties;
    std::vector<SettingsEdit> edits;
  };

  void validate_settings(const Element& element) const;
  void apply_update(const PendingUpdate& update);
  void replace_settings(std::shared_ptr<const Element> next);

  GstBaseTransform* transform_;
  const ElementSpec& spec_;

  // Recursive, because validation queries downstream, which can call back into the application.
  std::recursive_mutex change_mutex_;
  std::map<std::thread::id, PendingUpdate> pending_updates_;
  bool is_running_ = false;
  std::optional<Negotiated> negotiated_;

  mutable std::mutex current_mutex_;
  std::shared_ptr<const Element> current_;
};

}  // namespace cudavision
