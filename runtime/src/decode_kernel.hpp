#pragma once

#include <ptxgen/decode.hpp>
#include <ptxgen/detail/decode/workspace.hpp>
#include <ptxgen/detail/gemm_operands.hpp>

#include "scratch.hpp"

namespace ptxgen::detail {

/// One config of decode, compiled, with the kernels that round and sort the tokens before it.
class DecodeKernel {
 public:
  [[nodiscard]] static DecodeKernel prepare(const Device& device, const DecodeProblem& problem,
                                            const DecodeOptions& options,
                                            const GemmEpilogue& epilogue);

  [[nodiscard]] const DecodePlan& plan() const { return plan_; }

  void launch(const DeviceWeights& weights, const DecodeArgs& args,
              const ScratchSource& source) const;

  // What a grouped product has in common with this one

  static void check_weights(const Device& device, const DecodeProblem& wanted,
                            const DeviceWeights& weights);
  [[nodiscard]] static DeviceSpan row_terms_of(const DeviceWeights& weights) {
    return weights.row_terms_.span();
  }
  /// It is blank for a kernel that uses no TMA.
  [[nodiscard]] static TensorMap map_of_x(const Device& device,
                                          const decode_detail::DecodeBlueprint& blueprint,
                                          const decode_detail::Operands& operands);

 private:
  struct Matrices {
    Footprint x;
    Footprint y;
    std::optional<Footprint> token_scales;
    decltype(GemmOperands::inputs) inputs;

    /// Throws if what the launch writes overlaps what it reads.
    void check_apart(std::string_view name, const Footprint& written) const;
  };

  /// So many tokens as one kernel takes.
  struct Chunk {
    std::int64_t tokens = 0;
    tile::WorkParameter work;
    std::size_t quantized_bytes = 0;
    WorkspaceLayout layout;
  };

  DecodeKernel(const Device& device, const DecodePlan& plan, const DecodeOptions& options,
               const GemmEpilogue& epilogue);

  [[nodiscard]] Matrices checked_matrices(const DecodeArgs& args, std::int64_t m) const;
  [[nodiscard]] Chunk chunk_of(std::int64_t tokens) const;

  /// These two point the operands at what they leave at `to`.
  void round_tokens(decode_detail::Operands& operands, std::uint64_t to, Stream stream) const;
  void sort_tokens(decode_detail::Operands& operands, std::uint64_t to, DeviceSpan sources,
                   Stream stream) const;
  void multiply(const decode_detail::Operands& operands, const tile::WorkParameter& work,
                Stream stream) const;

  DecodePlan plan_;
  Device device_;
  decode_detail::DecodeBlueprint blueprint_;
  GemmEpilogue epilogue_;
  Function product_;
  std::optional<Function> clear_;
  std::optional<Function> gather_;
  std::optional<Quantizer> quantizer_;
  DType x_type_;
  bool pdl_;
  bool weights_are_constant_;
};

}  // namespace ptxgen::detail
