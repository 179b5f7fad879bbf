#pragma once

#include <ptxgen/decode.hpp>
#include <ptxgen/gemm.hpp>
#include <ptxgen/kernels/grouped.hpp>

namespace ptxgen {

namespace detail {
class GroupedKernel;
}  // namespace detail

/// The weights of all groups, one group after another.
struct GroupedWeights {
  GroupedWeights() = default;
  GroupedWeights(DeviceSpan matrices, const GemmScale& scales = {})
      : memory{matrices}, scale{scales} {}
  GroupedWeights(const Buffer& matrices) : memory{matrices} {}
  /// One layer with the outputs of all groups, as fuse() makes it. It is not copied.
  GroupedWeights(const DeviceWeights& layer) : packed{&layer} {}

  DeviceSpan memory{};
  /// As a GEMM's `b_scale`. By default each group has its own, even of a scale per tensor.
  GemmScale scale{};
  std::optional<std::int64_t> ld{};
  std::optional<std::int64_t> stride{};  ///< From one group to the next, in elements.
  const DeviceWeights* packed = nullptr;
};

/// X and Y are row-major. The rows of X and of W must start at multiples of 16 bytes.
struct GroupedArgs {
  DeviceSpan x{};
  GroupedWeights w{};
  DeviceSpan y{};
  /// An int32 for each group: the row at which it ends and the next begins. Rows after the last end
  /// are not written. An offset below an earlier one counts as that, and one above M as M.
  DeviceSpan offsets{};
  std::optional<std::int64_t>
      m{};  ///< The rows that X and Y have: by default the problem's, or fewer.
  std::optional<std::int64_t> ldx{};
  std::optional<std::int64_t> ldy{};
  GemmScale x_scale{};  ///< As a GEMM's `a_scale`. With packed weights, an f32 for each row.
  /// The epilogue's. Each group has its own of a number or of a vector per column, unless the
  /// stride is 0. The other shapes cover all the rows.
  std::array<GemmInput, GemmEpilogue::kMostInputs> inputs{};
  WorkspaceRef workspace{};
  Stream stream = nullptr;
  /// If the problem gathers: an int32 for each row of Y, which is its row of X. One that X does not
  /// have stands for a row of zeros. Scales and inputs are in the order of Y.
  DeviceSpan indices{};
  std::optional<std::int64_t> x_rows{};  ///< Those that X then has: by default M.
};

/// A prepared grouped product. Copies are cheap, and any number of threads may launch it.
class Grouped {
 public:
  /// To the epilogue, the group is the member of a batch, and rows count on through all groups.
  Grouped(const Device& device, const GroupedProblem& problem, const GroupedOptions& options = {},
          const GemmEpilogue& epilogue = {});

  /// Enqueues one kernel. The host never reads the offsets, so one graph serves any routing.
  void launch(const GroupedArgs& args) const;

  [[nodiscard]] const GroupedPlan& plan() const;
  [[nodiscard]] std::size_t workspace_bytes() const { return plan().workspace_bytes; }

 private:
  std::shared_ptr<const detail::GroupedKernel> kernel_;
};

}  // namespace ptxgen
