#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/gst_ptr.hpp"
#include "plugins/messages/reporter.hpp"

namespace cudavision {

enum class Backend { kAuto, kCuda, kCpu };

// The property values that the base reads. Each element's settings derive from it.
struct Settings : MessageSettings {
  Backend backend = Backend::kAuto;
  int device_id = -1;
  bool display = false;
};

using SettingsEdit = std::function<void(Settings&)>;

struct Property {
  GParamSpec* spec;
  std::function<SettingsEdit(const GValue*)> make_edit;
  std::function<void(const Settings&, GValue*)> get;
};

// Registers an enum whose values count up from 0. Each entry is a nick and a description.
GType register_enum(const char* type_name,
                    const std::vector<std::pair<const char*, const char*>>& values);

// Converts a name such as "max-hole-area" to "Max hole area".
std::string make_nick(const char* name);

// Returns post-messages, interval and attach-meta, with events-only if `events` is not empty and
// packed if `arrays` is not. The strings are for the blurbs.
std::vector<Property> make_message_properties(const std::string& meta_name,
                                              const std::string& events = "",
                                              const std::string& arrays = "");

// Binds properties to the fields of `S`, which supply their defaults.
template <class S>
class PropertyTable {
 public:
  static constexpr auto kLive =
      static_cast<GParamFlags>(G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING);
  static constexpr auto kControllable = static_cast<GParamFlags>(kLive | GST_PARAM_CONTROLLABLE);
  static constexpr auto kAtStart =
      static_cast<GParamFlags>(G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY);

  explicit PropertyTable(std::vector<Property> rows = {}) : rows_(std::move(rows)) {}

  void add(const char* name, int S::* field, int min, int max, const char* blurb,
           GParamFlags flags = kControllable) {
    bind(g_param_spec_int(name, make_nick(name).c_str(), blurb, min, max, defaults_.*field, flags),
         field, g_value_get_int, g_value_set_int);
  }

  void add(const char* name, double S::* field, double min, double max, const char* blurb) {
    bind(g_param_spec_double(name, make_nick(name).c_str(), blurb, min, max, defaults_.*field,
                             kControllable),
         field, g_value_get_double, g_value_set_double);
  }

  template <class Owner>
  void add(const char* name, bool Owner::* field, const char* blurb) {
    bind<bool>(
        g_param_spec_boolean(name, make_nick(name).c_str(), blurb, defaults_.*field, kControllable),
        field, g_value_get_boolean, g_value_set_boolean);
  }

  void add(const char* name, uint32_t S::* field, const char* blurb) {
    bind(g_param_spec_uint(name, make_nick(name).c_str(), blurb, 0, G_MAXUINT, defaults_.*field,
                           kControllable),
         field, g_value_get_uint, g_value_set_uint);
  }

  // Adds a duration, in ns.
  void add(const char* name, uint64_t S::* field, const char* blurb) {
    bind(g_param_spec_uint64(name, make_nick(name).c_str(), blurb, 0, G_MAXUINT64, defaults_.*field,
                             kControllable),
         field, g_value_get_uint64, g_value_set_uint64);
  }

  template <class Enum, class Owner>
    requires std::is_enum_v<Enum>
  void add(const char* name, Enum Owner::* field, GType type, const char* blurb,
           GParamFlags flags = kControllable) {
    bind<Enum>(g_param_spec_enum(name, make_nick(name).c_str(), blurb, type,
                                 static_cast<int>(defaults_.*field), flags),
               field, g_value_get_enum, g_value_set_enum);
  }

  // Adds a string that is unset by default. Setting it clears `mutually_exclusive_fields`.
  void add(const char* name, std::string S::* field,
           const std::vector<std::string S::*>& mutually_exclusive_fields, const char* blurb) {
    const auto make_edit = [=](const GValue* value) -> SettingsEdit {
      return [=, text = take_string(g_value_dup_string(value))](Settings& settings) {
        static_cast<S&>(settings).*field = text;
        if (text.empty()) return;
        for (const auto other : mutually_exclusive_fields)
          (static_cast<S&>(settings).*other).clear();
      };
    };
    const auto get = [=](const Settings& settings, GValue* value) {
      const std::string& text = static_cast<const S&>(settings).*field;
      g_value_set_string(value, text.empty() ? nullptr : text.c_str());
    };
    rows_.push_back({g_param_spec_string(name, make_nick(name).c_str(), blurb, nullptr, kLive),
                     make_edit, get});
  }

  const std::vector<Property>& rows() const { return rows_; }

 private:
  template <class T, class Native>
  void bind(GParamSpec* spec, T S::* field, Native (*read)(const GValue*),
            void (*write)(GValue*, Native)) {
    const auto make_edit = [=](const GValue* value) -> SettingsEdit {
      return [field, converted = static_cast<T>(read(value))](Settings& settings) {
        static_cast<S&>(settings).*field = converted;
      };
    };
    const auto get = [=](const Settings& settings, GValue* value) {
      write(value, static_cast<Native>(static_cast<const S&>(settings).*field));
    };
    rows_.push_back({spec, make_edit, get});
  }

  S defaults_;
  std::vector<Property> rows_;
};

}  // namespace cudavision
