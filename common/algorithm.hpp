#pragma once

namespace cudavision {

// The base of each algorithm's interface, which cpu/ and cuda/ both implement.
//
// Ownership: an instance owns its scratch memory and is not thread-safe.
// Synchronization: on the CPU, run() returns when the work is complete. On the GPU it only enqueues
// the work on the stream given to gpu::make(), and the frames must stay valid until that has run. A
// method that returns results synchronizes the stream.
// Errors: on the GPU any method may throw Error with kDevice or kOutOfMemory.
class Algorithm {
 public:
  Algorithm() = default;
  Algorithm(const Algorithm&) = delete;
  Algorithm& operator=(const Algorithm&) = delete;
  virtual ~Algorithm() = default;
};

}  // namespace cudavision
