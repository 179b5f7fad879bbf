#pragma once

#include <optional>

#include <ptxgen/kernels/burn.hpp>
#include <ptxgen/kernels/gemm.hpp>

namespace ptxgen::burn_detail {

struct ProfileFacts {
  std::string_view name;
  int lowest_capability;
  /// Of a product's operands. Two e2m1 are planned and loaded as one e4m3.
  std::optional<DType> dtype{};
  /// The report's word for the products that share the buffer. It is empty for the rest.
  std::string_view block{};
};

[[nodiscard]] const ProfileFacts& facts_of(BurnProfile profile);

/// Whether ptxgen has a kernel for fp4_e2m1.
[[nodiscard]] inline bool multiplies_e2m1(Arch arch, bool native) {
  return arch == Arch::sm_120a || (native && has_tensor_memory(arch));
}

/// A product with one tile for each SM, in so many copies that they fill the memory given.
struct ProductPlan {
  BurnProfile profile = BurnProfile::fp16_tensor;
  GemmProblem problem{};
  GemmConfig config{};
  Arch arch = Arch::sm_90a;
  std::size_t copies = 1;
  std::size_t copy_bytes = 0;

  [[nodiscard]] bool is_e2m1() const { return profile == BurnProfile::fp4_e2m1; }
  /// The terms of each sum.
  [[nodiscard]] std::int64_t depth() const { return is_e2m1() ? 2 * problem.k : problem.k; }
  [[nodiscard]] std::size_t bytes_of(GemmOperand operand) const;
};

/// The configs that it chooses from, with the largest tile first. They have GemmConfig::native if
/// that is asked for and makes a difference.
[[nodiscard]] std::vector<ProductPlan> product_shapes(BurnProfile profile, const DeviceInfo& device,
                                                      bool native = false);

/// Throws `out_of_memory` if not even one copy fits.
[[nodiscard]] ProductPlan plan_product(BurnProfile profile, const DeviceInfo& device,
                                       std::size_t bytes, bool native = false);

/// `(ledger, expected, passes, Operands, WorkParameter, maps of A and B if it uses TMA)`: computes
/// D `passes` times, and checks each sum before it stores it.
[[nodiscard]] KernelSource generate_product(const ProductPlan& plan);

/// `(ledger, expected, d, columns)`: checks D in memory, with a block for each row.
[[nodiscard]] KernelSource generate_product_check(DType sum_type);

/// `(ledger, words, seed, passes, LcgStep one, LcgStep all)`: steps a generator for each word, and
/// compares that with one jump over all the rounds.
[[nodiscard]] KernelSource generate_checked_lcg();

/// `(words, pattern)`: writes a hash of each word's index, XOR the pattern.
[[nodiscard]] KernelSource generate_memory_write();

/// `(ledger, words, pattern)`: reads that back.
[[nodiscard]] KernelSource generate_memory_check();

/// Every kernel that a burn of any size may load on the device.
[[nodiscard]] std::vector<KernelSource> generate_all(const DeviceInfo& device);

}  // namespace ptxgen::burn_detail
