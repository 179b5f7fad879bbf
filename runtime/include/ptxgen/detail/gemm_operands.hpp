#pragma once

#include <string_view>

#include <ptxgen/gemm.hpp>

namespace ptxgen::detail {

/// Rows of bytes at a regular distance.
struct Footprint {
  std::uint64_t address = 0;
  std::uint64_t rows = 0;
  std::uint64_t row_bytes = 0;
  std::uint64_t pitch = 0;

  [[nodiscard]] std::uint64_t bytes() const { return (rows - 1) * pitch + row_bytes; }
};

/// Whether the two share a byte. Blocks of one larger matrix may interleave without doing so.
[[nodiscard]] bool overlap(const Footprint& a, const Footprint& b);

/// One matrix of a launch, checked.
struct MatrixOperand {
  std::string_view name;
  std::string_view ld_name;
  DeviceSpan memory;
  StoredShape shape;
  std::int64_t ld = 0;
  int element_bytes = 0;

  [[nodiscard]] Footprint footprint() const;
};

/// A launch's arguments with their defaults filled in. What BLAS would not touch is left out.
struct GemmOperands {
  GemmProblem problem;  ///< With the launch's M.
  std::optional<MatrixOperand> a{};
  std::optional<MatrixOperand> b{};
  std::optional<MatrixOperand> c{};
  std::optional<MatrixOperand> d{};
  float alpha = 0;  ///< Zero if there is no product.
  float beta = 0;
};

/// Throws if `ld` is too small for the operand's lines, or absurdly large.
void check_leading_dimension(const GemmProblem& problem, GemmOperand operand, std::int64_t ld);

/// Throws if a matrix is missing or too small, or if the result overlaps an input.
[[nodiscard]] GemmOperands resolve_operands(const GemmProblem& problem, const GemmArgs& args);

/// Throws if `footprint`, which the launch writes, overlaps one of its matrices.
void check_apart(std::string_view name, const Footprint& footprint, const GemmOperands& operands);

}  // namespace ptxgen::detail
