#pragma once

#include <ptxgen/detail/tile/groups.hpp>
#include <ptxgen/tile/ring.hpp>
#include <ptxgen/tile/sums.hpp>

/// Loading and multiplying only those columns of a tile that a group has tokens for.
namespace ptxgen::tile {

/// wgmma has its width in the instruction. So this emits `multiply` for each multiple of `step`,
/// with so many of the first columns of the sums, and runs the narrowest that covers `columns`.
void with_narrowed(const Sums& sums, const ptx::Val<ptx::u32>& columns, int step,
                   const std::function<void(const Sums&)>& multiply);

/// The part of a tile of tokens that one segment loads.
class NarrowedTile {
 public:
  NarrowedTile(const TileSource& source, const Groups::Plan& plan, const ptx::Val<ptx::u32>& first,
               const ptx::Val<ptx::u32>& end);

  [[nodiscard]] Stage acquire(const Ring& ring) const { return ring.acquire(left_out_); }
  void load(const Stage& stage, const ptx::Val<ptx::u32>& step) const {
    stage.load(source_, first_, step, lines_, box_);
  }

 private:
  TileSource source_;
  int box_;
  ptx::Val<ptx::u32> first_;
  ptx::Val<ptx::u32> lines_;
  ptx::Val<ptx::u32> left_out_;
};

}  // namespace ptxgen::tile
