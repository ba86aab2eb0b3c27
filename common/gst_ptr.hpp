#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>
#include <type_traits>

struct _GstCudaStream;  // NOLINT(bugprone-reserved-identifier): GStreamer's name

namespace cudavision {

template <class T, class... Types>
constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

struct Unref {
  template <class T>
  void operator()(T* object) const {
    if constexpr (std::is_same_v<T, GstStructure>) {
      gst_structure_free(object);
    } else if constexpr (std::is_same_v<T, GError>) {
      g_error_free(object);
    } else if constexpr (std::is_same_v<T, gchar>) {
      g_free(object);
    } else if constexpr (is_one_of<T, GstBuffer, GstCaps, GstContext, GstEvent, GstMessage,
                                   GstQuery, GstSample, _GstCudaStream>) {
      gst_mini_object_unref(GST_MINI_OBJECT_CAST(object));
    } else {
      gst_object_unref(object);
    }
  }
};

// Owns one reference to a GstObject or GstMiniObject, or a structure, error or string.
template <class T>
using Ptr = std::unique_ptr<T, Unref>;

// Takes ownership of the caller's reference.
template <class T>
Ptr<T> adopt(T* owned) {
  return Ptr<T>(owned);
}

// Adds a reference to a GstObject, which may be null.
template <class T>
Ptr<T> ref_object(T* borrowed) {
  return Ptr<T>(borrowed != nullptr ? static_cast<T*>(gst_object_ref(borrowed)) : nullptr);
}

inline std::string take_string(gchar* owned) { return owned != nullptr ? adopt(owned).get() : ""; }

}  // namespace cudavision
