#pragma once

#include <gst/gst.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace cudavision {

// Bounds the memory of one kind of an element's messages that are still on the bus. A message stops
// counting when it is freed or popped, so a reader may keep any number.
class BusBackpressure {
 public:
  // `kind` names these messages in the warning.
  BusBackpressure(GstElement* element, const char* kind) : element_(element), kind_(kind) {}

  // Blocks while the limit is reached, and returns whether to post another message. If the reader
  // pops nothing for a second, it warns, and then returns false without blocking until the reader
  // resumes.
  bool wait_for_capacity(const std::function<bool()>& is_cancelled);

  // Call this before posting the message.
  void track_message(GstMessage* message, size_t bytes);

 private:
  // Shared with the messages, which may outlive the element.
  struct PendingMessages {
    struct Entry {
      guint32 seqnum;
      size_t bytes;
    };

    std::mutex mutex;
    std::map<uint64_t, Entry> entries;  // in the order of posting
    uint64_t posted_count = 0;
    size_t bytes = 0;
  };

  bool is_full() const;

  // Removes the entries that have left the bus. Returns the seqnum of the bus's oldest message.
  guint32 prune_consumed_messages();

  GstElement* element_;
  const char* kind_;
  std::shared_ptr<PendingMessages> pending_ = std::make_shared<PendingMessages>();
  std::optional<guint32> timed_out_seqnum_;  // the oldest message at the last timeout
};

}  // namespace cudavision
