#include <cstdlib>
#include <vector>

#include "media/matroska_elements.hpp"
#include "media/mp4_boxes.hpp"
#include "plugins/decoding/access_units.hpp"

// The parsers must stay inside the data, and may only change two durations of at most 8 bytes.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  cudavision::media::read_matroska_orientation({data, size});
  for (const size_t length_size : {0, 1, 4}) {
    for (const bool is_h265 : {false, true}) {
      cudavision::AccessUnitParser parser(is_h265, length_size);
      parser.parse({data, size});
      parser.parse({data, size / 2});
      parser.get_missing_parameter_sets();
    }
  }
  std::vector<uint8_t> box(data, data + size);
  cudavision::media::hide_duration_if_needed(box);
  cudavision::media::extend_trimmed_video(box);
  size_t changed_count = 0;
  for (size_t i = 0; i < size; ++i) {
    if (box[i] != data[i] && ++changed_count > 16) std::abort();
  }
  return 0;
}
