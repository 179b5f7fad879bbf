#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <ptxgen/detail/cublaslt.hpp>
#include <ptxgen/detail/host_matrix.hpp>

namespace ptxgen::oracle {

/// At most `most` of the numbers below `count`, evenly spread, with the first and the last.
[[nodiscard]] std::vector<std::int64_t> spread(std::int64_t count, std::int64_t most);

/// A or B as a list of vectors along K: the rows of op(A), or the columns of op(B).
class Factor {
 public:
  Factor(detail::HostMatrix matrix, const GemmProblem& problem, GemmOperand operand);

  /// From now on its values are those times their blocks' scales, which `lines` vectors share.
  void apply_scales(detail::HostMatrix scales, Layout layout, int lines);

  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] std::int64_t depth() const;

  /// The Euclidean length of each vector.
  [[nodiscard]] std::vector<double> norms() const;

  /// Whether rounding to tf32 would change nothing.
  [[nodiscard]] bool is_all_tf32() const;

  [[nodiscard]] bool is_all_whole() const;

  /// The chosen vectors, end to end.
  [[nodiscard]] std::vector<double> gather(const std::vector<std::int64_t>& chosen) const;

 private:
  [[nodiscard]] bool holds_for_all(bool (*test)(double)) const;

  void get_line(std::int64_t line, std::span<double> values) const;

  detail::HostMatrix matrix_;
  std::function<double(std::int64_t vector, std::int64_t k)> scale_at_;
  bool lines_run_along_k_;
};

/// op(A) · op(B) at some places of D as stored: the chosen elements of each chosen line.
struct Products {
  std::vector<std::int64_t> lines;
  std::vector<std::int64_t> indices;
  std::vector<double> values;
};

[[nodiscard]] Products zero_products(StoredShape output);

/// `of_lines` has a vector for each line of D, and `of_indices` one for each place in a line.
[[nodiscard]] Products cpu_products(const Factor& of_lines, const Factor& of_indices);

/// Nothing if cuBLASLt refuses the case.
[[nodiscard]] std::optional<Products> cublaslt_products(
    const detail::CublasLt& library, const Device& device, const GemmProblem& problem,
    const detail::MatrixOperand& a, const detail::MatrixOperand& b, Stream stream);

}  // namespace ptxgen::oracle
