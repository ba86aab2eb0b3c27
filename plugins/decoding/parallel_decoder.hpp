#pragma once

#include <atomic>

#include "plugins/decoding/stream_splitter.hpp"

namespace cudavision {

// The pads' logic of cudaparalleldec, while it is PAUSED or PLAYING.
class ParallelDecoder {
 public:
  struct Settings {
    std::string factory_name;
    unsigned decoder_count = 0;
    uint64_t max_memory = 0;
  };

  ParallelDecoder(GstBin* bin, GstPad* sink, GstPad* source, const Settings& settings);

  GstFlowReturn handle_packet(Ptr<GstBuffer> packet);
  bool handle_sink_event(Ptr<GstEvent> event);
  bool handle_source_event(Ptr<GstEvent> event);
  bool handle_latency_query(GstQuery* query);
  // Ends the waits of both streaming threads.
  void cancel() { scheduler_.start_flushing(); }

 private:
  bool set_caps(GstEvent* event);
  bool handle_decoder_query(GstPadDirection direction, GstQuery* query);
  void start_output_task();
  void push_output();
  void push_event(Ptr<GstEvent> event);
  bool is_repeated(GstEvent* event) const;

  GstBin* bin_;
  GstPad* sink_;
  GstPad* source_;
  const std::string factory_name_;
  std::atomic<GstFlowReturn> flow_ = GST_FLOW_OK;
  std::atomic<bool> supports_video_meta_ = false, has_packets_ = false;
  bool has_frames_ = false;
  ChunkScheduler scheduler_;
  StreamSplitter splitter_;
};

}  // namespace cudavision
