#pragma once

#include <condition_variable>
#include <deque>
#include <expected>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <variant>
#include <vector>

#include "plugins/decoding/child_decoder.hpp"
#include "plugins/decoding/decoder_resources.hpp"

namespace cudavision {

using StreamItem = std::variant<Ptr<GstBuffer>, Ptr<GstEvent>>;
using DecoderList = std::shared_ptr<const std::vector<Ptr<GstElementFactory>>>;

// A part of a stream that one decoder can decode alone: one or more whole GOPs.
struct Chunk {
  DecoderList decoders;  // to try in order
  // Around an open GOP, two chunks have the same packets. Each outputs its side of this time.
  GstClockTime first_time = GST_CLOCK_TIME_NONE, end_time = GST_CLOCK_TIME_NONE;
  bool is_discontinuous = false;

  // The scheduler's.
  std::deque<StreamItem> input, output;
  size_t input_bytes = 0;
  bool is_closed = false, is_decoded = false, has_caps = false;
  GstFlowReturn flow = GST_FLOW_OK;
  struct Worker* worker = nullptr;
};

// A decoder and its thread.
struct Worker {
  std::unique_ptr<ChildDecoder> decoder;
  DecoderList decoders;          // from which that was selected
  Ptr<GstEvent> caps_event;      // its latest, which it does not repeat for each chunk
  std::shared_ptr<Chunk> chunk;  // null while idle
  uint64_t held_bytes = 0;       // of frames that have not left the scheduler
  std::condition_variable changed;
  std::jthread thread;
};

// Decodes chunks on several threads, and gives their output in order. It starts decoders only
// while the consumer waits for frames. One thread adds input, and one takes output.
class ChunkScheduler {
 public:
  struct Options {
    unsigned decoder_count = 0;  // 0 is the number of engines
    uint64_t max_memory = 0;     // 0 is a quarter of the free memory
    std::function<bool(GstPadDirection, GstQuery*)> on_query;
  };

  ChunkScheduler(GstBin* bin, Options options) : bin_(bin), options_(std::move(options)) {}
  ChunkScheduler(const ChunkScheduler&) = delete;
  ChunkScheduler& operator=(const ChunkScheduler&) = delete;
  ~ChunkScheduler();

  // Waits for a decoder, unless the chunk has none and is only output. Earlier chunks must be
  // closed.
  void add_chunk(const std::shared_ptr<Chunk>& chunk);
  // May wait for space.
  void add_input(Chunk& chunk, StreamItem item);
  void set_end_time(Chunk& chunk, GstClockTime time);
  void close_chunk(Chunk& chunk);
  // Whether it is worth starting another chunk.
  bool has_several_decoders() const;
  // Makes it use one decoder with short queues.
  void set_live(bool is_live);

  // Waits for the next item or a decoder's failure. Returns GST_FLOW_FLUSHING while flushing.
  std::expected<StreamItem, GstFlowReturn> take_output();
  // Releases the decoders that wait until these caps have been negotiated downstream.
  void set_output_caps(GstCaps* caps);

  // Ends every wait. stop_flushing() waits until the decoders are idle, and discards all chunks.
  void start_flushing();
  void stop_flushing();

  std::vector<Ptr<GstPad>> get_decoder_source_pads() const;

 private:
  void run_worker(Worker& worker);
  GstFlowReturn open_decoder(Worker& worker, const DecoderList& decoders);
  GstFlowReturn decode_chunk(Worker& worker, Chunk& chunk);
  GstFlowReturn queue_frame(Worker& worker, Ptr<GstBuffer> frame);
  void queue_event(Worker& worker, Ptr<GstEvent> event);
  Worker* find_worker();
  bool is_single() const;
  unsigned get_decoder_count() const;
  uint64_t get_memory_limit() const;

  GstBin* bin_;
  const Options options_;

  mutable std::mutex mutex_;
  std::condition_variable input_changed_, output_changed_;
  std::deque<std::shared_ptr<Chunk>> chunks_;
  std::list<Worker> workers_;
  std::optional<DecoderResources> resources_;  // known once a decoder has opened
  Ptr<GstCaps> output_caps_;
  uint64_t frame_size_ = 0, frame_count_ = 0;
  bool is_gpu_memory_ = false;
  unsigned starvation_count_ = 0;  // of the times that the consumer has waited for a frame
  bool is_live_ = false, is_flushing_ = false, is_stopping_ = false;
};

}  // namespace cudavision
