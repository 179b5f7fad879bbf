#pragma once

#include <ptxgen/kernels/epilogue.hpp>
#include <ptxgen/tile/finish.hpp>

namespace ptxgen {

/// How a kernel's sums stand to the product that an epilogue sees.
struct EpilogueSite {
  /// Each input, as if it were a matrix of the product's size. Rows and columns are the sums'.
  std::vector<tile::GlobalTensor> inputs;
  bool is_transposed = false;  ///< Whether the sums' rows are the product's columns.
  DType output = DType::bf16;
  std::optional<ptx::Val<ptx::u32>> member{};  ///< Of the batch.
  std::optional<ptx::Val<ptx::u32>>
      first_row{};  ///< Among the caller's, if this launch has a part.
};

/// Applies it to sums that have been placed, and returns those that are to be written. For a gated
/// epilogue they are every other one, and each thread must have both columns of its pairs.
[[nodiscard]] tile::Sums apply_epilogue(const GemmEpilogue& epilogue, const tile::Sums& sums,
                                        const EpilogueSite& site);

}  // namespace ptxgen
