#pragma once

#include <array>

#include <ptxgen/tile/core.hpp>

namespace ptxgen::tile {

/// The scales of block-scaled FP8, on their way to a Promotion. In every 128 of K, one operand has
/// a scale for each line, and the other has one for each 128 lines. Threads of the producer copy
/// them into the stages of the operands' ring, so they may lie in memory in any way.
class BlockScales {
 public:
  struct Plan {
    struct Side {
      int block_lines;  ///< Those that share a scale in the matrix: 1 or 128.
      int run;          ///< Those that share one wherever a tile lies.
      int runs;         ///< In a tile.
      Region buffers;
    };

    /// `tiles` are those of A and B, and `per_line` says which of them has a scale for each line.
    Plan(SharedPlan& memory, RingPlan& operands, int filling_threads,
         const std::array<OperandTile, 2>& tiles, int per_line);

    /// The registers that factors() takes for a product of so many columns.
    [[nodiscard]] int registers(int columns) const;

    /// Whether a thread has so few that it can hold those of a whole step.
    [[nodiscard]] bool are_few() const { return sides[1].run >= kSlabRows; }

    int threads;
    int depth;
    RingPlan ring;
    std::array<Side, 2> sides{};
  };

  /// One operand's scales in global memory, and the tile that needs them.
  struct Source {
    ptx::Global<ptx::u8> start;
    ptx::Val<ptx::u64> line_bytes;   ///< From one scale to the next along M or N,
    ptx::Val<ptx::u64> depth_bytes;  ///< and along K.
    ptx::Val<ptx::u32> extent;
    ptx::Val<ptx::u32> origin;
  };

  /// With `has_pairs`, B's lines alternate between two matrices, and so do the lines of its scales.
  BlockScales(const Team& team, const Plan& plan, bool has_pairs)
      : ring{team, plan.ring}, team_{team}, plan_{plan}, matrices_{1, has_pairs ? 2 : 1} {}

  /// What one thread copies of an operand's scales.
  struct Share {
    std::vector<ptx::Var<ptx::u64>> addresses;  ///< For the next block of K.
    ptx::Val<ptx::u64> depth_bytes;
  };

  /// For the last `threads` of the producer, before the steps from `first_step` on.
  [[nodiscard]] std::array<Share, 2> shares_of(const std::array<Source, 2>& sources,
                                               const ptx::Val<ptx::u32>& first_step) const;

  /// For the same, for each of those steps in turn: fills the next stage. K has `depth`.
  void load(const std::array<Share, 2>& shares, const ptx::Val<ptx::u32>& depth,
            const ptx::Val<ptx::u32>& step) const;

  using Factors = std::vector<ptx::Val<ptx::f32>>;

  /// For each of the `parts`: the product of the two scales for each sum that it is multiplied
  /// into.
  [[nodiscard]] std::vector<Factors> factors(const ptx::Val<ptx::u32>& stage, const Sums& partial,
                                             std::span<const ProductPart> parts) const;

  /// Consumers release it, but wait for the operands' ring alone.
  const Ring ring;

 private:
  const Team& team_;
  const Plan& plan_;
  std::array<int, 2> matrices_;
};

}  // namespace ptxgen::tile
