#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "plugins/base/properties.hpp"
#include "plugins/memory/device.hpp"

namespace cudavision {

struct Negotiated {
  Format format;
  Size input, output;
};

struct FrameContext {
  Frames& frames;     // the input is pushed unless an output is requested
  GstBuffer* buffer;  // the input, for its flags and metas
  const GstVideoInfo& info;
  const FrameTimestamps& timestamps;
  bool needs_results;                         // false if only an event would be published
  const std::function<bool()>& is_cancelled;  // cheap and thread-safe
};

struct FrameResult {
  bool has_results = false;  // enables fill_message() and draw_overlay()
  bool is_event = false;
  bool has_metas = false;  // enables add_metas()
  const char* warning = nullptr;
  ComponentIds components;  // for attach-labels
};

// The part of an element that differs from the others. Derive from TypedElement. Methods may throw
// Error, which becomes a bus error.
class Element {
 public:
  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;
  virtual ~Element() = default;

  // Returns an instance in its initial state, with a copy of the settings after `edit`.
  virtual std::unique_ptr<Element> clone(const SettingsEdit& edit = nullptr) const = 0;
  const Settings& settings() const { return *settings_; }
  // Returns whether they are different from the previous ones.
  bool use_settings_of(const Element& other) {
    return std::exchange(settings_, other.settings_) != other.settings_;
  }

  // The const methods may read only settings(). They are called from any thread and in any state,
  // on the SettingsStore's immutable instance.

  // Throws if the settings are invalid, for `negotiated` if that is known.
  virtual void validate_settings(const std::optional<Negotiated>& /*negotiated*/) const {}
  // Returns a warning about valid settings that are probably a mistake, or "".
  virtual std::string find_warning(const Negotiated&) const { return ""; }
  virtual bool produces_results() const { return true; }
  virtual bool is_format_excluded(const Format&) const { return false; }
  // Changes a structure on the pad of `direction` to what the other pad supports.
  virtual void transform_caps(GstPadDirection /*direction*/, GstStructure*) const {}
  virtual void fixate_caps(const GstVideoInfo& /*input*/, GstStructure* /*output*/) const {}
  // May replace the event. Returns null, or an edit that stores what the stream says about itself.
  virtual SettingsEdit sink_event(Ptr<GstEvent>&) const { return nullptr; }

  // The other methods are called on the streaming thread, on an instance that lives from start to
  // stop.

  // Called before the first frame of each format, size or device. Earlier algorithms are destroyed.
  virtual void set_info(Device&) {}
  virtual FrameResult process_frame(const FrameContext& context) = 0;
  // Called on a flush and before set_info(). Returns the event that ends an active alarm, if any.
  virtual FrameResult reset_state() { return {}; }
  // These publish the last result. draw_overlay() is called only if `display` is set.
  virtual void fill_message(StructureBuilder&) {}
  virtual void draw_overlay(DrawList&) {}
  virtual void add_metas(GstBuffer* /*output*/) {}
  // Returns whether to copy a meta of the input to a new output buffer unchanged.
  virtual bool transform_meta(GstBuffer* /*output*/, const GstMeta&, GstBuffer* /*input*/) {
    return true;
  }

 protected:
  Element() = default;

  std::shared_ptr<const Settings> settings_;
};

// `S` derives from Settings, and its default member values are the properties' defaults.
template <class Derived, class S>
class TypedElement : public Element {
 public:
  std::unique_ptr<Element> clone(const SettingsEdit& edit) const final {
    const auto copy = std::make_shared<S>(settings());
    if (edit) edit(*copy);
    auto element = std::make_unique<Derived>();
    element->settings_ = copy;
    return element;
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it only narrows the type
  const S& settings() const { return static_cast<const S&>(*settings_); }

 private:
  friend Derived;
  TypedElement() { settings_ = std::make_shared<S>(); }
};

// The data from which register_element() creates a GType.
struct ElementSpec {
  const char* name;  // of the factory, its messages and its debug category
  const char* type_name;
  const char* title;
  const char* description;
  bool is_analyzer = false;          // it may push its input buffers
  bool adds_detections = false;      // with any settings
  const char* meta_name = nullptr;   // the GstCustomMeta for its results
  GType interface = G_TYPE_INVALID;  // one that consists only of properties
  std::vector<Property> properties;
  std::shared_ptr<const Element> prototype;
  GstDebugCategory* debug_category = nullptr;  // set by register_element()
};

}  // namespace cudavision
