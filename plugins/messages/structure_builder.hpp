#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <type_traits>

#include "common/gst_ptr.hpp"

namespace cudavision {

// Builds a GstStructure from typed values, and estimates its memory use.
class StructureBuilder {
 public:
  explicit StructureBuilder(const char* name) : structure_(gst_structure_new_empty(name)) {}

  template <class T>
  void set(const char* name, T item) {
    GValue value = to_value(item);
    take_value(name, value, 0);
  }

  // Sets a GST_TYPE_ARRAY of `item(i)`, which returns a number or a StructureBuilder.
  template <class Item>
  void set_array(const char* name, size_t count, Item item) {
    GValue array = G_VALUE_INIT;
    gst_value_array_init(&array, count);
    for (size_t i = 0; i < count; ++i) {
      GValue value = to_value(item(i));
      gst_value_array_append_and_take_value(&array, &value);
    }
    take_value(name, array, count * sizeof(GValue));
  }

  // Like set_array() or, if `packed`, sets a GBytes of native-endian numbers.
  template <class Item>
  void set_numbers(const char* name, size_t count, bool packed, Item item) {
    if (!packed) return set_array(name, count, item);
    using Number = decltype(item(0));
    auto* numbers = g_new(Number, count);
    for (size_t i = 0; i < count; ++i) numbers[i] = item(i);
    GValue bytes = G_VALUE_INIT;
    g_value_take_boxed(g_value_init(&bytes, G_TYPE_BYTES),
                       g_bytes_new_take(numbers, count * sizeof(Number)));
    take_value(name, bytes, count * sizeof(Number));
  }

  size_t bytes() const { return bytes_; }
  const GstStructure* structure() const { return structure_.get(); }
  GstStructure* release() { return structure_.release(); }

 private:
  template <class T>
  GValue to_value(T item) {
    GValue value = G_VALUE_INIT;
    if constexpr (std::is_same_v<T, StructureBuilder>) {
      bytes_ += item.bytes();
      g_value_take_boxed(g_value_init(&value, GST_TYPE_STRUCTURE), item.release());
    } else if constexpr (std::is_same_v<T, bool>) {
      g_value_set_boolean(g_value_init(&value, G_TYPE_BOOLEAN), item);
    } else if constexpr (std::is_same_v<T, const char*>) {
      g_value_set_string(g_value_init(&value, G_TYPE_STRING), item);
    } else if constexpr (std::is_same_v<T, int>) {
      g_value_set_int(g_value_init(&value, G_TYPE_INT), item);
    } else if constexpr (std::is_same_v<T, unsigned>) {
      g_value_set_uint(g_value_init(&value, G_TYPE_UINT), item);
    } else if constexpr (std::is_same_v<T, uint64_t>) {
      g_value_set_uint64(g_value_init(&value, G_TYPE_UINT64), item);
    } else {
      static_assert(std::is_same_v<T, double>);
      g_value_set_double(g_value_init(&value, G_TYPE_DOUBLE), item);
    }
    return value;
  }

  void take_value(const char* name, GValue& value, size_t contents) {
    constexpr size_t kFieldBytes = 128;  // a name and a value, plus growth overhead
    gst_structure_take_value(structure_.get(), name, &value);
    bytes_ += kFieldBytes + contents;
  }

  Ptr<GstStructure> structure_;
  size_t bytes_ = 0;
};

}  // namespace cudavision
