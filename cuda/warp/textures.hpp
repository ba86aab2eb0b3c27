#pragma once

#include <map>
#include <tuple>

#include "common/frame.hpp"
#include "cuda/stream.hpp"

namespace cudavision::gpu {

// Caches bilinear, edge-clamped textures over planes, because pools reuse a few frames. A texture
// that outlives its memory is only a descriptor, and is harmless.
class TextureCache {
 public:
  explicit TextureCache(Stream& stream) : stream_(stream) {}
  TextureCache(const TextureCache&) = delete;
  TextureCache& operator=(const TextureCache&) = delete;
  ~TextureCache() { destroy_all(); }

  // Call before a frame's get() calls, because it may destroy all textures.
  void trim();

  cudaTextureObject_t get(Plane plane, Size texels, int channels);

 private:
  void destroy_all();

  Stream& stream_;
  std::map<std::tuple<uint8_t*, int, int, int, int>, cudaTextureObject_t> textures_;
};

}  // namespace cudavision::gpu
