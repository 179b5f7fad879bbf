#include <ptxgen/tile/shared_plan.hpp>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::tile {

using namespace ptx;

Shared<u8> Region::at(const Shared<u8>& memory, In<u32> index) const {
  return Shared<u8>{ptx::detail::advance(memory[offset].place(), index, stride)};
}

Region SharedPlan::reserve(std::string_view name, int count, int bytes, int alignment) {
  constexpr std::int64_t kMostBytes = 1 << 28;
  require(alignment >= 1 && kAlignment % alignment == 0, "alignment is {}, but must divide {}",
          alignment, kAlignment);
  require(
      count >= 1 && bytes >= 1 && bytes_ + count * (std::int64_t{bytes} + alignment) <= kMostBytes,
      "{} has {} buffers of {} bytes, but needs some, and a plan has at most {}", name, count,
      bytes, kMostBytes);
  const Region region{round_up(bytes_, alignment), round_up(bytes, alignment), count};
  bytes_ = region.offset + region.stride * count;
  entries_.push_back({std::string{name}, region});
  return region;
}

Region SharedPlan::reserve_barriers(std::string_view name, int count) {
  constexpr int kBarrierBytes = 8;
  return reserve(name, count, kBarrierBytes, kBarrierBytes);
}

std::vector<std::string> SharedPlan::describe() const {
  std::vector<std::string> lines{formatted("Shared memory, {} bytes:", bytes_)};
  for (const auto& [name, region] : entries_) {
    lines.push_back(
        formatted("{:8}  {:2} x {:5}  {}", region.offset, region.count, region.stride, name));
  }
  return lines;
}

}  // namespace ptxgen::tile
