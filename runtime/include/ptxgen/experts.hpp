#pragma once

#include <ptxgen/grouped.hpp>

/// A whole layer of a mixture of experts. Later releases add fields at the ends of these structs,
/// so fill them by name.
namespace ptxgen {

/// Each token goes through gate_up, the activation and down of each expert that it has chosen. Its
/// result is their sum, weighted by the router.
struct ExpertsProblem {
  std::int64_t tokens = 0;    ///< The most in one launch.
  std::int64_t top_k = 1;     ///< The choices of each: 1 to 32.
  std::int64_t experts = 1;   ///< Those on this GPU.
  std::int64_t hidden = 0;    ///< The length of a token,
  std::int64_t inner = 0;     ///< and of what the activation leaves.
  DType dtype = DType::bf16;  ///< Of tokens, results and biases: bf16 or f16.
  /// FP8 or s8: the rows are rounded to this before each product, and matrices of weights have it.
  std::optional<DType> quantize_to{};
  GemmScales scales = GemmScales::row;           ///< With that, `row` or `block`.
  std::optional<WeightFormat> packed_gate_up{};  ///< These two are for 4-bit weights.
  std::optional<WeightFormat> packed_down{};
  Transpose transw = Transpose::t;  ///< As in GroupedProblem.
  bool has_biases = false;          ///< Beside any that packed weights have in them.
  bool has_64_bit_ids = false;
  DType router_dtype = DType::f32;  ///< Of its weights: f32, bf16 or f16.
};

struct ExpertsOptions {
  /// Those of the two products. Their `arch` must be the same.
  GroupedOptions gate_up{};
  GroupedOptions down{};
};

/// The rows of X and of Y must start at multiples of 16 bytes.
struct ExpertsArgs {
  DeviceSpan x{};
  DeviceSpan ids{};             ///< Tokens × top_k, packed, and so are
  DeviceSpan router_weights{};  ///< these.
  GroupedWeights gate_up{};     ///< For a gated activation, the gate and up outputs alternate.
  GroupedWeights down{};
  DeviceSpan y{};             ///< It may be X.
  DeviceSpan gate_up_bias{};  ///< These two have a packed row for each expert.
  DeviceSpan down_bias{};
  std::optional<std::int64_t> tokens{};  ///< By default the problem's, or fewer.
  /// The id of this GPU's first expert. Ids of others, and negative ones, add nothing to a result.
  std::int64_t first_expert = 0;
  std::optional<std::int64_t> ldx{};
  std::optional<std::int64_t> ldy{};
  WorkspaceRef workspace{};
  Stream stream = nullptr;
};

/// gpt-oss's activation: (u + 1) · g · sigmoid(alpha · g), where g is the gate held below `limit`,
/// and u the up held within it.
[[nodiscard]] GemmEpilogue clamped_swiglu(float limit = 7, float alpha = 1.702F);

/// A prepared layer. It serves all weights that fit its problem, and any thread.
class Experts {
 public:
  /// `activation` is any epilogue without inputs. If it is gated, gate_up has 2 · inner outputs.
  Experts(const Device& device, const ExpertsProblem& problem, const ExpertsOptions& options = {},
          const GemmEpilogue& activation = GemmEpilogue::swiglu());

  /// It does not allocate, synchronise or compile, and gives the same bits on every run.
  void launch(const ExpertsArgs& args) const;

  [[nodiscard]] std::size_t workspace_bytes() const;

 private:
  class Prepared;
  std::shared_ptr<const Prepared> prepared_;
};

}  // namespace ptxgen
