#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "common/frame.hpp"
#include "cuda/stream.hpp"

namespace cudavision::gpu {

// Stream-ordered device memory: allocating and freeing it blocks no other stream.
struct DeviceMemory {
  Stream* stream;

  static std::unique_ptr<void, DeviceMemory> allocate(Stream& stream, size_t bytes);
  void operator()(void* data) const;
};

// Pinned host memory for a stream's kernels and copies. Freeing it synchronizes only that stream.
struct PinnedMemory {
  Stream* stream;
  PinnedHeap::Deleter deleter;

  static std::unique_ptr<void, PinnedMemory> allocate(Stream& stream, size_t bytes);
  void operator()(void* data) const;
};

// Scratch memory for one stream, which must outlive it. It never shrinks, and growing it discards
// the contents.
template <class T, class Memory>
class Scratch {
 public:
  T* reserve(Stream& stream, size_t count) {
    if (count > capacity_) {
      stream.flush_launches();  // pending launches may use the old memory
      capacity_ = 0;
      data_.reset();
      data_ = Memory::allocate(stream, count * sizeof(T));
      capacity_ = count;
    }
    return data();
  }

  Image<T> reserve(Stream& stream, Size size) {
    const int pitch = round_up(size.width, 4);
    return {reserve(stream, static_cast<size_t>(pitch) * size.height), pitch, size};
  }

  T* data() const { return static_cast<T*>(data_.get()); }
  size_t capacity() const { return capacity_; }

 private:
  std::unique_ptr<void, Memory> data_;
  size_t capacity_ = 0;
};

template <class T>
using DeviceScratch = Scratch<T, DeviceMemory>;
template <class T>
using PinnedScratch = Scratch<T, PinnedMemory>;

template <class T>
void clear_async(Stream& stream, T* device, size_t count) {
  check(cudaMemsetAsync(device, 0, count * sizeof(T), stream.handle()), "clearing memory");
}

// Copies results from device to host memory.
class ReadbackBuffer {
 public:
  // Synchronizes the stream and returns a copy, which is valid until the next call.
  template <class T>
  std::span<T> read(Stream& stream, const T* device, size_t count) {
    static_assert(sizeof(T) % sizeof(uint32_t) == 0);
    return {static_cast<T*>(read_words(stream, device, count * sizeof(T) / sizeof(uint32_t))),
            count};
  }

 private:
  void* read_words(Stream& stream, const void* device, size_t word_count);

  PinnedScratch<uint32_t> host_;
};

}  // namespace cudavision::gpu
