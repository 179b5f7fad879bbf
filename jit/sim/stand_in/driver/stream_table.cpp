#include "driver/stream_table.hpp"

#include <utility>

namespace ptxgen::stand_in {

StreamTable::Entry* StreamTable::create(unsigned flags) {
  return entries_.add(Entry{streams_.create(), flags});
}

void StreamTable::destroy(CUstream handle) {
  Entry& entry = entries_[handle];
  order_before_legacy(entry);
  streams_.destroy(entry.stream);
  entries_.remove(handle);
}

StreamTable::Entry& StreamTable::find(CUstream handle) {
  if (handle == CU_STREAM_LEGACY) return legacy_;
  if (handle != CU_STREAM_PER_THREAD) return entries_[handle];
  Entry*& own = per_thread_[std::this_thread::get_id()];
  if (own == nullptr) own = create(CU_STREAM_DEFAULT);
  return *own;
}

void StreamTable::order_before_legacy(Entry& entry) {
  if (std::exchange(entry.is_ahead, false))
    awaited_by_legacy_.push_back(streams_.record(entry.stream));
}

Stream StreamTable::for_work(CUstream handle) {
  Entry& entry = find(handle);
  if (&entry == &legacy_) {
    for (const auto& [other_handle, other] : entries_) {
      order_before_legacy(*other);
      other->is_behind = true;
    }
    for (const auto& event : std::exchange(awaited_by_legacy_, {}))
      streams_.wait(legacy_.stream, event);
  } else if (entry.flags != CU_STREAM_NON_BLOCKING) {
    if (std::exchange(entry.is_behind, false))
      streams_.wait(entry.stream, streams_.record(legacy_.stream));
    entry.is_ahead = true;
  }
  return entry.stream;
}

}  // namespace ptxgen::stand_in
