#pragma once

#include <cstddef>

#include <ptxgen/tile/reduction.hpp>

namespace ptxgen::detail {

/// How a launch of any kernel divides its workspace:
///
///     | counters | operands that are rewritten first | partial sums of split tiles |
///
/// The counters have the same room in every plan, and each launch leaves them zero. So a workspace
/// that has been cleared once can go from any plan to any other.
struct WorkspaceLayout {
  static constexpr std::size_t kCounterRoom = std::size_t{256} << 10;
  static constexpr std::size_t kOperandsOffset = kCounterRoom;

  tile::ReductionNeeds reduction{};
  /// Aligned or transposed copies, or sorted or rounded tokens. It is a multiple of 16.
  std::size_t operand_bytes = 0;

  [[nodiscard]] bool has_room_for_counters() const {
    return reduction.counter_bytes <= kCounterRoom;
  }
  [[nodiscard]] std::size_t partials_offset() const { return kOperandsOffset + operand_bytes; }

  /// It is 0 for a launch that needs no workspace.
  [[nodiscard]] std::size_t bytes() const {
    const bool is_empty = operand_bytes == 0 && reduction.partial_bytes == 0;
    return is_empty ? 0 : partials_offset() + reduction.partial_bytes;
  }
};

}  // namespace ptxgen::detail
