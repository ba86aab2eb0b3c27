#pragma once

#include "plugins/base/element.hpp"

namespace cudavision {

// Registers a subclass of the base filter for `spec`, and its meta. Returns false if that fails.
bool register_element(GstPlugin* plugin, ElementSpec spec);

}  // namespace cudavision
