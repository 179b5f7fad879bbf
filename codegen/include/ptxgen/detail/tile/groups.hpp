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
  /// A last wave of more tiles than this is not worth splitting.
  std::uint32_t most_left_over = 0;
  std::uint32_t most_parts = 1;  ///< Of one tile.
  /// Unless it is 0, workers draw their tiles from a counter if there are many waves of them, and
  /// the last tiles come in so many parts.
  std::uint32_t drawn_parts = 0;
  std::uint64_t counter = 0;  ///< Each launch leaves it zero.
  std::uint64_t indices = 0;  ///< If tokens are gathered: the row of X for each, as s32,
  std::uint32_t x_rows = 0;   ///< and the rows that X has.
};

/// The work of a product whose tokens come in groups, each with weights of its own. Only the device
/// knows their sizes, so every block counts the tiles and deals them out for itself.
///
/// With TMA, the thread that loads the weights leads: it finds each segment and its place, and
/// posts them in a queue for the rest of its block.
class Groups {
 public:
  /// With no more waves of tiles than this, workers have no time to drift apart.
  static constexpr int kFewestDrawnWaves = 2;

  struct Spec {
    std::int64_t groups = 0;  ///< It is 0 for a product that has none.
    bool gathers = false;
  };

  struct Plan {
    /// A block's tile has `rows` by `columns`, and the tokens are one or the other.
    Plan(SharedPlan& memory, const Spec& spec, int rows, int columns, bool rows_are_tokens,
         bool is_led);

    /// Kernels for numbers of groups with the same capacity are the same.
    [[nodiscard]] static int capacity_for(std::int64_t groups);

    /// Gives it that `width_step`, if its tile is several of those.
    void narrow(int step);

    /// With TMA for the weights, half of the producer is free for that.
    [[nodiscard]] int gathering_warps() const { return kWarpsPerWarpgroup / (has_leader ? 2 : 1); }

    int capacity;
    bool gathers;
    std::array<int, 2> tile;
    bool has_tokens_in_rows;
    bool has_leader;
    /// Unless it is 0, a group's tiles have equal numbers of columns, in multiples of this, and
    /// products are no wider than they must be.
    int width_step = 0;
    int box_tokens = 0;  ///< TMA then loads so many at a time.
    Region partition;
    Region starts;  ///< The first token of each group, and then its first tile.
    Region barriers;
    Region queue;
    Region mailbox;
  };

  struct Place {
    ptx::Val<ptx::u32> group;
    ptx::Coordinates origin;       ///< Among all tokens, and among the group's weights.
    ptx::Val<ptx::u32> token_end;  ///< Later tokens are not this tile's.
  };

  using Visit = std::function<void(const Segment&)>;

  Groups(const Team& team, const Plan& plan, const ptx::StructParam& parameter, bool may_split);

  /// For one thread, before any other use. So many warps and lone threads follow the leader.
  void initialise(int followers) const;

  /// For all threads, before and after the team starts. One warp waits for the earlier kernels.
  void count() const;
  void await_count() const;

  void lead(const Visit& visit) const;
  /// For a thread whose warp does not come along.
  void follow_alone(const Visit& visit) const;
  /// For whole warps.
  [[nodiscard]] WorkIterator work() const;

  [[nodiscard]] Place place_of(const Segment& segment) const;
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const ptx::StructParam& parameter() const { return parameter_; }

 private:
  [[nodiscard]] ptx::Val<ptx::u32> word(std::size_t offset, std::string_view name) const;
  [[nodiscard]] ptx::Shared<ptx::u32> token_starts() const;
  [[nodiscard]] ptx::Shared<ptx::u32> tile_starts() const;
  [[nodiscard]] ptx::Val<ptx::u32> token_tiles(const ptx::Val<ptx::u32>& tokens) const;
  [[nodiscard]] ptx::Val<ptx::u32> count_tiles() const;
  [[nodiscard]] ptx::Val<ptx::pred> draws(const ptx::Val<ptx::u32>& tiles) const;
  void deal(const ptx::Val<ptx::u32>& tiles) const;
  [[nodiscard]] Place find(const ptx::Val<ptx::u32>& tile) const;
  [[nodiscard]] ptx::Val<ptx::u32> draw(const ptx::Val<ptx::u32>& shares) const;
  [[nodiscard]] ptx::Shared<ptx::u32> entry() const;
  [[nodiscard]] ptx::Shared<ptx::u64> barrier(bool is_full) const;
  void post(std::span<const ptx::Val<ptx::u32>> words) const;
  void follow(const Visit& visit, bool is_alone) const;

  const Team& team_;
  const Plan& plan_;
  ptx::StructParam parameter_;
  bool may_split_;
  ptx::Var<ptx::u32> entries_;  ///< Those of the queue that this thread is done with.
};

}  // namespace ptxgen::tile
