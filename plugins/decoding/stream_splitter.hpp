#pragma once

#include "plugins/decoding/access_units.hpp"
#include "plugins/decoding/chunk_scheduler.hpp"

namespace cudavision {

// Divides a parsed stream into chunks, wherever the result equals that of one decoder. It belongs
// to the sink pad's streaming thread.
class StreamSplitter {
 public:
  StreamSplitter(GstPad* sink, ChunkScheduler& scheduler) : sink_(sink), scheduler_(scheduler) {}

  // Call it before add_event() gets the same caps.
  void set_caps(const GstCaps* caps, std::vector<Ptr<GstElementFactory>> decoders);
  bool has_caps() const { return decoders_ != nullptr; }
  void add_packet(Ptr<GstBuffer> packet);
  // For serialized events. EOS ends the last chunk.
  void add_event(Ptr<GstEvent> event);
  // Forgets the chunks, which the scheduler has discarded.
  void flush();

 private:
  bool can_split_at(const GstBuffer* packet, RandomAccess access) const;
  void start_chunk(Ptr<GstBuffer> packet, GstClockTime first_time);
  void finish_overlap();
  void send_pending_events();

  GstPad* sink_;
  ChunkScheduler& scheduler_;
  DecoderList decoders_;
  AccessUnitParser parser_;
  std::string format_;  // what the parser was created for
  bool splits_open_gops_ = false, is_forward_ = true;

  std::shared_ptr<Chunk> chunk_;
  size_t packet_count_ = 0;
  // The highest presentation time in the segment, or GST_CLOCK_TIME_NONE once a packet has had
  // none.
  GstClockTime max_time_ = 0;
  bool is_new_segment_ = false;
  // Sticky events since the last packet. A new chunk gets them from the pad instead.
  std::vector<Ptr<GstEvent>> pending_events_;
  // An open GOP's first packets, until its leading pictures have passed.
  std::vector<Ptr<GstBuffer>> overlap_;
  std::vector<uint8_t> parameter_sets_;  // for the next chunk
};

}  // namespace cudavision
