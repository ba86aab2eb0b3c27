#include "plugins/base/settings_store.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/text.hpp"
#include "plugins/base/negotiation.hpp"

namespace cudavision {
namespace {

std::string join_names(std::span<GParamSpec* const> properties) {
  std::string names;
  for (const GParamSpec* property : properties)
    names.append(names.empty() ? "" : " and ").append(property->name);
  return names;
}

}  // namespace

SettingsStore::SettingsStore(GstBaseTransform* transform, const ElementSpec& spec)
    : transform_(transform), spec_(spec), current_(spec.prototype) {}

std::shared_ptr<const Element> SettingsStore::current() const {
  const std::scoped_lock lock(current_mutex_);
  return current_;
}

void SettingsStore::stage_property(const Property& property, const GValue* value) {
  std::unique_lock lock(change_mutex_);
  // A second value for a property comes from a later call, while notifications are frozen.
  if (std::ranges::contains(pending_updates_[std::this_thread::get_id()].properties,
                            property.spec)) {
    lock.unlock();
    commit();
    lock.lock();
  }
  PendingUpdate& update = pending_updates_[std::this_thread::get_id()];
  update.properties.push_back(property.spec);
  update.edits.push_back(property.make_edit(value));
}

void SettingsStore::commit(std::span<GParamSpec* const> notified) {
  const auto is_complete = [&](const auto& entry) {
    return entry.first == std::this_thread::get_id() ||
           std::ranges::all_of(entry.second.properties, [&](GParamSpec* property) {
             return std::ranges::contains(notified, property);
           });
  };
  while (true) {
    try {
      const std::scoped_lock lock(change_mutex_);
      const auto complete = std::ranges::find_if(pending_updates_, is_complete);
      if (complete == pending_updates_.end()) return;
      apply_update(pending_updates_.extract(complete).mapped());
    } catch (const Error& error) {
      GST_ELEMENT_WARNING(transform_, RESOURCE, SETTINGS,
                          ("%s; the previous value is kept", error.what()),
                          ("%s", format_caps_info(transform_).c_str()));
    }
  }
}

void SettingsStore::validate_settings(const Element& element) const {
  for (const Property& property : spec_.properties) {
    if (!G_IS_PARAM_SPEC_UINT64(property.spec)) continue;
    GValue value = G_VALUE_INIT;
    property.get(element.settings(), g_value_init(&value, G_TYPE_UINT64));
    const guint64 duration = g_value_get_uint64(&value);
    if (duration == 0 || duration >= GST_MSECOND) continue;
    throw make_property_error(
        property.spec->name,
        format_text("the unit is nanoseconds, so {0} is under 1 ms; {0} s is {0}000000000",
                    duration));
  }
  element.validate_settings(negotiated_);
}

void SettingsStore::apply_update(const PendingUpdate& update) {
  const std::shared_ptr<const Element> next = current()->clone([&](Settings& settings) {
    for (const SettingsEdit& edit : update.edits) edit(settings);
  });
  if (is_running_) validate_settings(*next);
  if (changes_output(transform_, *current(), *next))
    validate_output(transform_, *next, join_names(update.properties));
  replace_settings(next);
}

void SettingsStore::apply_unchecked(const SettingsEdit& edit) {
  const std::scoped_lock lock(change_mutex_);
  replace_settings(current()->clone(edit));
}

void SettingsStore::replace_settings(std::shared_ptr<const Element> next) {
  const bool needs_renegotiation = changes_output(transform_, *current(), *next);
  {
    const std::scoped_lock lock(current_mutex_);
    current_ = std::move(next);
  }
  if (needs_renegotiation) gst_base_transform_reconfigure_src(transform_);
}

void SettingsStore::start() {
  commit();
  const std::scoped_lock lock(change_mutex_);
  validate_settings(*current());
  is_running_ = true;
}

void SettingsStore::set_negotiated(const Negotiated& negotiated) {
  const std::scoped_lock lock(change_mutex_);
  negotiated_ = negotiated;
  validate_settings(*current());
}

void SettingsStore::stop() {
  const std::scoped_lock lock(change_mutex_);
  is_running_ = false;
  negotiated_.reset();
}

}  // namespace cudavision
