#include <nanobind/stl/vector.h>

#include <ptxgen/support/fail.hpp>

#include "bindings.hpp"
#include "call.hpp"
#include "layout.hpp"

namespace ptxgen::python {
namespace {

constexpr int kRowAlignment = 16;

std::optional<std::int64_t> pitch_of(const Tensor& rows) {
  const std::optional<std::int64_t> pitch = rows.common_stride(0, rows.shape.size() - 1);
  return pitch == 0 ? std::nullopt : pitch;
}

nb::object decode_tensor(nb::handle tokens, const WeightLayout& layout, nb::handle data,
                         nb::handle out, bool is_batch_invariant) {
  DecodeProblem problem = layer_of(layout);
  Call call{tokens, "x"};
  const Tensor x = call.rows(tokens, "x", kRowAlignment);
  problem.output = x.dtype();
  if (!is_half(problem.output))
    fail(ErrorCode::unsupported, "x is {}, but must be bfloat16 or float16", name_of(x.type));
  require(x.shape[-1] == problem.k, "x has {} values for each token, but the layer has {} inputs",
          x.shape[-1], problem.k);
  const DeviceWeights weights{call.device(), problem, call.packed(data, "weights").memory()};

  Axes shape = x.shape;
  shape[-1] = problem.n;
  const Tensor y = call.result(out, shape, problem.output);
  const DecodeArgs args{.x = x.memory(),
                        .y = y.memory(),
                        .m = x.shape.product() / problem.k,
                        .ldx = pitch_of(x),
                        .ldy = pitch_of(y),
                        .stream = call.stream()};
  // A copy of the weights may be the work of the kernel just before ours.
  const DecodeCall how{.activations = x.dtype(),
                       .batch_invariant = is_batch_invariant,
                       .weights_are_constant = !call.reads_copy()};
  call.enqueue([&](const detail::Allocate& allocate) {
    detail::decode_tokens_with(allocate, call.device(), weights, how, args);
  });
  return call.finish();
}

}  // namespace

void bind_decode(nb::module_& module) {
  module.def("decode", decode_tensor, nb::arg("x").none(), nb::arg("layout"), nb::arg("data"),
             nb::arg("out").none(), nb::arg("batch_invariant"));
  module.def("sizes_of", [](const WeightLayout& layout) {
    const DecodeProblem layer = layer_of(layout);
    return nb::make_tuple(layer.n, layer.k);
  });
}

}  // namespace ptxgen::python
