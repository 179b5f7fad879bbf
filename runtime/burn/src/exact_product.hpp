#pragma once

#include <cstddef>
#include <vector>

#include <ptxgen/detail/burn/plan.hpp>

namespace ptxgen::burn_detail {

/// One period of the rows of A and of B, and their product. Every term is a whole number, and so
/// small that tensor cores add exactly, in whatever order.
struct ExactProduct {
  explicit ExactProduct(const ProductPlan& plan);

  std::vector<std::byte> a;
  std::vector<std::byte> b;
  std::vector<std::byte> expected;  ///< Worked out in integers, and stored like D.
};

}  // namespace ptxgen::burn_detail
