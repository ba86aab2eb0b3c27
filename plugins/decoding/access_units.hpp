#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cudavision {

enum class RandomAccess {
  kNone,
  kClosed,  // no later picture refers to an earlier one
  kOpen,    // only those that are displayed before this one may
};

// Reads the NAL unit headers of untrusted H.264 or H.265 access units. A parser's keyframe flag is
// not enough, because it is also set on intra pictures that later ones refer past.
class AccessUnitParser {
 public:
  using Bytes = std::span<const uint8_t>;

  AccessUnitParser() = default;
  // `length_size` is that of each NAL unit's length prefix, or 0 for a byte stream.
  AccessUnitParser(bool is_h265, size_t length_size)
      : is_h265_(is_h265), length_size_(length_size) {}

  RandomAccess parse(Bytes access_unit);

  // Returns the stream's parameter sets in its format, for a decoder that starts at the last access
  // unit. It is empty if that holds them all.
  std::vector<uint8_t> get_missing_parameter_sets() const;

 private:
  struct ParameterSet {
    std::vector<uint8_t> bytes;
    uint64_t last_index;  // of the latest access unit that held it
  };

  Bytes take_nal_unit(Bytes& rest) const;
  int get_type(Bytes unit) const { return is_h265_ ? unit[0] >> 1 & 63 : unit[0] & 31; }
  void store_parameter_set(Bytes unit);

  bool is_h265_ = false;
  size_t length_size_ = 0;
  uint64_t index_ = 0;
  std::vector<ParameterSet> parameter_sets_;  // the latest last, so that it overrides its id
};

}  // namespace cudavision
