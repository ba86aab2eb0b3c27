#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace cudavision {

// A thread-safe cache of weak references: all users of a key share one value while any holds it.
template <class Key, class Value>
class Registry {
 public:
  template <class Make>
  std::shared_ptr<Value> get(const Key& key, Make make) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<Value> value = entries_[key].lock();
    if (!value) entries_[key] = value = make();
    return value;
  }

 private:
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<Value>> entries_;
};

}  // namespace cudavision
