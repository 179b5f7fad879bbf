#pragma once

#include <deque>

#include <ptxgen/detail/grouped_data.hpp>

#include "bench/timing.hpp"

namespace ptxgen::tools {

/// A grouped problem's random operands and routing.
struct GroupedData {
  /// The problem has `top_k` rows for each token. Its groups take turns among `different` weights.
  GroupedData(const Device& device, const GroupedProblem& problem, std::int64_t top_k,
              std::uint64_t seed, std::int64_t different = 2);

  [[nodiscard]] oracle::Verdict check(const Device& device, const Grouped& product,
                                      double most_products = 0x1p24);
  [[nodiscard]] std::size_t bytes_of_busy_groups() const;

  detail::GroupedTestWeights weights;
  detail::GroupedTestTokens tokens;
  std::vector<std::int32_t> offsets;
  std::vector<std::int32_t> indices;
};

/// The weights in enough copies that each launch finds L2 cold.
class ColdWeights {
 public:
  ColdWeights(const Device& device, const GroupedData& data);

  /// With the routing of the last check.
  [[nodiscard]] double time_us(const Grouped& product) const;

  /// Of a kernel that only reads as many bytes as the experts with tokens have.
  [[nodiscard]] double floor_us() const;

 private:
  [[nodiscard]] double time_us(const std::function<void(std::size_t)>& launch) const;

  const Device& device_;
  const GroupedData& data_;
  OwnedStream stream_;
  std::vector<Buffer> copies_;
  std::deque<DeviceWeights> packed_;
};

}  // namespace ptxgen::tools
