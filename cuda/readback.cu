#include "cuda/launch.cuh"
#include "cuda/memory.hpp"

namespace cudavision::gpu {
namespace {

constexpr int kThreads = 1024;

// Up to this size, a one-block kernel has lower latency than the copy engine.
constexpr size_t kMaxKernelCopyWords = 16384;

__device__ void copy_to_host(const uint32_t* device, uint32_t* host, unsigned word_count,
                             volatile uint32_t* done) {
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < word_count; i += kThreads) host[i] = device[i];
  __syncthreads();
  if (threadIdx.x != 0) return;
  __threadfence_system();
  *done = 1;
}

}  // namespace

void* ReadbackBuffer::read_words(Stream& stream, const void* device, size_t word_count) {
  uint32_t* host = host_.reserve(stream, word_count + 1);
  if (word_count > kMaxKernelCopyWords) {
    check(cudaMemcpyAsync(host, device, word_count * sizeof(uint32_t), cudaMemcpyDeviceToHost,
                          stream.handle()),
          "downloading results");
    stream.wait();
    return host;
  }
  uint32_t& done = host[word_count];
  done = 0;
  launch<copy_to_host, kThreads>(stream, {dim3(1), dim3(kThreads)},
                                 static_cast<const uint32_t*>(device), host,
                                 static_cast<unsigned>(word_count), &done);
  stream.wait_for_flag(done);
  return host;
}

}  // namespace cudavision::gpu
