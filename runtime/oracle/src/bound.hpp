#pragma once

#include <cmath>
#include <limits>

#include <ptxgen/oracle.hpp>

namespace ptxgen::oracle {

/// wgmma sums FP8 products to about 14 bits, for the 128 of them between two additions in f32.
inline constexpr double kFp8Drift = 0x1p-13;

/// Those 14 bits hold every sum of whole numbers whose magnitudes add up to no more than this.
inline constexpr double kLargestExactFp8Sum = 0x1p12;

/// Derives each element's bound. docs/testing.md gives the reasoning.
class Bound {
 public:
  /// For sums of `k` products in `sums`, which drift by `more_drift` besides, rounded to `dtype`.
  Bound(DType dtype, DType sums, std::int64_t k, double more_drift)
      : dtype_{dtype},
        // Sums of integers are exact, and go on in f32 unless they are the result.
        ulp_{is_integer(dtype) ? 0 : 2 * rounding_error(is_integer(sums) ? DType::f32 : sums, 1)},
        drift_{((is_integer(sums) ? 0 : static_cast<double>(k) / 16) + 8) * ulp_ + more_drift},
        // f64 gets to the narrow types by way of f32.
        relative_rounding_{rounding_error(dtype, 1) + (sums == DType::f64 && size_of(dtype) < 4
                                                           ? rounding_error(DType::f32, 1)
                                                           : 0)},
        least_rounding_{rounding_error(dtype, 0)} {}

  [[nodiscard]] double ulp() const { return ulp_; }

  /// `norms` is the product of the lengths of the element's row of op(A) and column of op(B).
  [[nodiscard]] Estimate sum(double factor, double product, double norms, double added) const {
    const double scaled = factor * product;
    return {scaled + added,
            drift_ * (std::abs(factor) * norms + 4 * std::abs(scaled)) + ulp_ * std::abs(added)};
  }

  [[nodiscard]] Element judge(double value, const Estimate& estimate) const {
    const auto [expected, slack] = estimate;
    const double bound =
        is_integer(dtype_)
            ? 0
            : slack + relative_rounding_ * (std::abs(expected) + slack) + least_rounding_;
    const double share = std::abs(value - expected) / bound;
    return {.value = value,
            .expected = expected,
            .bound = bound,
            .share = std::isfinite(share) ? share : share_of_special(value, expected, slack)};
  }

 private:
  /// A NaN must be expected, and an infinity must be what the expected value can round to.
  [[nodiscard]] double share_of_special(double value, double expected, double slack) const {
    const double furthest = expected + std::copysign(slack, expected);
    const bool agrees = std::isnan(expected) ? std::isnan(value)
                                             : value == decode(dtype_, encode(dtype_, furthest));
    return agrees ? 0 : std::numeric_limits<double>::infinity();
  }

  DType dtype_;
  double ulp_;
  double drift_;
  double relative_rounding_;
  double least_rounding_;
};

inline void count(const Element& element, Verdict& verdict) {
  if (element.share > 1) ++verdict.wrong;
  if (++verdict.checked == 1 || element.share > verdict.worst.share) verdict.worst = element;
}

}  // namespace ptxgen::oracle
