#include "plugins/decoding/decoder_resources.hpp"

#include <dlfcn.h>

#include <array>
#include <cstring>

#include "common/arithmetic.hpp"
#include "common/decoders.hpp"
#include "plugins/memory/cuda_context.hpp"

namespace cudavision {
namespace {

// The start of CUVIDDECODECAPS, from the Video Codec SDK, which is not a build dependency.
struct NvdecCapabilities {
  int codec = 4;          // H.264
  int chroma_format = 1;  // 4:2:0
  std::array<unsigned, 4> other_inputs{};
  uint8_t is_supported = 0, engine_count = 0;
  std::array<uint8_t, 128> other_outputs{};
};

// The context must be current.
unsigned query_engine_count() {
  // Never closed: nvcodec has loaded it too.
  static void* const library = dlopen("libnvcuvid.so.1", RTLD_LAZY);
  const auto query =
      reinterpret_cast<int (*)(NvdecCapabilities*)>(dlsym(library, "cuvidGetDecoderCaps"));
  NvdecCapabilities capabilities;
  if (query != nullptr) query(&capabilities);
  return max<unsigned>(capabilities.engine_count, 1);
}

// Unlike the free pages, this includes the cache that can be dropped.
uint64_t query_available_host_memory() {
  constexpr const char* kKey = "MemAvailable:";
  g_autofree gchar* text = nullptr;
  g_file_get_contents("/proc/meminfo", &text, nullptr, nullptr);
  const char* line = text != nullptr ? std::strstr(text, kKey) : nullptr;
  return line != nullptr ? 1024 * g_ascii_strtoull(line + std::strlen(kKey), nullptr, 10) : 0;
}

}  // namespace

DecoderResources query_decoder_resources(GstElement* decoder) {
  DecoderResources resources{.free_host_memory = query_available_host_memory()};
  if (!is_from_nvcodec(gst_element_get_factory(decoder))) return resources;
  const auto query = adopt(gst_query_new_context(GST_CUDA_CONTEXT_TYPE));
  GstContext* shared = nullptr;
  if (gst_pad_query(adopt(gst_element_get_static_pad(decoder, "src")).get(), query.get()))
    gst_query_parse_context(query.get(), &shared);
  GstCudaContext* context = nullptr;
  if (shared == nullptr ||
      !gst_structure_get(gst_context_get_structure(shared), GST_CUDA_CONTEXT_TYPE,
                         GST_TYPE_CUDA_CONTEXT, &context, nullptr))
    return resources;
  const Ptr<GstCudaContext> reference(context);
  const ContextScope scope(context, std::nothrow);
  size_t free_size = 0;
  size_t total_size = 0;
  cudaMemGetInfo(&free_size, &total_size);
  resources.free_gpu_memory = free_size;
  resources.engine_count = query_engine_count();
  return resources;
}

}  // namespace cudavision
