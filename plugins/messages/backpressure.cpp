#include "plugins/messages/backpressure.hpp"

#include <chrono>
#include <thread>

#include "common/gst_ptr.hpp"

namespace cudavision {
namespace {

constexpr size_t kMaxPendingBytes = 64'000'000;

// Returns the next message that the application would read, or null.
Ptr<GstMessage> peek_oldest_message(GstElement* element) {
  Ptr<GstObject> top = ref_object(GST_OBJECT(element));
  while (GstObject* parent = gst_object_get_parent(top.get())) top.reset(parent);
  const auto bus = adopt(gst_element_get_bus(GST_ELEMENT(top.get())));
  return adopt(bus ? gst_bus_peek(bus.get()) : nullptr);
}

}  // namespace

bool BusBackpressure::is_full() const {
  const std::scoped_lock lock(pending_->mutex);
  return pending_->bytes >= kMaxPendingBytes;
}

// Seqnums increase along the bus, except where a message reuses an older one.
guint32 BusBackpressure::prune_consumed_messages() {
  const Ptr<GstMessage> oldest = peek_oldest_message(element_);
  const guint32 seqnum = oldest ? gst_message_get_seqnum(oldest.get()) : GST_SEQNUM_INVALID;
  const std::scoped_lock lock(pending_->mutex);
  auto& entries = pending_->entries;
  while (!entries.empty() &&
         (!oldest || gst_util_seqnum_compare(entries.begin()->second.seqnum, seqnum) < 0)) {
    pending_->bytes -= entries.extract(entries.begin()).mapped().bytes;
  }
  return seqnum;
}

bool BusBackpressure::wait_for_capacity(const std::function<bool()>& is_cancelled) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  std::optional<guint32> oldest;
  Clock::time_point deadline;
  while (is_full()) {
    if (const guint32 current_oldest = prune_consumed_messages(); current_oldest != oldest) {
      oldest = current_oldest;
      deadline = Clock::now() + 1s;
    }
    if (!is_full()) break;
    // The reader may be the thread that is seeking or stopping, and so waiting for this one.
    if (oldest == timed_out_seqnum_ || is_cancelled()) return false;
    if (Clock::now() > deadline) {
      timed_out_seqnum_ = oldest;
      GST_ELEMENT_WARNING(element_, RESOURCE, BUSY,
                          ("64 MB of %s are unread, so no more are posted for now; read the bus or "
                           "set post-messages=false",
                           kind_),
                          (nullptr));
      return false;
    }
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

void BusBackpressure::track_message(GstMessage* message, size_t bytes) {
  struct WeakRefData {
    std::shared_ptr<PendingMessages> pending;
    uint64_t index;
  };
  const auto on_message_finalized = [](gpointer data, GstMiniObject*) {
    const std::unique_ptr<WeakRefData> weak_ref_data(static_cast<WeakRefData*>(data));
    const std::scoped_lock lock(weak_ref_data->pending->mutex);
    if (const auto entry = weak_ref_data->pending->entries.extract(weak_ref_data->index))
      weak_ref_data->pending->bytes -= entry.mapped().bytes;
  };
  const std::scoped_lock lock(pending_->mutex);
  pending_->entries[++pending_->posted_count] = {gst_message_get_seqnum(message), bytes};
  pending_->bytes += bytes;
  gst_mini_object_weak_ref(GST_MINI_OBJECT_CAST(message), on_message_finalized,
                           new WeakRefData{pending_, pending_->posted_count});
}

}  // namespace cudavision
