#pragma once

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <span>
#include <string>

#include <ptxgen/ptx/types.hpp>

#include "order/shadow.hpp"

namespace ptxgen::sim {

using ptx::Space;

/// Where a state space lies among generic addresses. Global, constant and kernel parameter
/// addresses are generic ones already; shared and local ones count from 0.
[[nodiscard]] std::uint64_t window_of(Space space);
[[nodiscard]] Space space_at(std::uint64_t generic_address);

/// The host's addresses lie below all windows. A kernel can use those that are mapped.
[[nodiscard]] bool is_on_host(std::uint64_t address);

/// Above this bit, a shared address has 0 for the block's own, or a block's rank plus kFirstRank.
/// That is even, so the lowest of those bits tells the two of a pair apart, as on a GPU.
inline constexpr int kRankShift = 24;
inline constexpr std::uint64_t kFirstRank = 2;

/// The same shared address in the cluster's block `rank`.
constexpr std::uint64_t in_block(std::uint64_t address, std::uint64_t rank) {
  constexpr std::uint64_t kOneBlock = 1 << kRankShift;
  return address % kOneBlock + std::min<std::uint64_t>(rank + kFirstRank, 0xff) * kOneBlock;
}

/// What the releases to one address have left for those who acquire from it.
struct Mailbox {
  Clock for_all;
  std::map<Agent, Clock> for_block;
};

/// An allocation, or a block's shared memory.
class Segment {
 public:
  Segment(std::string segment_name, std::uint64_t byte_count);
  /// Over memory of the host's, whose own accesses are not seen.
  Segment(std::string segment_name, std::span<std::byte> borrowed);

  [[nodiscard]] std::byte* data() const { return data_.get(); }

  /// A write that is no read-modify-write ends what earlier ones released.
  void empty_mailboxes(std::uint64_t offset, std::uint64_t count);

  const std::string name;
  const std::uint64_t bytes;
  Shadow shadow;
  std::map<std::uint64_t, Mailbox> mailboxes;

 private:
  std::unique_ptr<std::byte, void (*)(void*)> data_;
};

/// Global and constant memory. Allocations lie far apart, and no address is ever used again.
class DeviceMemory {
 public:
  struct Range {
    Segment* segment = nullptr;
    std::uint64_t offset = 0;
  };

  explicit DeviceMemory(std::uint64_t capacity) : free_bytes_{capacity} {}

  [[nodiscard]] std::uint64_t free_bytes() const { return free_bytes_; }
  [[nodiscard]] std::uint64_t allocate(Space space, std::uint64_t bytes, const std::string& name);
  /// Lets the device reach the host's bytes at their own addresses, until they are freed.
  void map(std::span<std::byte> host, const std::string& name);
  void free(std::uint64_t address);

  /// It has no segment unless one holds all the bytes.
  [[nodiscard]] Range find(std::uint64_t address, std::uint64_t bytes);

  /// Where the address lies, seen from the nearest allocation.
  [[nodiscard]] std::string describe(std::uint64_t address) const;

 private:
  std::map<std::uint64_t, Segment> segments_;
  std::uint64_t free_bytes_;
  std::uint64_t used_addresses_ = 0;
};

}  // namespace ptxgen::sim
