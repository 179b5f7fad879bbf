#pragma once

#include <ptxgen/burn.hpp>
#include <ptxgen/detail/burn/plan.hpp>

namespace ptxgen::burn_detail {

inline constexpr std::size_t kMegabyte = std::size_t{1} << 20;

/// A profile that will run, and its part of the buffer.
struct Assignment {
  BurnProfile profile = BurnProfile::lcg;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  std::optional<ProductPlan> product{};
  bool uses_cublaslt = false;
};

/// Whether it was asked for, or a chosen profile has no generated kernel for this GPU.
[[nodiscard]] bool wants_cublaslt(const DeviceInfo& device, const BurnOptions& options);

/// Which profiles run on a device, and where. They take turns, so their memory may overlap.
struct Allotment {
  Allotment(const DeviceInfo& device, std::size_t free_bytes, const BurnOptions& options,
            bool has_cublaslt);

  std::size_t buffer_bytes = 0;
  std::vector<Assignment> assignments;
  std::vector<BurnProfileReport> profiles;  ///< With those that are skipped.
  std::vector<std::string> warnings;
};

}  // namespace ptxgen::burn_detail
