#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cstdint>

// Lock-free union-find. `Forest::parent(node)` returns a pointer to the node's parent. Parents only
// decrease, so a set's root is its lowest node for any order of unions.
namespace cudavision::gpu {

template <class Forest>
__device__ uint32_t read_parent(const Forest& forest, uint32_t node) {
  return *static_cast<volatile uint32_t*>(forest.parent(node));
}

template <class Forest>
__device__ uint32_t find_root(const Forest& forest, uint32_t node) {
  uint32_t parent = read_parent(forest, node);
  while (parent != node) {
    const uint32_t grandparent = read_parent(forest, parent);
    if (grandparent == parent) return parent;
    atomicMin(forest.parent(node), grandparent);
    node = parent;
    parent = grandparent;
  }
  return node;
}

// One step of a union, which is complete when `a` equals `b`. The higher node is linked to the
// lower; if that displaces a parent, the remaining two must be united next.
template <class Forest>
__device__ void splice(const Forest& forest, uint32_t& a, uint32_t& b) {
  const uint32_t high = max(a, b);
  b = min(a, b);
  const uint32_t displaced = atomicMin(forest.parent(high), b);
  a = displaced == high ? b : displaced;
}

template <class Forest>
__device__ void unite(const Forest& forest, uint32_t a, uint32_t b) {
  while (a != b) splice(forest, a, b);
}

// Compresses both paths first, for a forest whose trees may be deep.
template <class Forest>
__device__ void unite_roots(const Forest& forest, uint32_t a, uint32_t b) {
  unite(forest, find_root(forest, a), find_root(forest, b));
}

// The active threads of a warp that have the same key. They reduce among themselves and the leader
// does one atomic, which avoids contention on a large region's address.
class KeyGroup {
 public:
  template <class Key>
  __device__ explicit KeyGroup(Key key)
      : group_(
            cooperative_groups::labeled_partition(cooperative_groups::coalesced_threads(), key)) {}

  __device__ bool is_leader() const { return group_.thread_rank() == 0; }

  __device__ uint32_t reduce_sum(uint32_t value) const {
    return cooperative_groups::reduce(group_, value, cooperative_groups::plus<uint32_t>());
  }

  __device__ uint32_t reduce_min(uint32_t value) const {
    return cooperative_groups::reduce(group_, value, cooperative_groups::less<uint32_t>());
  }

 private:
  cooperative_groups::coalesced_group group_;
};

}  // namespace cudavision::gpu
