#include "program/layout.hpp"

#include <algorithm>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::sim {
namespace {

constexpr std::uint64_t kGap = 128;

}  // namespace

std::uint64_t alignment_of(const ptx::ir::Variable& variable) {
  return std::max({variable.alignment, bit_width(variable.type) / 8, 1});
}

Extent Layout::add(std::string name, std::uint64_t bytes, std::uint64_t alignment) {
  const std::uint64_t offset = round_up(end() + kGap, std::max(alignment, kGap));
  return extents_.emplace_back(Extent{std::move(name), offset, bytes});
}

Extent Layout::add(const ptx::ir::Variable& variable) {
  return add(variable.name, variable.bytes(), alignment_of(variable));
}

std::uint64_t Layout::end() const {
  return extents_.empty() ? 0 : extents_.back().offset + extents_.back().bytes;
}

bool Layout::holds(std::uint64_t offset, std::uint64_t bytes) const {
  const auto after = std::ranges::upper_bound(extents_, offset, {}, &Extent::offset);
  if (after == extents_.begin()) return false;
  const Extent& extent = *std::prev(after);
  return bytes <= extent.bytes && offset - extent.offset <= extent.bytes - bytes;
}

std::string Layout::describe(std::uint64_t offset) const {
  const auto after = std::ranges::upper_bound(extents_, offset + kGap / 2, {}, &Extent::offset);
  if (after == extents_.begin()) return formatted("{:#x}, which is in no variable", offset);
  const Extent& extent = *std::prev(after);
  return formatted("offset {} of {} ({} bytes)", static_cast<std::int64_t>(offset - extent.offset),
                   extent.name, extent.bytes);
}

}  // namespace ptxgen::sim
