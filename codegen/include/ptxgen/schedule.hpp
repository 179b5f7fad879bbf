#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ptxgen {

/// How the K steps of all output tiles are dealt to blocks.
enum class Schedule {
  data_parallel,  ///< Whole tiles, in turn.
  split_k,        ///< Every tile is cut along K into the same number of parts.
  stream_k,       ///< All steps of all tiles are cut into one even share per block.
  hybrid,         ///< Stream-K over one wave and the partial wave; whole tiles for the rest.
};

[[nodiscard]] std::string_view to_string(Schedule schedule);
[[nodiscard]] Schedule parse_schedule(std::string_view text);

/// The K steps `k_begin` to `k_end - 1` of the output tile at (`tile_row`, `tile_column`).
struct WorkItem {
  std::int64_t tile_row = 0;
  std::int64_t tile_column = 0;
  std::int64_t k_begin = 0;
  std::int64_t k_end = 0;
};

/// What one block does, in order.
struct BlockWork {
  std::vector<WorkItem> items{};
  std::int64_t steps = 0;
};

}  // namespace ptxgen
