#include <ptxgen/decode.hpp>
#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/decode/dequantize.hpp>
#include <ptxgen/detail/memo.hpp>

#include "token_rows.hpp"

namespace ptxgen::detail {

void dequantize(const Device& device, const DeviceWeights& weights, DType dtype, DeviceSpan out,
                Stream stream) {
  using namespace decode_detail;
  DecodeProblem layer = weights.layer_;
  layer.output = dtype;
  const Arch arch = device.info().arch;
  const Function kernel = load_built_in(device, dequantizer_name(layer),
                                        [&] { return generate_dequantizer(layer, arch); });
  const Footprint matrix =
      TokenRows{"out", out, layer.n, layer.k, {}, size_of(dtype), 2 * size_of(dtype)}.checked();
  const WeightBlock block{layer.weights, layer.activations};
  const auto word = [](std::int64_t size) { return static_cast<std::uint32_t>(size); };
  kernel(
      {block.layer_bytes(layer.n, layer.packed_k()) / block.bytes(), tile::kWarpgroupSize, stream},
      weights.blocks().address(), weights.row_terms_.span().address(),
      weights.sources_.span().address(), matrix.address, word(layer.n), word(layer.k),
      word(layer.packed_k()));
}

}  // namespace ptxgen::detail
