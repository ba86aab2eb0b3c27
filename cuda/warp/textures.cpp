#include "cuda/warp/textures.hpp"

namespace cudavision::gpu {

void TextureCache::trim() {
  constexpr size_t kMaxTextures = 4096;
  if (textures_.size() < kMaxTextures) return;
  stream_.wait();
  destroy_all();
}

cudaTextureObject_t TextureCache::get(Plane plane, Size texels, int channels) {
  const std::tuple key(plane.data, plane.stride, texels.width, texels.height, channels);
  if (const auto found = textures_.find(key); found != textures_.end()) return found->second;

  const auto bits = [channels](int channel) { return channel < channels ? 8 : 0; };
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {plane.data,
                          {bits(0), bits(1), bits(2), bits(3), cudaChannelFormatKindUnsigned},
                          static_cast<size_t>(texels.width),
                          static_cast<size_t>(texels.height),
                          static_cast<size_t>(plane.stride)};
  cudaTextureDesc sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
  sampling.filterMode = cudaFilterModeLinear;
  sampling.readMode = cudaReadModeNormalizedFloat;
  cudaTextureObject_t texture = 0;
  check(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr), "creating a texture");
  return textures_[key] = texture;
}

void TextureCache::destroy_all() {
  for (const auto& [key, texture] : textures_) cudaDestroyTextureObject(texture);
  textures_.clear();
}

}  // namespace cudavision::gpu
