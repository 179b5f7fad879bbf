#pragma once

#include <vector>

#include <ptxgen/detail/decode_data.hpp>

#include "bench/timing.hpp"

namespace ptxgen::tools {

/// Of a kernel that only reads the weights and scales, of each copy in turn.
[[nodiscard]] Replay replay_floor(const Device& device, Stream stream,
                                  std::span<const DeviceWeights> copies, bool pdl);

/// The part of a DecodeBench that needs no GPU, and takes longest.
struct HostLayer {
  HostLayer(QuantizedLayer layer, DType for_activations)
      : plain{std::move(layer)},
        activations{for_activations},
        packed{pack_weights(plain, activations)} {}

  QuantizedLayer plain;
  DType activations;
  PackedWeights packed;
};

/// One layer on a GPU, in enough copies that each launch finds L2 cold.
class DecodeBench {
 public:
  DecodeBench(const Device& device, const HostLayer& layer, GemmEpilogue epilogue);

  [[nodiscard]] DecodeProblem problem(std::int64_t m, DType output, bool round_weights) const;

  /// The time of a kernel that only reads the weights and scales, without PDL and with it.
  [[nodiscard]] std::vector<double> floors_us() const;

  struct Timing {
    oracle::Verdict verdict;
    std::optional<double> us{};  ///< Missing if the result is wrong.
    std::optional<double> with_quantizer_us{};
  };

  /// Checks a sample of the result first. With the quantizer, the planner picks the config anew.
  [[nodiscard]] Timing time(const DecodePlan& plan, const DecodeOptions& options,
                            bool also_with_quantizer) const;

 private:
  [[nodiscard]] const DeviceWeights& copy_for(int launch) const {
    return copies_[launch % copies_.size()];
  }

  Device device_;
  const QuantizedLayer& layer_;
  DType activations_;
  GemmEpilogue epilogue_;
  OwnedStream stream_;
  std::vector<DeviceWeights> copies_;
};

}  // namespace ptxgen::tools
