#pragma once

#include <cmath>
#include <limits>

#include <ptxgen/oracle.hpp>

namespace ptxgen::oracle {

/// Derives each element's bound. docs/testing.md gives the reasoning.
class Bound {
 public:
  /// For `alpha` times a sum of `k` products, plus `beta` times c, rounded to `dtype`.
  Bound(DType dtype, std::int64_t k, double alpha, double beta, bool is_e4m3 = false)
      : dtype_{dtype},
        alpha_{alpha},
        beta_{beta},
        drift_{(static_cast<double>(k) / 16 + 8) * kUlp + (is_e4m3 ? kE4m3Drift : 0)},
        relative_rounding_{rounding_error(dtype_, 1)},
        least_rounding_{rounding_error(dtype_, 0)} {}

  /// `norms` is the product of the lengths of the element's row of op(A) and column of op(B).
  [[nodiscard]] Element judge(double value, double product, double norms, double c) const {
    const double scaled = alpha_ * product;
    const double added = beta_ * c;
    const double expected = scaled + added;
    const double slack =
        drift_ * (std::abs(alpha_) * norms + 4 * std::abs(scaled)) + kUlp * std::abs(added);
    const double bound =
        slack + relative_rounding_ * (std::abs(expected) + slack) + least_rounding_;
    const double share = std::abs(value - expected) / bound;
    return {.value = value,
            .expected = expected,
            .bound = bound,
            .share = std::isfinite(share) ? share : share_of_special(value, expected, slack)};
  }

 private:
  static constexpr double kUlp = std::numeric_limits<float>::epsilon();

  /// wgmma sums e4m3 products to about 14 bits, for the 128 of them between two additions in f32.
  static constexpr double kE4m3Drift = 0x1p-13;

  /// A NaN must be expected, and an infinity must be what the expected value can round to.
  [[nodiscard]] double share_of_special(double value, double expected, double slack) const {
    const double furthest = expected + std::copysign(slack, expected);
    const bool agrees = std::isnan(expected) ? std::isnan(value)
                                             : value == decode(dtype_, encode(dtype_, furthest));
    return agrees ? 0 : std::numeric_limits<double>::infinity();
  }

  DType dtype_;
  double alpha_;
  double beta_;
  double drift_;
  double relative_rounding_;
  double least_rounding_;
};

inline void count(const Element& element, Verdict& verdict) {
  if (element.share > 1) ++verdict.wrong;
  if (++verdict.checked == 1 || element.share > verdict.worst.share) verdict.worst = element;
}

}  // namespace ptxgen::oracle
