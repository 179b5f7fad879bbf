#pragma once

#include <ptxgen/support/format.hpp>

#include "checkpoint/sample.hpp"
#include "support/checks.hpp"

namespace ptxgen::test {

inline const std::string kDown = "model.layers.0.mlp.down_proj";
inline const std::string kUp = "model.layers.0.mlp.up_proj";
inline const std::string kQuery = "model.layers.0.self_attn.q_proj";

/// Three layers of 32 x 64 from one producer.
struct Model : Sample {
  explicit Model(std::string_view producer)
      : Sample{producer},
        config(checkpoint::Json::parse(
            contents(kLayers / producer / "config.json"))["quantization_config"]),
        expected{Checkpoint{config.dump(), tensors}.read("layer")} {
    tensors.clear();
    for (const std::string& name : {kDown, kUp, kQuery}) copy_to(name);
  }

  [[nodiscard]] Checkpoint open(std::string_view more_keys = "") const {
    checkpoint::Json all = config;
    all.update(checkpoint::Json::parse(formatted("{{{}}}", more_keys)));
    return {all.dump(), tensors};
  }

  void check_reads(const Checkpoint& checkpoint, const std::string& layer) const {
    CHECK_MESSAGE(have_same_weights(checkpoint.read(layer), expected), layer);
  }

  void check_opens_quietly(std::string_view more_keys = "") const {
    const Checkpoint checkpoint = open(more_keys);
    for (const std::string& layer : {kDown, kUp, kQuery}) check_reads(checkpoint, layer);
    CHECK_MESSAGE(checkpoint.warnings().empty(), more_keys);
  }

  checkpoint::Json config;
  QuantizedLayer expected;
};

inline std::string warnings_of(const Checkpoint& checkpoint) {
  return formatted("{}", fmt::join(checkpoint.warnings(), "\n"));
}

}  // namespace ptxgen::test
