#pragma once

#include <map>
#include <mutex>
#include <optional>

namespace ptxgen::detail {

/// A map whose values are made on first use. Threads that ask for one key wait for the one that
/// makes it, and hold up no other key. If making it throws, the next to ask tries again.
template <class Key, class Value>
class OnceMap {
 public:
  template <class Make>
  const Value& get(const Key& key, const Make& make) {
    Entry& entry = find(key);
    const std::lock_guard lock{entry.mutex};
    if (!entry.value) entry.value.emplace(make());
    return *entry.value;
  }

  /// Only for when no other thread uses the map.
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    std::mutex mutex;
    std::optional<Value> value;
  };

  Entry& find(const Key& key) {
    const std::lock_guard lock{mutex_};
    return entries_[key];
  }

  std::mutex mutex_;
  std::map<Key, Entry> entries_;
};

}  // namespace ptxgen::detail
