#pragma once

#include <ptxgen/tile/core.hpp>

/// The variants of Core, for kernels that take any layout of sums and apply unit() themselves.
namespace ptxgen::tile {

struct WarpCoreOptions {
  /// A consumer's warps stand two by two, so that each reads half of B. Their sums then have no
  /// whole rows.
  bool is_square = false;
  bool leaves_unit = false;
  /// Takes each byte of FP8 as two e2m1, with a scale of 2 that makes them whole numbers.
  bool is_e2m1 = false;
  bool multiplies_fp8 = false;  ///< As it is, which needs sm_89.
};

/// Within a basic block, ptxas takes an expression of the sums for the same before and after a
/// wgmma that writes them. With `is_guarded`, each product starts a new block. A kernel that only
/// adds products to different sums needs no such help.
[[nodiscard]] std::unique_ptr<Core> warpgroup_core(const Team& team,
                                                   const std::optional<StagedTile>& a,
                                                   const StagedTile& b, bool is_guarded = false);
[[nodiscard]] std::unique_ptr<Core> warp_core(const Team& team, const std::optional<StagedTile>& a,
                                              const StagedTile& b, const WarpCoreOptions& options);
[[nodiscard]] std::unique_ptr<Core> thread_core(const Team& team, const StagedTile& a,
                                                const StagedTile& b);

/// make_core(), which is always guarded, with the choice.
[[nodiscard]] std::unique_ptr<Core> tensor_core(const Team& team,
                                                const std::optional<StagedTile>& a,
                                                const StagedTile& b, bool is_guarded);

}  // namespace ptxgen::tile
