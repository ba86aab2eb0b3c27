#include "plugins/decoding/chunk_scheduler.hpp"

#include <algorithm>
#include <utility>

#include "common/error.hpp"
#include "plugins/log.hpp"
#include "plugins/memory/cuda_context.hpp"

namespace cudavision {
namespace {

// A GOP's packets must fit, or the next cannot start before it ends.
constexpr size_t kMaxChunkInputBytes = 256'000'000;
// A single decoder gains nothing from running further ahead.
constexpr size_t kMaxSingleDecoderItems = 4;
// The first frames are left to one decoder, because downstream may renegotiate its memory type.
constexpr uint64_t kNegotiationFrameCount = 4;

}  // namespace

ChunkScheduler::~ChunkScheduler() {
  start_flushing();
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  for (Worker& worker : workers_) worker.changed.notify_one();
  lock.unlock();
  for (Worker& worker : workers_) worker.thread.join();
}

uint64_t ChunkScheduler::get_memory_limit() const {
  if (options_.max_memory > 0) return options_.max_memory;
  return (is_gpu_memory_ ? resources_->free_gpu_memory : resources_->free_host_memory) / 4;
}

unsigned ChunkScheduler::get_decoder_count() const {
  if (frame_size_ == 0 || is_live_) return 1;
  const unsigned count =
      options_.decoder_count > 0 ? options_.decoder_count : resources_->engine_count;
  return std::clamp<uint64_t>(get_memory_limit() / frame_size_, 1, count);
}

bool ChunkScheduler::is_single() const {
  return is_live_ || options_.decoder_count == 1 ||
         (options_.decoder_count == 0 && resources_ && resources_->engine_count == 1);
}

bool ChunkScheduler::has_several_decoders() const {
  const std::scoped_lock lock(mutex_);
  return !is_single();
}

void ChunkScheduler::set_live(bool is_live) {
  const std::scoped_lock lock(mutex_);
  is_live_ = is_live;
}

// Each wait of the consumer allows one more chunk. The limit lets every decoder start its next
// chunk while the frames of its last one are queued.
Worker* ChunkScheduler::find_worker() {
  if (chunks_.size() >= std::min(1 + starvation_count_, 2 * get_decoder_count())) return nullptr;
  Worker* best = nullptr;
  for (Worker& worker : workers_) {
    if (!worker.chunk && (best == nullptr || worker.held_bytes < best->held_bytes)) best = &worker;
  }
  if (best != nullptr || workers_.size() >= get_decoder_count()) return best;
  Worker& added = workers_.emplace_back();
  added.thread = std::jthread([this, &added] { run_worker(added); });
  return &added;
}

void ChunkScheduler::add_chunk(const std::shared_ptr<Chunk>& chunk) {
  std::unique_lock lock(mutex_);
  chunk->is_decoded = !chunk->decoders;
  input_changed_.wait(lock, [&] {
    return is_flushing_ || chunk->is_decoded || (chunk->worker = find_worker()) != nullptr;
  });
  if (is_flushing_) return;
  chunks_.push_back(chunk);
  if (chunk->is_decoded) return output_changed_.notify_one();

  chunk->worker->chunk = chunk;
  chunk->worker->changed.notify_one();
}

void ChunkScheduler::add_input(Chunk& chunk, StreamItem item) {
  std::unique_lock lock(mutex_);

  input_changed_.wait(lock, [&] {
    return is_flushing_ || chunk.is_decoded ||
           (is_single() ? chunk.input.size() < kMaxSingleDecoderItems
                        : chunk.input_bytes < kMaxChunkInputBytes);
  });
  if (is_flushing_ || chunk.is_decoded) return;
  if (const auto* packet = std::get_if<Ptr<GstBuffer>>(&item))
    chunk.input_bytes += gst_buffer_get_size(packet->get());
  chunk.input.push_back(std::move(item));
  if (chunk.worker != nullptr) chunk.worker->changed.notify_one();
}

void ChunkScheduler::set_end_time(Chunk& chunk, GstClockTime time) {
  const std::scoped_lock lock(mutex_);
  chunk.end_time = time;
}

void ChunkScheduler::close_chunk(Chunk& chunk) {
  const std::scoped_lock lock(mutex_);
  chunk.is_closed = true;
  if (chunk.worker != nullptr) chunk.worker->changed.notify_one();
}

void ChunkScheduler::run_worker(Worker& worker) {
  std::unique_lock lock(mutex_);
  while (true) {
    worker.changed.wait(lock, [&] { return is_stopping_ || worker.chunk; });
    if (is_stopping_) break;
    Chunk& chunk = *worker.chunk;
    lock.unlock();
    GstFlowReturn flow = open_decoder(worker, chunk.decoders);
    if (flow == GST_FLOW_OK) flow = decode_chunk(worker, chunk);
    lock.lock();
    chunk.flow = flow;
    chunk.is_decoded = true;
    worker.chunk.reset();
    input_changed_.notify_one();
    output_changed_.notify_one();
  }
  // Each thread closes its own decoder, which takes NVDEC 0.2 s.
  const std::unique_ptr decoder = std::move(worker.decoder);
  lock.unlock();
}

GstFlowReturn ChunkScheduler::open_decoder(Worker& worker, const DecoderList& decoders) {
  if (worker.decoders == decoders) return GST_FLOW_OK;
  std::string cause;
  for (const Ptr<GstElementFactory>& factory : *decoders) try {
      auto decoder = std::make_unique<ChildDecoder>(
          bin_, factory.get(), options_.decoder_count > 1,
          ChildDecoder::Handlers{
              [this, &worker](Ptr<GstBuffer> frame) {
                return queue_frame(worker, std::move(frame));
              },
              [this, &worker](Ptr<GstEvent> event) { queue_event(worker, std::move(event)); },
              options_.on_query});
      const DecoderResources resources = query_decoder_resources(decoder->element());
      GST_INFO_OBJECT(bin_, "opened %" GST_PTR_FORMAT ", with %u engines", decoder->element(),
                      resources.engine_count);
      const std::scoped_lock lock(mutex_);
      if (!resources_ || worker.decoders) resources_ = resources;
      worker.decoder.swap(decoder);
      worker.decoders = decoders;
      return GST_FLOW_OK;
    } catch (const Error& error) {
      cause = error.what();
    }
  GST_ELEMENT_ERROR(bin_, LIBRARY, INIT, ("%s", cause.c_str()), (nullptr));
  return GST_FLOW_ERROR;
}

GstFlowReturn ChunkScheduler::decode_chunk(Worker& worker, Chunk& chunk) {
  GstFlowReturn flow = GST_FLOW_OK;
  std::unique_lock lock(mutex_);
  // EOS only says that a frame is past the segment.
  while (flow == GST_FLOW_OK || flow == GST_FLOW_EOS) {
    worker.changed.wait(lock,
                        [&] { return is_flushing_ || chunk.is_closed || !chunk.input.empty(); });
    if (is_flushing_ || chunk.input.empty()) break;
    StreamItem item = std::move(chunk.input.front());
    chunk.input.pop_front();
    auto* packet = std::get_if<Ptr<GstBuffer>>(&item);
    if (packet != nullptr) chunk.input_bytes -= gst_buffer_get_size(packet->get());
    if (!chunk.is_closed) input_changed_.notify_one();
    lock.unlock();
    if (packet != nullptr) {
      flow = worker.decoder->send(std::move(*packet));
    } else {
      worker.decoder->send(std::get<Ptr<GstEvent>>(std::move(item)));
    }
    lock.lock();
  }
  const bool drains = !is_flushing_;
  lock.unlock();
  worker.decoder->reset(drains);
  return flow == GST_FLOW_EOS ? GST_FLOW_OK : flow;
}

GstFlowReturn ChunkScheduler::queue_frame(Worker& worker, Ptr<GstBuffer> frame) {
  std::unique_lock lock(mutex_);
  if (is_flushing_) return GST_FLOW_FLUSHING;
  Chunk& chunk = *worker.chunk;
  if (GST_BUFFER_PTS_IS_VALID(frame.get()) &&
      (frame->pts >= chunk.end_time ||
       (GST_CLOCK_TIME_IS_VALID(chunk.first_time) && frame->pts < chunk.first_time)))
    return GST_FLOW_OK;
  chunk.first_time = GST_CLOCK_TIME_NONE;
  if (GST_BUFFER_IS_DISCONT(frame.get()) && !std::exchange(chunk.is_discontinuous, true)) {
    frame.reset(gst_buffer_make_writable(frame.release()));
    GST_BUFFER_FLAG_UNSET(frame.get(), GST_BUFFER_FLAG_DISCONT);
  }
  chunk.is_discontinuous = true;
  const uint64_t size = frame_size_ = std::max<uint64_t>(gst_buffer_get_size(frame.get()), 1);
  is_gpu_memory_ = get_cuda_memory(frame.get()) != nullptr;
  if (!std::exchange(chunk.has_caps, true) && worker.caps_event)
    chunk.output.emplace_back(adopt(gst_event_ref(worker.caps_event.get())));
  worker.held_bytes += size;
  chunk.output.emplace_back(std::move(frame));
  if (&chunk == chunks_.front().get()) output_changed_.notify_one();
  // Each decoder's pool keeps its largest size, so each has its own part of the limit.
  worker.changed.wait(lock, [&] {
    const uint64_t count = std::max<uint64_t>(get_decoder_count(), workers_.size());
    const uint64_t limit = std::min(get_memory_limit() / count,
                                    count == 1 ? kMaxSingleDecoderItems * size : UINT64_MAX);
    return is_flushing_ || worker.held_bytes == 0 || worker.held_bytes + size <= limit;
  });
  return GST_FLOW_OK;
}

void ChunkScheduler::queue_event(Worker& worker, Ptr<GstEvent> event) {
  const GstEventType type = event->type;
  if (type == GST_EVENT_EOS || type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
    return;
  std::unique_lock lock(mutex_);
  if (is_flushing_ || !worker.chunk) return;
  if (type == GST_EVENT_CAPS) {
    worker.caps_event.reset(gst_event_ref(event.get()));
    worker.chunk->has_caps = true;
  }
  worker.chunk->output.emplace_back(std::move(event));
  output_changed_.notify_one();
  if (type != GST_EVENT_CAPS) return;
  GstCaps* caps = nullptr;
  gst_event_parse_caps(worker.caps_event.get(), &caps);
  worker.changed.wait(lock, [&] {
    return is_flushing_ || (output_caps_ && gst_caps_is_equal(caps, output_caps_.get()));
  });
}

std::expected<StreamItem, GstFlowReturn> ChunkScheduler::take_output() {
  std::unique_lock lock(mutex_);
  while (!is_flushing_) {
    Chunk* chunk = chunks_.empty() ? nullptr : chunks_.front().get();
    if (chunk != nullptr && !chunk->output.empty()) {
      StreamItem item = std::move(chunk->output.front());
      chunk->output.pop_front();
      if (const auto* frame = std::get_if<Ptr<GstBuffer>>(&item)) {
        ++frame_count_;
        chunk->worker->held_bytes -= std::max<uint64_t>(gst_buffer_get_size(frame->get()), 1);
        chunk->worker->changed.notify_one();
      }
      return item;
    }
    if (chunk != nullptr && chunk->is_decoded) {
      const GstFlowReturn flow = chunk->flow;
      chunks_.pop_front();
      input_changed_.notify_one();
      if (flow != GST_FLOW_OK) return std::unexpected(flow);
      continue;
    }
    if (frame_count_ >= kNegotiationFrameCount && starvation_count_ < 2 * get_decoder_count()) {
      ++starvation_count_;
      input_changed_.notify_one();
    }
    output_changed_.wait(lock);
  }
  return std::unexpected(GST_FLOW_FLUSHING);
}

void ChunkScheduler::set_output_caps(GstCaps* caps) {
  const std::scoped_lock lock(mutex_);
  output_caps_.reset(gst_caps_ref(caps));
  for (Worker& worker : workers_) worker.changed.notify_one();
}

void ChunkScheduler::start_flushing() {
  const std::scoped_lock lock(mutex_);
  is_flushing_ = true;
  for (Worker& worker : workers_) worker.changed.notify_one();
  input_changed_.notify_one();
  output_changed_.notify_one();
}

void ChunkScheduler::stop_flushing() {
  std::unique_lock lock(mutex_);
  input_changed_.wait(lock, [&] {
    return std::ranges::none_of(workers_,
                                [](const Worker& worker) { return worker.chunk != nullptr; });
  });
  chunks_.clear();
  for (Worker& worker : workers_) worker.held_bytes = 0;
  // After a seek, only a few frames may be needed.
  frame_count_ = starvation_count_ = 0;
  is_flushing_ = false;
}

std::vector<Ptr<GstPad>> ChunkScheduler::get_decoder_source_pads() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Ptr<GstPad>> pads;
  for (const Worker& worker : workers_) {
    if (worker.decoder) pads.push_back(ref_object(worker.decoder->source_pad()));
  }
  return pads;
}

}  // namespace cudavision
