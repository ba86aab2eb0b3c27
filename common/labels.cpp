#include "common/labels.hpp"

#include <vector>

namespace cudavision {

void number_components(const ComponentIds& components, uint32_t* labels) {
  std::vector<uint32_t> labels_by_id(components.id_count);
  uint32_t label_count = 0;
  uint32_t previous_id = ComponentIds::kBackground;
  uint32_t label = 0;
  for (const uint32_t id : components.ids) {
    if (id != previous_id) {
      previous_id = id;
      const bool is_background = id == ComponentIds::kBackground;
      if (!is_background && labels_by_id[id] == 0) labels_by_id[id] = ++label_count;
      label = is_background ? 0 : labels_by_id[id];
    }
    *labels++ = label;
  }
}

}  // namespace cudavision
