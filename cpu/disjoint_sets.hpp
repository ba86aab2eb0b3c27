#pragma once

#include <numeric>
#include <vector>

#include "common/arithmetic.hpp"

namespace cudavision::cpu {

// Union-find in which each set's root is its lowest member. Threads may work concurrently on node
// ranges that share no set.
class DisjointSets {
 public:
  void resize(int count) { parents_.resize(count); }

  void make_singletons(int begin, int end) {
    std::iota(parents_.begin() + begin, parents_.begin() + end, begin);
  }

  int find(int node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }

  // Returns the node that is no longer a root, or -1 if the two were in one set.
  int unite(int a, int b) {
    a = find(a);
    b = find(b);
    parents_[max(a, b)] = min(a, b);
    return a == b ? -1 : max(a, b);
  }

  // Points these nodes at their roots. The nodes below `begin` must already point at theirs.
  void compress_paths(int begin, int end) {
    for (int node = begin; node < end; ++node) parents_[node] = parents_[parents_[node]];
  }

  const std::vector<int>& parents() const { return parents_; }

 private:
  std::vector<int> parents_;
};

}  // namespace cudavision::cpu
