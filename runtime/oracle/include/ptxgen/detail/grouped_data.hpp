#pragma once

#include <ptxgen/detail/decode_data.hpp>
#include <ptxgen/grouped.hpp>

/// Data for grouped problems, and the check of their results, for tests and for the command.
namespace ptxgen::detail {

/// Each token in turn draws expert ⌊experts · u^1.25⌋ until it has `top_k` different ones, where u
/// comes from std::minstd_rand.
[[nodiscard]] std::vector<std::int32_t> random_routing(std::int64_t tokens, std::int64_t top_k,
                                                       std::int64_t experts, std::uint64_t seed);

/// Where each expert's rows end once they are sorted.
[[nodiscard]] std::vector<std::int32_t> offsets_of(std::span<const std::int32_t> ids,
                                                   std::int64_t experts);

/// The token of each row once they are sorted.
[[nodiscard]] std::vector<std::int32_t> indices_of(std::span<const std::int32_t> ids,
                                                   std::int64_t top_k);

/// Random weights for all groups of a problem. Large ones are slow to make, so the groups take
/// turns among a few different ones.
class GroupedTestWeights {
 public:
  /// Of a packed format it heeds the type, the group and the zero points. Such weights have a bias.
  /// With `is_gated`, block scales are those for a gated epilogue.
  GroupedTestWeights(const Device& device, const GroupedProblem& wanted, std::int64_t different,
                     std::uint64_t seed, bool is_gated = false);

  /// With the format that packing has led to.
  [[nodiscard]] const GroupedProblem& problem() const { return problem_; }
  [[nodiscard]] GroupedWeights on_device() const;
  /// The matrices, or all that packed weights consist of.
  [[nodiscard]] DeviceSpan memory() const { return memory_; }

  /// With its scales. Unless it is packed, the bias is 0.
  [[nodiscard]] double weight(std::int64_t group, std::int64_t row, std::int64_t input) const;
  [[nodiscard]] double bias(std::int64_t group, std::int64_t row) const;

 private:
  void make_packed(const Device& device, std::uint64_t seed);

  GroupedProblem problem_;
  std::int64_t different_;
  std::int64_t alternating_;  ///< The matrices among the rows that have blocks of their own.
  HostMatrix matrices_;
  HostMatrix scales_;  ///< A line for each group.
  QuantizedLayer layer_;
  Buffer memory_;
  Buffer device_scales_;
  std::optional<DeviceWeights> packed_;
};

/// Random tokens for a problem, with room for Y.
class GroupedTestTokens {
 public:
  GroupedTestTokens(const Device& device, const GroupedProblem& problem, std::uint64_t seed);

  /// Sets the offsets, and all bits of Y. A problem that gathers needs an index for each row.
  void route(std::span<const std::int32_t> offsets, std::span<const std::int32_t> indices = {});

  [[nodiscard]] GroupedArgs args(const GroupedTestWeights& weights) const;
  [[nodiscard]] HostMatrix download_y(Stream stream = nullptr) const;

  /// Compares Y with float64: all of it, or in each group a sample, with about `most_products`
  /// multiplications in all. The rows after the last group count as padding.
  [[nodiscard]] oracle::Verdict judge(const GroupedTestWeights& weights, Stream stream = nullptr,
                                      double most_products = 0x1p28) const;

 private:
  [[nodiscard]] double value(std::int64_t row, std::int64_t input) const;

  Device device_;
  GroupedProblem problem_;
  GemmProblem gemm_;
  HostMatrix x_;
  HostMatrix scales_;  ///< A line for each block of K.
  std::vector<std::int32_t> offsets_;
  std::vector<std::int32_t> indices_;
  Buffer device_x_;
  Buffer device_scales_;
  Buffer device_offsets_;
  Buffer y_;
  Buffer device_indices_;
};

}  // namespace ptxgen::detail
