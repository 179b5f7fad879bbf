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

/// One matrix or vector of a launch, checked, with the rest of its batch.
struct MatrixOperand {
  std::string_view name;
  DeviceSpan memory;
  DType dtype = DType::bf16;
  StoredShape shape;
  std::int64_t ld = 0;
  std::int64_t batch = 1;  ///< It is 1 also where the whole batch shares the matrix.
  std::int64_t stride = 0;

  /// Of a batch, it takes each member as one row.
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] MatrixOperand member(std::int64_t index) const;

  /// Whether its address and all its strides are multiples of 16 bytes.
  [[nodiscard]] bool is_aligned() const;
};

/// A launch's arguments with their defaults filled in. What BLAS would not touch is left out.
struct GemmOperands {
  GemmProblem problem;  ///< With the launch's M.
  std::optional<MatrixOperand> a{};
  std::optional<MatrixOperand> b{};
  std::optional<MatrixOperand> c{};
  std::optional<MatrixOperand> d{};
  std::optional<MatrixOperand> a_scale{};
  std::optional<MatrixOperand> b_scale{};
  std::optional<MatrixOperand> d_scale{};
  std::array<std::optional<MatrixOperand>, GemmEpilogue::kMostInputs> inputs{};
  /// Zero if there is no product. It includes the scales of A and B that were given by value.
  double alpha = 0;
  double beta = 0;
  double d_factor = 1;
  std::array<Layout, 2> scale_layouts{};  ///< Of the block scales of A and B.
  bool is_gated = false;                  ///< Whether D has half of the problem's columns.
};

/// How the block scales of A or B are stored.
[[nodiscard]] StoredShape block_scales_shape(const GemmProblem& problem, GemmOperand operand,
                                             Layout layout);

/// Throws if `ld` is too small for the operand's lines, or absurdly large.
void check_leading_dimension(const GemmProblem& problem, GemmOperand operand, std::int64_t ld);

/// Throws if a matrix is missing or too small, or if the result overlaps an input. Without `has_b`,
/// B and its scale are the caller's concern. A has `a_rows` if those are not M.
[[nodiscard]] GemmOperands resolve_operands(const GemmProblem& problem, const GemmArgs& args,
                                            const GemmEpilogue& epilogue = {}, bool has_b = true,
                                            std::optional<std::int64_t> a_rows = {});

/// The epilogue's inputs for a result of the problem's M and N. Throws like resolve_operands().
[[nodiscard]] decltype(GemmOperands::inputs) resolve_inputs(const GemmProblem& problem,
                                                            const decltype(GemmArgs::inputs)& given,
                                                            const GemmEpilogue& epilogue);

/// Throws if a matrix starts in the middle of an element.
void check_element_alignment(const GemmOperands& operands);

/// Throws if `footprint`, which the launch writes, overlaps one of its matrices.
void check_apart(std::string_view name, const Footprint& footprint, const GemmOperands& operands);

}  // namespace ptxgen::detail
