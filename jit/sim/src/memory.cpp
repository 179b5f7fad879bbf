#include "memory.hpp"

#include <bit>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::sim {
namespace {

constexpr int kWindowShift = 48;
constexpr std::uint64_t kGap = 1 << 20;

std::byte* zeroed_bytes(std::uint64_t bytes) {
  // Pages that are never touched cost nothing.
  void* memory = std::calloc(bytes + 1, 1);
  if (memory == nullptr) fail(ErrorCode::out_of_memory, "the host has no room for {} bytes", bytes);
  return static_cast<std::byte*>(memory);
}

}  // namespace

std::uint64_t window_of(Space space) { return static_cast<std::uint64_t>(space) << kWindowShift; }

bool is_on_host(std::uint64_t address) { return address >> kWindowShift == 0; }

Space space_at(std::uint64_t generic_address) {
  for (const Space space : {Space::shared, Space::local, Space::param, Space::constant}) {
    if (generic_address >> kWindowShift == static_cast<std::uint64_t>(space)) return space;
  }
  return Space::global;
}

Segment::Segment(std::string segment_name, std::uint64_t byte_count)
    : name{std::move(segment_name)},
      bytes{byte_count},
      shadow{bytes},
      data_{zeroed_bytes(bytes), std::free} {}

Segment::Segment(std::string segment_name, std::span<std::byte> borrowed)
    : name{std::move(segment_name)},
      bytes{borrowed.size()},
      shadow{bytes},
      data_{borrowed.data(), [](void* /*data*/) {}} {
  shadow.initialise();
}

void Segment::empty_mailboxes(std::uint64_t offset, std::uint64_t count) {
  if (mailboxes.empty()) return;
  mailboxes.erase(mailboxes.lower_bound(offset), mailboxes.lower_bound(offset + count));
}

std::uint64_t DeviceMemory::allocate(Space space, std::uint64_t bytes, const std::string& name) {
  if (bytes > free_bytes_) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} bytes: the simulated GPU has {} left", bytes,
         free_bytes_);
  }
  const std::uint64_t address = window_of(space) + used_addresses_ + kGap;
  segments_.try_emplace(address, name, bytes);
  used_addresses_ += kGap + round_up(bytes, kGap);
  free_bytes_ -= bytes;
  return address;
}

void DeviceMemory::map(std::span<std::byte> host, const std::string& name) {
  segments_.try_emplace(std::bit_cast<std::uint64_t>(host.data()), name, host);
}

void DeviceMemory::free(std::uint64_t address) {
  const auto node = segments_.extract(address);
  if (node && !is_on_host(address)) free_bytes_ += node.mapped().bytes;
}

DeviceMemory::Range DeviceMemory::find(std::uint64_t address, std::uint64_t bytes) {
  const auto after = segments_.upper_bound(address);
  if (after == segments_.begin()) return {};
  auto& [start, segment] = *std::prev(after);
  const std::uint64_t offset = address - start;
  if (offset > segment.bytes || bytes > segment.bytes - offset) return {};
  return {&segment, offset};
}

std::string DeviceMemory::describe(std::uint64_t address) const {
  // The host's memory may have no gaps.
  const auto after = segments_.upper_bound(address + (is_on_host(address) ? 0 : kGap / 2));
  if (after != segments_.begin()) {
    const auto& [start, segment] = *std::prev(after);
    const auto offset = static_cast<std::int64_t>(address - start);
    if (offset < static_cast<std::int64_t>(segment.bytes + kGap / 2))
      return formatted("offset {} of {} ({} bytes)", offset, segment.name, segment.bytes);
  }
  return formatted("{:#x}, which is in no allocation", address);
}

}  // namespace ptxgen::sim
