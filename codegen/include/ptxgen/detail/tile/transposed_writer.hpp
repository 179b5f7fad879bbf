#pragma once

#include <ptxgen/tile/finish.hpp>

namespace ptxgen::tile {

/// Writes sums to a column-major matrix of 16-bit numbers. A consumer transposes them through
/// shared memory, a few columns at a time, so that its stores cover whole lines of L2.
class TransposedWriter {
 public:
  struct Plan {
    /// Takes as many columns at a time as are of use and keep `memory` within `limit`, or else 16.
    Plan(SharedPlan& memory, int limit, const TeamShape& team, const AccumulatorShape& sums);

    int columns;
    Region buffers;
  };

  TransposedWriter(const Team& team, const Plan& plan) : team_{team}, plan_{plan} {}

  /// Exchanges an Accumulator's sums between lanes, so that each thread's two rows are neighbours.
  [[nodiscard]] Sums pair_rows(const Sums& sums) const;

  /// `sums` have the layout of an Accumulator of that `shape`, or are one for each two of
  /// pair_rows(). They belong to the tile at `origin`.
  void write(const Sums& sums, const AccumulatorShape& shape, const GlobalTensor& matrix,
             const ptx::Coordinates& origin) const;

 private:
  void stage(const ptx::Shared<ptx::u8>& buffer, const Box& box,
             std::span<const ptx::Var<ptx::Dynamic>> sums) const;
  void copy_out(const ptx::Shared<ptx::u8>& buffer, const Box& box, const GlobalTensor& matrix,
                const ptx::Coordinates& corner) const;

  const Team& team_;
  const Plan& plan_;
};

}  // namespace ptxgen::tile
