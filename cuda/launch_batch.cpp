#include "cuda/launch_batch.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "cuda/check.hpp"

namespace cudavision::gpu {
namespace {

auto get_launch_dimensions(const cudaKernelNodeParams& params) {
  return std::tie(params.gridDim.x, params.gridDim.y, params.gridDim.z, params.blockDim.x,
                  params.blockDim.y, params.sharedMemBytes);
}

// Calls `use` with parameters that point at the node's argument.
template <class Node, class Use>
void with_params(Node& node, Use use) {
  void* argument = node.argument.data();
  cudaKernelNodeParams params = node.params;
  params.kernelParams = &argument;
  check(use(params), "launching a kernel");
}

}  // namespace

void LaunchBatch::add(const Launch& launch) {
  if (count_ == pending_.size()) pending_.emplace_back();
  Node& node = pending_[count_++];
  node.params = {const_cast<void*>(launch.kernel), launch.blocks, launch.threads,
                 static_cast<unsigned>(launch.shared_bytes)};
  node.argument.assign(launch.argument.begin(), launch.argument.end());
}

LaunchBatch::Graph& LaunchBatch::find_or_create_graph(std::span<const Node> nodes) {
  const auto get_kernel = [](const Node& node) { return node.params.func; };
  for (Graph& graph : graphs_) {
    if (std::ranges::equal(graph.nodes, nodes, {}, get_kernel, get_kernel)) return graph;
  }
  constexpr size_t kMaxGraphs = 8;
  if (graphs_.size() == kMaxGraphs) graphs_.clear();
  Graph graph{{nodes.begin(), nodes.end()}};
  cudaGraph_t definition = nullptr;
  check(cudaGraphCreate(&definition, 0), "creating a graph");
  graph.definition.reset(definition);
  const cudaGraphNode_t* previous = nullptr;
  for (Node& node : graph.nodes) {
    with_params(node, [&](const cudaKernelNodeParams& params) {
      return cudaGraphAddKernelNode(&node.handle, definition, previous, previous != nullptr ? 1 : 0,
                                    &params);
    });
    previous = &node.handle;
  }
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, definition, 0), "creating a graph");
  graph.executable.reset(executable);
  return graphs_.emplace_back(std::move(graph));
}

void LaunchBatch::flush(cudaStream_t stream) {
  const std::span nodes(pending_.data(), std::exchange(count_, 0));
  // Updating a node costs about as much as a launch, and the first node changes with every frame.
  constexpr size_t kMaxDirectLaunches = 3;
  if (nodes.size() <= kMaxDirectLaunches) {
    for (Node& node : nodes) {
      with_params(node, [&](const cudaKernelNodeParams& params) {
        return cudaLaunchKernel(params.func, params.gridDim, params.blockDim, params.kernelParams,
                                params.sharedMemBytes, stream);
      });
    }
    return;
  }
  Graph& graph = find_or_create_graph(nodes);
  for (size_t i = 0; i < nodes.size(); ++i) {
    Node& node = graph.nodes[i];
    if (get_launch_dimensions(node.params) == get_launch_dimensions(nodes[i].params) &&
        node.argument == nodes[i].argument)
      continue;
    with_params(nodes[i], [&](const cudaKernelNodeParams& params) {
      return cudaGraphExecKernelNodeSetParams(graph.executable.get(), node.handle, &params);
    });
    node.params = nodes[i].params;
    node.argument = nodes[i].argument;
  }
  check(cudaGraphLaunch(graph.executable.get(), stream), "launching a kernel");
}

}  // namespace cudavision::gpu
