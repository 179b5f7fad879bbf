#include <ptxgen/decode.hpp>

#include "boundary.hpp"
#include "checkpoint.hpp"
#include "problems.hpp"
#include "weights.hpp"

using namespace ptxgen;
using namespace ptxgen::c;

struct ptxgen_decode {
  Decode decode;
};

namespace {

QuantizedLayer layer_of(const ptxgen_layer& given) {
  const WeightType type = weight_type_of(given.type);
  QuantizedLayer layer = QuantizedLayer::make(type, given.n, given.k, group_of(type, given.group));
  const auto copy = [](auto& to, const auto* from, std::size_t count) {
    if (from != nullptr) to.assign(from, from + count);
  };
  copy(layer.codes, not_null("layer.codes", given.codes), layer.codes.size());
  copy(layer.scales, not_null("layer.scales", given.scales), layer.scales.size());
  copy(layer.zero_points, given.zero_points, layer.scales.size());
  copy(layer.group_of, given.group_of, layer.k);
  copy(layer.bias, given.bias, layer.n);
  copy(layer.global_scales, given.global_scales, layer.n);
  return layer;
}

DecodeArgs args_of(const ptxgen_decode_args* args) {
  const ptxgen_decode_args given = read_struct("args", args);
  DecodeArgs ours{.x = given.x,
                  .token_scales = given.token_scales,
                  .y = given.y,
                  .m = element_of(given.m),
                  .ldx = unless_zero(given.ldx),
                  .ldy = unless_zero(given.ldy),
                  .workspace = workspace_of(given.workspace),
                  .stream = given.stream};
  for (std::size_t i = 0; i < std::size(given.inputs); ++i)
    ours.inputs.at(i).memory = given.inputs[i];
  return ours;
}

template <class Pack>
ptxgen_status upload(const ptxgen_device* device, const char* activations, ptxgen_weights** weights,
                     const Pack& pack) {
  return create(weights, [&] {
    const DType dtype = dtype_or_bf16(activations);
    return ptxgen_weights{device_of(device), dtype, {device_of(device), pack(dtype)}};
  });
}

}  // namespace

ptxgen_status ptxgen_weights_create(const ptxgen_device* device, const ptxgen_layer* layer,
                                    const char* activations, ptxgen_weights** weights) {
  return upload(device, activations, weights, [&](DType dtype) {
    return pack_weights(layer_of(read_struct("layer", layer)), dtype);
  });
}

ptxgen_status ptxgen_weights_load(const ptxgen_device* device, const ptxgen_checkpoint* checkpoint,
                                  const char* layer, const char* activations,
                                  ptxgen_weights** weights) {
  return upload(device, activations, weights, [&](DType dtype) {
    return not_null("checkpoint", checkpoint)->checkpoint.pack(not_null("layer", layer), dtype);
  });
}

int64_t ptxgen_weights_n(const ptxgen_weights* weights) {
  return weights == nullptr ? 0 : weights->layer().n;
}

int64_t ptxgen_weights_k(const ptxgen_weights* weights) {
  return weights == nullptr ? 0 : weights->layer().k;
}

void ptxgen_weights_destroy(ptxgen_weights* weights) { delete weights; }

ptxgen_status ptxgen_decode_create(const ptxgen_weights* like, int64_t m, const char* output,
                                   const ptxgen_options* options, ptxgen_decode** decode) {
  return create(decode, [&] {
    const auto& [device, activations, weights] = *not_null("like", like);
    const DecodeRequest request{
        weights.problem(m, activations, decode_output_of(output, activations)), options};
    return Decode{device, request.problem, request.options, request.epilogue};
  });
}

size_t ptxgen_decode_workspace_bytes(const ptxgen_decode* decode) {
  return decode == nullptr ? 0 : decode->decode.workspace_bytes();
}

ptxgen_status ptxgen_decode_launch(const ptxgen_decode* decode, const ptxgen_weights* weights,
                                   const ptxgen_decode_args* args) {
  return guarded([&] {
    not_null("decode", decode)->decode.launch(not_null("weights", weights)->weights, args_of(args));
  });
}

void ptxgen_decode_destroy(ptxgen_decode* decode) { delete decode; }

ptxgen_status ptxgen_decode_run(const ptxgen_weights* weights, const ptxgen_decode_call* call,
                                const ptxgen_decode_args* args) {
  return guarded([&] {
    const ptxgen_weights& layer = *not_null("weights", weights);
    const ptxgen_decode_call how =
        call == nullptr ? ptxgen_decode_call{} : read_struct("call", call);
    decode_tokens(
        layer.device, layer.weights,
        {.activations = parse_if_given(how.activations, parse_dtype).value_or(layer.activations),
         .output = parse_if_given(how.output, parse_dtype),
         .batch_invariant = how.batch_invariant != 0,
         .weights_are_constant = how.weights_are_constant != 0,
         .round_weights = how.round_weights != 0},
        args_of(args));
  });
}

ptxgen_status ptxgen_quantize(const ptxgen_device* device, const char* dtype, int64_t m, int64_t k,
                              const void* x, void* q, float* token_scales, ptxgen_stream stream) {
  return guarded([&] {
    Quantizer{device_of(device), dtype_or_bf16(dtype)}.launch(
        {.m = m, .k = k, .x = x, .q = q, .token_scales = token_scales, .stream = stream});
  });
}
