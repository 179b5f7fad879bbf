#pragma once

#include <ptxgen/tile/finish.hpp>

#include "kernels/gemm/block.hpp"

namespace ptxgen::gemm_detail {

/// Takes whole sums to D: it scales them, adds C, applies the epilogue and writes them.
class Output {
 public:
  /// With a plan for staging, it declares the tensor maps of C and D.
  Output(ptx::Kernel& k, const GemmProblem& problem, const View& view, const GemmEpilogue& epilogue,
         const Arguments& in, const std::optional<tile::StagingPlan>& staging = {},
         bool is_transposed_later = false);

  /// For one thread, before any other use.
  void initialise(const Block& block) const;
  /// A consumer's way through shared memory and TMA, if the plan has one.
  [[nodiscard]] std::optional<tile::Epilogue> staging(const Block& block) const;

  void write(const tile::Sums& product, const TilePlace& place,
             const std::optional<tile::Epilogue>& staging) const;
  /// For a group's swapped tile, which has no C.
  void write(const tile::Sums& product, const TilePlace& place,
             const tile::TransposedWriter& writer) const;
  /// For sums that have been placed already.
  void write(const tile::Sums& sums, const std::optional<ptx::Val<ptx::u32>>& member) const;

 private:
  class Tile;

  ptx::Kernel& k_;
  const GemmProblem& problem_;
  View view_;
  const GemmEpilogue& epilogue_;
  const Arguments& in_;
  std::vector<tile::ChunkMaps> maps_;
};

}  // namespace ptxgen::gemm_detail
