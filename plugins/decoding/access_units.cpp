#include "plugins/decoding/access_units.hpp"

#include <algorithm>
#include <array>

namespace cudavision {
namespace {

using Bytes = AccessUnitParser::Bytes;

// NAL unit types, from the tables 7-1 of H.264 and H.265.
enum H264Type { kH264Slice = 1, kH264Idr = 5, kH264Sei = 6, kH264Sps = 7, kH264Pps = 8 };
enum H265Type { kH265FirstBla = 16, kH265Cra = 21, kH265Vps = 32, kH265Pps = 34 };

constexpr std::array<uint8_t, 3> kStartCode{0, 0, 1};

size_t take_sei_number(Bytes& rest) {
  size_t number = 0;
  for (uint8_t byte = 255; byte == 255 && !rest.empty(); rest = rest.subspan(1))
    number += byte = rest[0];
  return number;
}

// Whether it has a recovery point with a frame count of 0 and the exact match flag.
bool has_exact_recovery_point(Bytes sei) {
  constexpr size_t kRecoveryPoint = 6;
  std::vector<uint8_t> payload;
  for (size_t i = 1; i < sei.size(); ++i) {
    const bool is_escape = i > 2 && sei[i] == 3 && sei[i - 1] == 0 && sei[i - 2] == 0;
    if (!is_escape) payload.push_back(sei[i]);
  }
  for (Bytes rest = payload; !rest.empty();) {
    const size_t type = take_sei_number(rest);
    const size_t size = take_sei_number(rest);
    if (type == kRecoveryPoint) return !rest.empty() && rest[0] >> 6 == 3;
    rest = rest.subspan(std::min(size, rest.size()));
  }
  return false;
}

}  // namespace

// A byte stream's slice is not searched for its end, because nothing after it is read.
Bytes AccessUnitParser::take_nal_unit(Bytes& rest) const {
  size_t size = 0;
  if (length_size_ > 0) {
    for (size_t i = 0; i < length_size_ && !rest.empty(); ++i, rest = rest.subspan(1))
      size = size << 8 | rest[0];
  } else {
    rest = Bytes(std::ranges::search(rest, kStartCode).end(), rest.end());
    const bool is_slice = !rest.empty() && get_type(rest) < (is_h265_ ? int{kH265Vps} : kH264Sei);
    size = is_slice ? rest.size() : std::ranges::search(rest, kStartCode).begin() - rest.begin();
    while (size > 1 && rest[size - 1] == 0) --size;
  }
  const Bytes unit = rest.first(std::min(size, rest.size()));
  rest = rest.subspan(unit.size());
  return unit;
}

void AccessUnitParser::store_parameter_set(Bytes unit) {
  // H.264 has 32 SPS and 256 PPS ids, and real sets are far smaller.
  constexpr size_t kMaxCount = 288, kMaxSize = 4096;
  if (unit.size() > kMaxSize) return;
  std::erase_if(parameter_sets_,
                [&](const ParameterSet& set) { return std::ranges::equal(set.bytes, unit); });
  if (parameter_sets_.size() == kMaxCount) parameter_sets_.erase(parameter_sets_.begin());
  parameter_sets_.push_back({{unit.begin(), unit.end()}, index_});
}

RandomAccess AccessUnitParser::parse(Bytes access_unit) {
  ++index_;
  bool is_recovery_point = false;
  while (!access_unit.empty()) {
    const Bytes unit = take_nal_unit(access_unit);
    if (unit.empty()) continue;
    const int type = get_type(unit);
    if (is_h265_ ? type >= kH265Vps && type <= kH265Pps : type == kH264Sps || type == kH264Pps) {
      store_parameter_set(unit);
    } else if (is_h265_ && type < kH265Vps) {
      if (type == kH265Cra) return RandomAccess::kOpen;
      return type >= kH265FirstBla && type < kH265Cra ? RandomAccess::kClosed : RandomAccess::kNone;
    } else if (!is_h265_ && type == kH264Sei) {
      is_recovery_point |= has_exact_recovery_point(unit);
    } else if (!is_h265_ && type >= kH264Slice && type <= kH264Idr) {
      if (type == kH264Idr) return RandomAccess::kClosed;
      return is_recovery_point ? RandomAccess::kOpen : RandomAccess::kNone;
    }
  }
  return RandomAccess::kNone;
}

std::vector<uint8_t> AccessUnitParser::get_missing_parameter_sets() const {
  if (std::ranges::all_of(parameter_sets_,
                          [&](const ParameterSet& set) { return set.last_index == index_; }))
    return {};
  // Each type refers to the one before it, so the repeated ones are included.
  std::vector<ParameterSet> sets = parameter_sets_;
  std::ranges::stable_sort(sets, {}, [&](const ParameterSet& set) { return get_type(set.bytes); });
  std::vector<uint8_t> bytes;
  for (const ParameterSet& set : sets) {
    if (length_size_ == 0) bytes.insert(bytes.end(), kStartCode.begin(), kStartCode.end());
    for (size_t i = length_size_; i-- > 0;)
      bytes.push_back(static_cast<uint8_t>(set.bytes.size() >> 8 * i));
    bytes.insert(bytes.end(), set.bytes.begin(), set.bytes.end());
  }
  return bytes;
}

}  // namespace cudavision
