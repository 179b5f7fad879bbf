#pragma once

#include <ptxgen/tile/work_iterator.hpp>

namespace ptxgen::tile {

/// The kernel parameter from which Groups learns its work.
struct GroupsParameter {
  std::uint64_t offsets = 0;  ///< Where each group's tokens end, as s32.
  std::uint32_t groups = 0;
  std::uint32_t tokens = 0;
  std::uint32_t weight_tiles = 0;  ///< Those that cover one group's weights.
  std::uint32_t tile_steps = 0;
  std::uint32_t workers = 0;
  std::uint32_t most_left_over =
      0;                         ///< A last wave of more tiles than this is not worth splitting.
  std::uint32_t most_parts = 1;  ///< Of one tile.
};

/// The work of a product whose tokens come in groups, each with weights of its own. Only the device
/// knows their sizes, so every block counts the tiles and deals them out for itself.
class Groups {
 public:
  struct Plan {
    /// A block's tile has `rows` by `columns`, and the tokens are one or the other.
    Plan(SharedPlan& memory, std::int64_t groups, int rows, int columns, bool rows_are_tokens);

    /// Kernels for numbers of groups with the same capacity are the same.
    [[nodiscard]] static int capacity_for(std::int64_t groups);

    int capacity;
    std::array<int, 2> tile;
    bool has_tokens_in_rows;
    Region partition;
    Region starts;  ///< The first token of each group, and then its first tile.
  };

  struct Place {
    ptx::Val<ptx::u32> group;
    ptx::Coordinates origin;  ///< Among all tokens, and among the group's weights.
    ptx::Val<ptx::u32> token_end;
  };

  Groups(const Team& team, const Plan& plan, const ptx::StructParam& parameter, bool may_split)
      : team_{team}, plan_{plan}, parameter_{parameter}, may_split_{may_split} {}

  /// For all threads, before any of them uses work(). It waits for the earlier kernels.
  void count() const;

  [[nodiscard]] WorkIterator work() const;
  [[nodiscard]] Place place_of(const Segment& segment) const;

 private:
  [[nodiscard]] ptx::Val<ptx::u32> word(std::size_t offset, std::string_view name) const;
  [[nodiscard]] ptx::Shared<ptx::u32> token_starts() const;
  [[nodiscard]] ptx::Shared<ptx::u32> tile_starts() const;
  [[nodiscard]] ptx::Val<ptx::u32> token_tiles(const ptx::Val<ptx::u32>& tokens) const;
  [[nodiscard]] ptx::Val<ptx::u32> count_tiles() const;
  void deal(const ptx::Val<ptx::u32>& tiles) const;

  const Team& team_;
  const Plan& plan_;
  ptx::StructParam parameter_;
  bool may_split_;
};

}  // namespace ptxgen::tile
