#pragma once

#include <cstdint>

#include <ptxgen/dtype.hpp>
#include <ptxgen/kernel_source.hpp>

/// The kernels at the two ends of a layer of experts. A slot is one of a token's choices.
namespace ptxgen::grouped_detail {

/// The parameter of both.
struct Routing {
  static constexpr int kSortThreads = 512;
  static constexpr int kSumThreads = 128;
  static constexpr int kMostChoices = 32;
  static constexpr int kVectorBytes = 16;

  std::uint64_t ids = 0;
  std::uint64_t shares = 0;     ///< The router's weights.
  std::uint64_t offsets = 0;    ///< Where each expert's rows end, and then the spare ones.
  std::uint64_t positions = 0;  ///< Each slot's row. Those of other experts are left alone.
  std::uint64_t indices = 0;    ///< Each row's token.
  std::uint64_t rows = 0;       ///< The results of down, packed.
  std::uint64_t inner_rows = 0;
  std::uint64_t y = 0;
  std::uint64_t y_pitch = 0;
  std::uint64_t counters = 0;  ///< The sort clears so many words here, which spares a memset.
  std::uint32_t counter_words = 0;
  std::uint32_t slots = 0;
  std::uint32_t choices = 0;
  std::uint32_t first_expert = 0;
  std::uint32_t experts = 0;
  std::uint32_t vectors = 0;        ///< In a row,
  std::uint32_t inner_vectors = 0;  ///< and in an inner one.
  /// The last expert's tiles may read so many rows past its end. Of those that exist, the sort
  /// zeroes the inner ones and gives the others no token.
  std::uint32_t spare_rows = 0;
};

/// Gives each slot a row, by expert and then by slot. The grid has a block for each expert.
[[nodiscard]] KernelSource generate_expert_sort(bool has_64_bit_ids, Arch arch);

/// Adds each token's rows, times their shares, in the order of its choices. The grid has the tokens
/// along x, and along y a thread for each vector.
[[nodiscard]] KernelSource generate_expert_sum(DType dtype, DType share_dtype, bool has_64_bit_ids,
                                               Arch arch);

}  // namespace ptxgen::grouped_detail
