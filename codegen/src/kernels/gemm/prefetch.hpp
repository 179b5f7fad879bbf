#pragma once

#include "kernels/gemm/block.hpp"

/// Asking L2 for operands before they are loaded. Blocks that read the same lines share that work.
namespace ptxgen::gemm_detail {

/// The blocks that read the same rows of A or B.
struct Readers {
  ptx::Val<ptx::u32> count;
  ptx::Val<ptx::u32> own;  ///< This block's place among them.
  int in_cluster = 1;
  ptx::Val<ptx::u32> lookahead;
};

[[nodiscard]] Readers readers_of_a(const Block& block, const TilePlace& place);
[[nodiscard]] Readers readers_of_b(const Block& block, const TilePlace& place);

/// For the producer's idle warps, while the kernel before this one is still running. TMA takes as
/// long to prefetch as to load, which would delay a block that starts late.
void prefetch_first_steps(const Block& block);

/// For the producer, as it goes through a segment. The clusters take turns, step by step.
class Lookahead {
 public:
  Lookahead(const Block& block, const Readers& readers, const tile::Segment& segment);

  void at(const ptx::Val<ptx::u32>& step, const tile::TileSource& source,
          const ptx::Val<ptx::u32>& origin) const;

 private:
  ptx::Kernel& k_;
  ptx::Val<ptx::u32> distance_;
  ptx::Val<ptx::u32> clusters_;
  ptx::Val<ptx::u32> k_end_;
  ptx::Var<ptx::u32> turn_;
};

}  // namespace ptxgen::gemm_detail
