#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include <ptxgen/device.hpp>
#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/workspace.hpp>

namespace ptxgen {

namespace detail {
class PreparedGemm;
}  // namespace detail

/// What FP8 or s8 numbers are multiplied by: a value, or f32 in device memory.
struct GemmScale {
  GemmScale(double number = 1) : value{number} {}
  GemmScale(DeviceSpan numbers, std::optional<std::int64_t> batch_stride = {})
      : memory{numbers}, stride{batch_stride} {}
  GemmScale(const Buffer& numbers) : memory{numbers} {}

  double value = 1;
  DeviceSpan memory{};
  /// By default a batch shares a scale per tensor, and has any others one after another.
  std::optional<std::int64_t> stride{};
  /// Block scales are a matrix with a column for each 128 of K, and a row for each row of op(A) or
  /// each 128 columns of op(B). These two say how it is stored. By default it is packed.
  Layout layout = Layout::row_major;
  std::optional<std::int64_t> ld{};
};

/// The memory of an EpilogueInput.
struct GemmInput {
  DeviceSpan memory{};
  std::optional<std::int64_t> ld{};
  /// By default a batch shares a number or a vector, and has matrices one after another.
  std::optional<std::int64_t> stride{};
};

/// What changes from one launch to the next.
struct GemmArgs {
  DeviceSpan a{};
  DeviceSpan b{};
  DeviceSpan c{};  ///< Not read, and not needed, when beta is 0.
  DeviceSpan d{};  ///< The result. If it is left out, the result replaces C.

  /// Leading dimensions, in elements. One that is left out is that of a packed matrix, except that
  /// `ldc` and `ldd` stand in for each other.
  std::optional<std::int64_t> lda{};
  std::optional<std::int64_t> ldb{};
  std::optional<std::int64_t> ldc{};
  std::optional<std::int64_t> ldd{};

  double alpha = 1;
  double beta = 0;

  std::optional<std::int64_t> m{};  ///< If not the problem's own.
  WorkspaceRef workspace{};
  Stream stream = nullptr;

  /// From one member of a batch to the next, in elements. By default they lie one after another.
  /// With 0 the batch shares an input. `stride_c` and `stride_d` stand in for each other.
  std::optional<std::int64_t> stride_a{};
  std::optional<std::int64_t> stride_b{};
  std::optional<std::int64_t> stride_c{};
  std::optional<std::int64_t> stride_d{};

  GemmScale a_scale{};
  GemmScale b_scale{};
  GemmScale d_scale{};  ///< Multiplies the result before it is rounded to FP8.

  std::array<GemmInput, GemmEpilogue::kMostInputs> inputs{};
};

/// A prepared matrix product: validated, planned and compiled. Copies are cheap, and any number of
/// threads may launch it.
class Gemm {
 public:
  Gemm(const Device& device, const GemmProblem& problem, const GemmOptions& options = {},
       const GemmEpilogue& epilogue = {});

  /// Prepares for Device::current().
  explicit Gemm(const GemmProblem& problem, const GemmOptions& options = {},
                const GemmEpilogue& epilogue = {});

  /// Checks the arguments and enqueues the product. It does not allocate, synchronise or compile,
  /// so a graph can capture it.
  ///
  /// If the workspace is smaller than the plan wants, no tile is split, and if need be no operand
  /// is copied. That is an error if the caller chose the schedule, as is leaving a needed workspace
  /// out.
  void launch(const GemmArgs& args) const;

  /// The plan for the problem's M, or for another in the prepared range.
  [[nodiscard]] GemmPlan plan(std::optional<std::int64_t> m = {}) const;

  /// Enough for every M that was prepared.
  [[nodiscard]] std::size_t workspace_bytes() const;

  [[nodiscard]] const Device& device() const;
  [[nodiscard]] const GemmEpilogue& epilogue() const;

 private:
  std::shared_ptr<const detail::PreparedGemm> prepared_;
};

/// The one-call form. It prepares on first use, for a range of M around the problem's. Unless
/// `args` has a workspace, it keeps one for the stream, which grows and shrinks with the stream's
/// needs. Under graph capture it uses only the caller's, and without one splits no tiles and copies
/// no operands. Any number of threads may call it, on the same stream too.
void gemm(const Device& device, const GemmProblem& problem, const GemmArgs& args);
void gemm(const GemmProblem& problem, const GemmArgs& args);

}  // namespace ptxgen
