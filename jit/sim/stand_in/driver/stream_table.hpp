#pragma once

#include <cuda.h>

#include <thread>

#include "driver/handles.hpp"
#include "streams.hpp"

namespace ptxgen::stand_in {

/// The program's streams, and the order between the legacy default stream and the blocking ones.
class StreamTable {
 public:
  struct Entry {
    Stream stream{};
    unsigned flags = CU_STREAM_DEFAULT;
    bool is_ahead = false;  ///< It has work that the legacy stream has not waited for.
    bool is_behind = true;  ///< The other way round.
  };

  explicit StreamTable(sim::Streams& streams) : streams_{streams} {}

  [[nodiscard]] Entry* create(unsigned flags);
  void destroy(CUstream handle);

  /// These two also take CU_STREAM_LEGACY and CU_STREAM_PER_THREAD.
  [[nodiscard]] Entry& find(CUstream handle);
  /// The simulator's stream, once it waits for all that its next work must follow.
  [[nodiscard]] Stream for_work(CUstream handle);

 private:
  void order_before_legacy(Entry& entry);

  sim::Streams& streams_;
  Entry legacy_;
  Handles<Entry> entries_{"stream"};
  std::map<std::thread::id, Entry*> per_thread_;
  std::vector<std::shared_ptr<const sim::Event>> awaited_by_legacy_;
};

}  // namespace ptxgen::stand_in
