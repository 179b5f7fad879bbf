#pragma once

#include <ptxgen/tile/accumulator.hpp>
#include <ptxgen/tile/ring.hpp>
#include <ptxgen/tile/work_iterator.hpp>

namespace ptxgen::tile {

/// The whole K loop of a plain product. For any other, drive a Core yourself.
class Multiplier {
 public:
  Multiplier(const Team& team, const Ring& ring, const StagedTile& a, const StagedTile& b)
      : team_{team}, ring_{ring}, a_{a}, b_{b} {}

  /// Sets `sums` to the product over the segment's K steps, and releases their stages.
  void multiply(const WorkIterator& work, const Segment& segment, const Accumulator& sums) const;

 private:
  const Team& team_;
  const Ring& ring_;
  StagedTile a_;
  StagedTile b_;
};

}  // namespace ptxgen::tile
