#include "exact_product.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include <ptxgen/detail/burn/parameters.hpp>

namespace ptxgen::burn_detail {
namespace {

/// The distributions of <random> differ between libraries, and the checksum must not.
class Random {
 public:
  int up_to(int most) { return static_cast<int>(engine_() % (most + 1U)); }
  int within(int limit) { return up_to(2 * limit) - limit; }

 private:
  std::mt19937 engine_{1};
};

void append(std::vector<std::byte>& bytes, DType dtype, double value) {
  const std::uint64_t bits = encode(dtype, value);
  const auto word = std::as_bytes(std::span{&bits, 1});
  bytes.insert(bytes.end(), word.begin(), word.begin() + size_of(dtype));
}

/// The most that the type holds exactly, or less if the terms of one sign could add up to more than
/// a sum holds: at this limit they come to 3/8 of 2²⁴. FP8 tensor cores keep 14 bits, but of only
/// 128 terms at a time.
int limit_for(const ProductPlan& plan) {
  switch (plan.problem.dtype) {
    case DType::e4m3: return 15;
    case DType::e5m2: return 7;
    case DType::f64: return 1 << 19;
    default:
      return std::min(static_cast<int>(std::sqrt(3 * 0x1p24 / static_cast<double>(plan.depth()))),
                      511);
  }
}

struct Rows {
  std::vector<int> numbers;
  std::vector<std::byte> bytes;
};

/// A column is stored times 2 to its `exponents`, so that those bits toggle too.
Rows random_rows(Random& random, int rows, DType dtype, int limit,
                 const std::vector<int>& exponents) {
  Rows made;
  for (int row = 0; row < rows; ++row) {
    for (const int exponent : exponents) {
      made.numbers.push_back(random.within(limit));
      append(made.bytes, dtype, std::ldexp(made.numbers.back(), exponent));
    }
  }
  return made;
}

/// The numbers include a scale of 2.
Rows random_e2m1_rows(Random& random, int rows, std::int64_t row_bytes) {
  constexpr std::array kMagnitudes{0, 1, 2, 3, 4, 6, 8, 12};
  Rows made;
  for (std::int64_t i = 0; i < rows * row_bytes; ++i) {
    const int pair = random.up_to(0xff);
    made.bytes.push_back(static_cast<std::byte>(pair));
    for (const int code : {pair % 16, pair / 16})
      made.numbers.push_back((code < 8 ? 1 : -1) * kMagnitudes[code % 8]);
  }
  return made;
}

std::pair<Rows, Rows> random_operands(const ProductPlan& plan) {
  constexpr int kWidestExponent = 4;
  const GemmProblem& problem = plan.problem;
  Random random;
  if (plan.is_e2m1()) {
    return {random_e2m1_rows(random, kPeriodOfA, problem.k),
            random_e2m1_rows(random, kPeriodOfB, problem.k)};
  }
  std::vector<int> exponents(problem.k);
  for (int& exponent : exponents) exponent = random.within(kWidestExponent);
  Rows a = random_rows(random, kPeriodOfA, problem.dtype, limit_for(plan), exponents);
  for (int& exponent : exponents) exponent = -exponent;
  return {std::move(a), random_rows(random, kPeriodOfB, dtype_of(problem, GemmOperand::b),
                                    limit_for(plan), exponents)};
}

}  // namespace

ExactProduct::ExactProduct(const ProductPlan& plan) {
  auto [left, right] = random_operands(plan);
  const std::int64_t depth = plan.depth();
  for (int row = 0; row < kPeriodOfA; ++row) {
    std::array<std::int64_t, kPeriodOfB> sums{};
    for (int column = 0; column < kPeriodOfB; ++column) {
      for (std::int64_t k = 0; k < depth; ++k)
        sums[column] +=
            std::int64_t{left.numbers[row * depth + k]} * right.numbers[column * depth + k];
    }
    for (int column = 0; column < kExpectedColumns; ++column)
      append(expected, sum_dtype(plan.problem), static_cast<double>(sums[column % kPeriodOfB]));
  }
  a = std::move(left.bytes);
  b = std::move(right.bytes);
}

}  // namespace ptxgen::burn_detail
