#include "plugins/decoding/stream_splitter.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "common/decoders.hpp"

namespace cudavision {
namespace {

// Shorter GOPs are combined, because each chunk drains its decoder.
constexpr size_t kMinChunkPackets = 24;
// More than any real GOP has.
constexpr size_t kMaxLeadingPictures = 64;

Ptr<GstBuffer> ref_buffer(const Ptr<GstBuffer>& buffer) {
  return adopt(gst_buffer_ref(buffer.get()));
}

}  // namespace

void StreamSplitter::set_caps(const GstCaps* caps, std::vector<Ptr<GstElementFactory>> decoders) {
  finish_overlap();
  if (!decoders_ || *decoders_ != decoders)
    decoders_ = std::make_shared<const std::vector<Ptr<GstElementFactory>>>(std::move(decoders));
  const GstStructure* structure = gst_caps_get_structure(caps, 0);
  const char* interlacing = gst_structure_get_string(structure, "interlace-mode");
  const char* coding = gst_structure_get_string(structure, "coded-picture-structure");
  const bool is_interlaced = (interlacing != nullptr && !g_str_equal(interlacing, "progressive")) ||
                             g_strcmp0(coding, "field") == 0;

  const bool is_h265 = gst_structure_has_name(structure, "video/x-h265");
  // With fields, the leading pictures need not follow the first packet. avdec_h264 loses a recovery
  // point that it starts at, when it evicts the frames that it invents for the gap in frame_num.
  splits_open_gops_ = !is_interlaced && (is_h265 || is_from_nvcodec(decoders_->front().get()));
  GstBuffer* data = nullptr;
  gst_structure_get(structure, "codec_data", GST_TYPE_BUFFER, &data, nullptr);
  uint8_t length_byte = 3;
  if (data != nullptr) gst_buffer_extract(data, is_h265 ? 21 : 4, &length_byte, 1);
  const bool is_byte_stream =
      g_strcmp0(gst_structure_get_string(structure, "stream-format"), "byte-stream") == 0;
  // New parameter sets in the caps replace those from the stream.
  const std::string format =
      (is_h265 ? "h265 " : "h264 ") +
      (data != nullptr
           ? take_string(gst_value_serialize(gst_structure_get_value(structure, "codec_data")))
           : "");
  if (std::exchange(format_, format) != format)
    parser_ = AccessUnitParser(is_h265, is_byte_stream ? 0 : (length_byte & 3) + 1);
  gst_clear_buffer(&data);
}

// A decoder derives a missing or decreasing time from earlier frames, which a new one lacks.
bool StreamSplitter::can_split_at(const GstBuffer* packet, RandomAccess access) const {
  const bool is_later = GST_BUFFER_PTS_IS_VALID(packet) && packet->pts > max_time_;
  const bool is_independent =
      access == RandomAccess::kClosed
          ? is_later || (is_new_segment_ && GST_BUFFER_PTS_IS_VALID(packet))
          : access == RandomAccess::kOpen && is_later && splits_open_gops_ &&
                std::ranges::all_of(pending_events_, [](const Ptr<GstEvent>& event) {
                  return event->type == GST_EVENT_TAG;
                });
  return is_independent && is_forward_ && packet_count_ >= kMinChunkPackets &&
         scheduler_.has_several_decoders();
}

void StreamSplitter::add_packet(Ptr<GstBuffer> packet) {
  if (!overlap_.empty() &&
      (packet->pts >= overlap_.front()->pts || overlap_.size() > kMaxLeadingPictures))
    finish_overlap();
  GstMapInfo map;
  RandomAccess access = RandomAccess::kNone;
  if (gst_buffer_map(packet.get(), &map, GST_MAP_READ)) {
    access = parser_.parse({map.data, map.size});
    gst_buffer_unmap(packet.get(), &map);
  }
  if (!overlap_.empty()) return overlap_.push_back(std::move(packet));

  const bool needs_decoder = !chunk_ || chunk_->decoders != decoders_;
  const bool splits = needs_decoder || can_split_at(packet.get(), access);
  max_time_ = splits ? packet->pts : std::max(max_time_, packet->pts);
  is_new_segment_ = false;
  if (!splits) {
    send_pending_events();
    ++packet_count_;
    return scheduler_.add_input(*chunk_, std::move(packet));
  }
  parameter_sets_ = parser_.get_missing_parameter_sets();
  if (access == RandomAccess::kOpen && !needs_decoder) return overlap_.push_back(std::move(packet));
  start_chunk(std::move(packet), GST_CLOCK_TIME_NONE);
}

// The leading pictures need both GOPs, so the previous chunk decodes them.
void StreamSplitter::finish_overlap() {
  std::vector packets = std::exchange(overlap_, {});
  if (packets.empty()) return;
  const GstClockTime time = packets.front()->pts;
  if (packets.size() > 1) {
    scheduler_.set_end_time(*chunk_, time);
    for (const Ptr<GstBuffer>& packet : packets) scheduler_.add_input(*chunk_, ref_buffer(packet));
  }
  start_chunk(std::move(packets.front()), time);
  for (Ptr<GstBuffer>& packet : packets | std::views::drop(1))
    scheduler_.add_input(*chunk_, std::move(packet));
}

void StreamSplitter::start_chunk(Ptr<GstBuffer> packet, GstClockTime first_time) {
  const bool is_discontinuous = !chunk_ || GST_BUFFER_IS_DISCONT(packet.get());
  if (chunk_) scheduler_.close_chunk(*chunk_);
  chunk_ = std::make_shared<Chunk>(
      Chunk{.decoders = decoders_, .first_time = first_time, .is_discontinuous = is_discontinuous});
  packet_count_ = 1;
  pending_events_.clear();
  gst_pad_sticky_events_foreach(
      sink_,
      [](GstPad*, GstEvent** event, gpointer chunk) -> gboolean {
        static_cast<Chunk*>(chunk)->input.emplace_back(adopt(gst_event_ref(*event)));
        return TRUE;
      },
      chunk_.get());
  scheduler_.add_chunk(chunk_);
  if (!parameter_sets_.empty()) {
    packet.reset(gst_buffer_make_writable(packet.release()));
    const auto sets = adopt(gst_buffer_new_memdup(parameter_sets_.data(), parameter_sets_.size()));
    gst_buffer_prepend_memory(packet.get(), gst_buffer_get_memory(sets.get(), 0));
  }
  scheduler_.add_input(*chunk_, std::move(packet));
}

void StreamSplitter::send_pending_events() {
  for (Ptr<GstEvent>& event : std::exchange(pending_events_, {}))
    scheduler_.add_input(*chunk_, std::move(event));
}

void StreamSplitter::add_event(Ptr<GstEvent> event) {
  // Tags may come at any packet, and do not affect decoding.
  if (event->type != GST_EVENT_TAG) finish_overlap();
  if (event->type == GST_EVENT_SEGMENT) {
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event.get(), &segment);
    is_forward_ = segment->rate > 0;
    is_new_segment_ = true;
  }
  const bool is_end = event->type == GST_EVENT_EOS;
  if (has_flag(event.get(), GST_EVENT_TYPE_STICKY) && !is_end)
    return pending_events_.push_back(std::move(event));
  if (chunk_) send_pending_events();
  if (chunk_ && !is_end) return scheduler_.add_input(*chunk_, std::move(event));

  if (chunk_) scheduler_.close_chunk(*std::exchange(chunk_, nullptr));
  const auto events = std::make_shared<Chunk>();
  for (Ptr<GstEvent>& pending : std::exchange(pending_events_, {})) {
    if (pending->type != GST_EVENT_CAPS) events->output.emplace_back(std::move(pending));
  }
  events->output.emplace_back(std::move(event));
  scheduler_.add_chunk(events);
}

void StreamSplitter::flush() {
  chunk_.reset();
  overlap_.clear();
  pending_events_.clear();
}

}  // namespace cudavision
