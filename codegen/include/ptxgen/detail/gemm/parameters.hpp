#pragma once

#include <array>
#include <cstdint>

#include <ptxgen/detail/tile/partition.hpp>
#include <ptxgen/detail/tile/parts.hpp>
#include <ptxgen/kernels/epilogue.hpp>

/// The structs that the GEMM's kernels take. Rows, columns, A and B are those of a kernel's view.
namespace ptxgen::gemm_detail {

/// A matrix, a vector or a number, and those of the rest of the batch.
struct Tensor {
  std::uint64_t address = 0;
  std::uint64_t pitch = 0;
  std::uint64_t batch_bytes = 0;
};

/// For asking L2 for A or B ahead of time.
struct OperandReads {
  std::uint32_t readers = 1;    ///< The blocks that read the same rows of it.
  std::uint32_t lookahead = 0;  ///< In K steps beyond the one being loaded, or 0 for none.
};

/// For the product, and for its reduction kernel.
struct Operands {
  Tensor a{};
  Tensor b{};
  Tensor c{};
  Tensor d{};
  Tensor a_scale{};  ///< A scale that has no address is part of alpha or of d_factor.
  Tensor b_scale{};
  Tensor d_scale{};
  std::array<Tensor, GemmEpilogue::kMostInputs> inputs{};
  std::uint64_t counters = 0;
  Tensor partials{};  ///< For a reduction kernel, `batch_bytes` leads from one part to the next.
  /// These two have the type of the sums. Alpha is zero when there is no product to compute.
  std::uint64_t alpha = 0;
  std::uint64_t beta = 0;
  float d_factor = 1;
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
  std::uint32_t k = 0;  ///< 0 if A and B must not be read. The kernel then multiplies zeros.
  tile::Divisor<std::uint32_t> matrix_tiles{};
  std::uint32_t c_has_maps = 0;
  std::uint32_t d_has_maps = 0;
  std::uint32_t early_steps = 0;  ///< Those to prefetch before the earlier kernels have ended.
  std::uint32_t may_shift = 0;    ///< Whether tiles that overhang the matrix may be moved inwards.
  OperandReads a_reads{};
  OperandReads b_reads{};

  // For a reduction kernel
  std::uint32_t parts = 1;
  std::uint32_t vectors = 0;     ///< In each part.
  std::uint32_t lane_shift = 0;  ///< 32 >> lane_shift lanes share the parts of one vector.
  std::uint32_t discards = 0;    ///< Whether it tells L2 to drop the parts that it has read.

  /// For block scales: bit 0 is set if those of A are neighbours along its lines, and bit 1 for B.
  std::uint32_t transposed_scales = 0;
};

using tile::kFragmentBytes;
using tile::kFragmentColumns;
using tile::kFragmentRows;
using tile::kL2LineBytes;
using tile::kVectorBytes;
inline constexpr int kReductionThreads = 256;

/// One operand for the copy kernel. Lines and their length are those of the copy.
struct CopyJob {
  static constexpr int kThreads = 256;
  /// A block's share is so many lines by so many bytes.
  static constexpr std::array<int, 2> kStraightShare{16, 512};
  static constexpr std::array<int, 2> kTransposedShare{32, 256};

  Tensor from{};
  Tensor to{};
  std::uint32_t lines = 0;
  std::uint32_t length = 0;
  std::uint32_t transposes = 0;
  std::uint32_t blocks = 0;
  tile::Divisor<std::uint32_t> matrix_blocks{};
  tile::Divisor<std::uint32_t> line_blocks{};
};

}  // namespace ptxgen::gemm_detail
