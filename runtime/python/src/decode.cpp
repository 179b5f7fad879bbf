#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <ptxgen/detail/m_ranges.hpp>
#include <ptxgen/support/fail.hpp>

#include "bindings.hpp"
#include "call.hpp"
#include "epilogue.hpp"
#include "layout.hpp"

namespace ptxgen::python {
namespace {

constexpr int kRowAlignment = 16;

std::optional<std::int64_t> pitch_of(const Tensor& rows) {
  const std::optional<std::int64_t> pitch = rows.common_stride(0, rows.shape.size() - 1);
  return pitch == 0 ? std::nullopt : pitch;
}

nb::object decode_tensor(nb::handle tokens, const WeightLayout& layout, nb::handle data,
                         nb::handle out, bool is_batch_invariant,
                         std::optional<std::string_view> activation, nb::handle residual,
                         bool rounds_weights) {
  DecodeProblem problem = layer_of(layout);
  Call call{tokens, "x"};
  const Tensor x = call.rows(tokens, "x", kRowAlignment);
  require(x.shape.size() != 0, "x is a scalar, but needs at least one axis");
  problem.output = x.dtype();
  if (!is_half(problem.output))
    fail(ErrorCode::unsupported, "x is {}, but must be bfloat16 or float16", x.type);
  require(x.shape[-1] == problem.k, "x has {} values for each token, but the layer has {} inputs",
          x.shape[-1], problem.k);
  const DeviceWeights weights{call.device(), problem, call.packed(data, "weights").memory()};

  detail::LayerEpilogue epilogue{.activation = activation_of(activation)};
  Axes shape = x.shape;
  shape[-1] = columns_after(epilogue, problem.n);
  const Tensor y = call.result(out, shape, problem.output);
  DecodeArgs args{.x = x.memory(),
                  .y = y.memory(),
                  .m = x.shape.product() / problem.k,
                  .ldx = pitch_of(x),
                  .ldy = pitch_of(y),
                  .stream = call.stream()};
  std::optional<Tensor> added;
  if (!residual.is_none()) {
    added = call.rows(residual, "residual", 1);
    check_shape(*added, shape);
    epilogue.residual = added->dtype();
    args.inputs[0] = {added->memory(), pitch_of(*added)};
  }
  // A copy of the weights may be the work of the kernel just before ours.
  const DecodeCall how{.activations = x.dtype(),
                       .batch_invariant = is_batch_invariant,
                       .weights_are_constant = !call.reads_copy(),
                       .round_weights = rounds_weights};
  call.enqueue([&](const detail::Allocate& allocate) {
    detail::decode_tokens_with(allocate, call.device(), weights, how, args, epilogue);
  });
  return call.finish();
}

nb::object dequantize(const WeightLayout& layout, nb::handle data, std::string_view dtype) {
  const DecodeProblem layer = layer_of(layout);
  Call call{data, "weights"};
  const DeviceWeights weights{call.device(), layer, call.packed(data, "weights").memory()};
  const Tensor matrix = call.result(nb::none(), {layer.n, layer.k}, parse_dtype(dtype));
  call.enqueue([&](const detail::Allocate& /*allocate*/) {
    detail::dequantize(call.device(), weights, matrix.dtype(), matrix.memory(), call.stream());
  });
  return call.finish();
}

void prepare_decode(nb::handle like, const WeightLayout& layout, std::int64_t tokens,
                    std::optional<std::string_view> activation, bool rounds_weights) {
  DecodeProblem layer = layer_of(layout);
  layer.m = tokens;
  Call call{like, "like"};
  const DecodeCall how{.activations = call.packed(like, "like").dtype(),
                       .weights_are_constant = true,
                       .round_weights = rounds_weights};
  call.enqueue([&](const detail::Allocate& /*allocate*/) {
    detail::prepare_decode_tokens(call.device(), layer, how,
                                  {.activation = activation_of(activation)});
  });
}

}  // namespace

void bind_decode(nb::module_& module) {
  module.def("decode", decode_tensor, nb::arg("x").none(), nb::arg("layout"), nb::arg("data"),
             nb::arg("out").none(), nb::arg("batch_invariant"), nb::arg("activation").none(),
             nb::arg("residual").none(), nb::arg("round_weights"));
  module.def("dequantize", dequantize);
  module.def("prepare_decode", prepare_decode, nb::arg("like"), nb::arg("layout"),
             nb::arg("tokens"), nb::arg("activation") = nb::none(),
             nb::arg("round_weights") = false);
  module.def("prepared_tokens", detail::all_tokens_to_prepare);
  module.def("sorts_inputs",
             [](const WeightLayout& layout) { return layer_of(layout).sorted_k != 0; });
  module.def("sizes_of", [](const WeightLayout& layout) {
    const DecodeProblem layer = layer_of(layout);
    return nb::make_tuple(layer.n, layer.k);
  });
}

}  // namespace ptxgen::python
