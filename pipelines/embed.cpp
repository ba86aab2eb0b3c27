// Pushes frames through the elements from a program, on the program's own CUDA context, and reads
// each frame's statistics from its buffer.

#include <gst/app/app.h>
#include <gst/cuda/gstcuda.h>

#include <algorithm>
#include <iostream>
#include <vector>

namespace {

constexpr int kWidth = 320;
constexpr int kHeight = 240;

// A white square of 20 pixels that moves to the right.
GstBuffer* make_frame(int index) {
  std::vector<guint8> pixels(size_t{kWidth} * kHeight);
  for (int y = 100; y < 120; ++y) std::fill_n(&pixels[y * kWidth + 10 * index], 20, 255);
  GstBuffer* buffer = gst_buffer_new_memdup(pixels.data(), pixels.size());
  GST_BUFFER_PTS(buffer) = index * GST_SECOND / 30;
  return buffer;
}

// A program that already has a CUcontext would wrap it with gst_cuda_context_new_wrapped().
void share_cuda_context(GstElement* pipeline) {
  GstCudaContext* cuda = gst_cuda_load_library() ? gst_cuda_context_new(0) : nullptr;
  if (cuda == nullptr) return;
  g_autoptr(GstContext) context = gst_context_new_cuda_context(cuda);
  gst_element_set_context(pipeline, context);
  gst_object_unref(cuda);
}

void print_blobs(GstBuffer* buffer) {
  GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer, "CudaVisionHoleFillMeta");
  const GValue* blobs = gst_structure_get_value(gst_custom_meta_get_structure(meta), "blobs");
  for (guint i = 0; i < gst_value_array_get_size(blobs); ++i) {
    const GstStructure* blob = gst_value_get_structure(gst_value_array_get_value(blobs, i));
    int area = 0;
    double x = 0;
    gst_structure_get(blob, "area", G_TYPE_INT, &area, "centroid-x", G_TYPE_DOUBLE, &x, nullptr);
    std::cout << "blob of " << area << " pixels at x = " << x << '\n';
  }
}

}  // namespace

int main() {
  gst_init(nullptr, nullptr);
  g_autoptr(GError) error = nullptr;
  g_autoptr(GstElement) pipeline = gst_parse_launch(
      "appsrc name=in format=time caps=video/x-raw,format=GRAY8,width=320,height=240 ! "
      "cudaholefill attach-meta=true post-messages=false ! appsink name=out sync=false",
      &error);
  if (error != nullptr) {
    std::cerr << error->message << '\n';
    return 1;
  }
  g_autoptr(GstElement) in = gst_bin_get_by_name(GST_BIN(pipeline), "in");
  g_autoptr(GstElement) out = gst_bin_get_by_name(GST_BIN(pipeline), "out");
  share_cuda_context(pipeline);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);

  for (int index = 0; index < 5; ++index) {
    gst_app_src_push_buffer(GST_APP_SRC(in), make_frame(index));
    g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(GST_APP_SINK(out), 10 * GST_SECOND);
    if (sample == nullptr) break;
    print_blobs(gst_sample_get_buffer(sample));
  }

  g_autoptr(GstMessage) failure =
      gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (failure == nullptr) return 0;
  gst_message_parse_error(failure, &error, nullptr);
  std::cerr << error->message << '\n';
  return 1;
}
