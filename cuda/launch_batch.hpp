#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace cudavision::gpu {

// A kernel launch with one argument.
struct Launch {
  const void* kernel;
  dim3 blocks, threads;
  size_t shared_bytes;
  std::span<const std::byte> argument;
};

// Collects launches and submits them as one CUDA graph, which delays the first kernel but takes a
// fraction of the CPU time. Graphs are cached by their sequence of kernels.
class LaunchBatch {
 public:
  void add(const Launch& launch);
  void flush(cudaStream_t stream);
  void discard() { count_ = 0; }

 private:
  struct Node {
    cudaKernelNodeParams params{};
    std::vector<std::byte> argument;
    cudaGraphNode_t handle = nullptr;
  };
  struct GraphDeleter {
    void operator()(cudaGraph_t graph) const { cudaGraphDestroy(graph); }
    void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  };
  struct Graph {
    std::vector<Node> nodes;
    std::unique_ptr<std::remove_pointer_t<cudaGraph_t>, GraphDeleter> definition{};
    std::unique_ptr<std::remove_pointer_t<cudaGraphExec_t>, GraphDeleter> executable{};
  };

  Graph& find_or_create_graph(std::span<const Node> nodes);

  std::vector<Node> pending_;  // never shrinks, so that argument buffers are reused
  size_t count_ = 0;
  std::vector<Graph> graphs_;
};

}  // namespace cudavision::gpu
