#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <ptxgen/ptx/ir.hpp>

namespace ptxgen::sim {

struct Extent {
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

/// The variables of one state space. Gaps between them show up an access that runs over.
class Layout {
 public:
  Extent add(std::string name, std::uint64_t bytes, std::uint64_t alignment);
  Extent add(const ptx::ir::Variable& variable);

  [[nodiscard]] std::uint64_t end() const;
  [[nodiscard]] const std::vector<Extent>& extents() const { return extents_; }

  /// Whether one variable has all the bytes.
  [[nodiscard]] bool holds(std::uint64_t offset, std::uint64_t bytes) const;

  /// Where the offset lies, seen from the nearest variable.
  [[nodiscard]] std::string describe(std::uint64_t offset) const;

 private:
  std::vector<Extent> extents_;
};

[[nodiscard]] std::uint64_t alignment_of(const ptx::ir::Variable& variable);

}  // namespace ptxgen::sim
