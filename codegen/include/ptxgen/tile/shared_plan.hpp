#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/ptx/pointer.hpp>

namespace ptxgen::tile {

/// `count` buffers in shared memory, `stride` bytes apart.
struct Region {
  int offset = 0;
  int stride = 0;
  int count = 0;

  /// Buffer `index`, given the start of the block's shared memory.
  [[nodiscard]] ptx::Shared<ptx::u8> at(const ptx::Shared<ptx::u8>& memory,
                                        ptx::In<ptx::u32> index) const;
};

/// Lays out a block's shared memory. It needs no kernel, so a planner can ask what a config costs.
class SharedPlan {
 public:
  /// The start of shared memory is aligned to this, the period of the widest swizzle.
  static constexpr int kAlignment = 1024;

  Region reserve(std::string_view name, int count, int bytes, int alignment);
  Region reserve_barriers(std::string_view name, int count);

  [[nodiscard]] int bytes() const { return bytes_; }

  /// The map of the memory, a line per region.
  [[nodiscard]] std::vector<std::string> describe() const;

 private:
  struct Entry {
    std::string name;
    Region region;
  };

  std::vector<Entry> entries_;
  int bytes_ = 0;
};

}  // namespace ptxgen::tile
