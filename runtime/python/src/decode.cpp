#include <bit>
#include <tuple>

#include <nanobind/stl/vector.h>

#include <ptxgen/decode.hpp>
#include <ptxgen/detail/backend.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "bindings.hpp"
#include "call.hpp"
#include "layout.hpp"

namespace ptxgen::python {
namespace {

constexpr int kRowAlignment = 16;

/// The number of tokens to prepare for: the next token tile, or beyond those a power of two.
std::int64_t prepared_tokens(std::int64_t m) {
  constexpr std::int64_t kStep = 8;
  constexpr std::int64_t kWidestTile = 64;
  return m <= kWidestTile ? round_up(m, kStep)
                          : static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(m)));
}

/// What has been prepared for one device.
class Prepared {
 public:
  const Decode& product(const Device& device, const DecodeProblem& problem,
                        bool is_batch_invariant) {
    return products_.get({layout_of(problem), problem.m, problem.output, is_batch_invariant}, [&] {
      return Decode{detail::borrow(device),
                    problem,
                    {.batch_invariant = is_batch_invariant, .weights_are_constant = true}};
    });
  }

  const Quantizer& quantizer(const Device& device, DType from) {
    return quantizers_.get(from, [&] { return Quantizer{detail::borrow(device), from}; });
  }

 private:
  detail::OnceMap<std::tuple<WeightLayout, std::int64_t, DType, bool>, Decode> products_;
  detail::OnceMap<DType, Quantizer> quantizers_;
};

/// Makes `args` refer to the tokens in e4m3.
void quantize(Call& call, const Quantizer& quantizer, std::int64_t k, DecodeArgs& args) {
  const std::int64_t m = args.m.value();
  const DeviceSpan scratch = call.scratch(m * (k + sizeof(float)));
  const QuantizeArgs rounding{.m = m,
                              .k = k,
                              .x = args.x,
                              .q = scratch.subspan(0, m * k),
                              .token_scales = scratch.subspan(m * k),
                              .ldx = args.ldx,
                              .stream = args.stream};
  quantizer.launch(rounding);
  args.x = rounding.q;
  args.token_scales = rounding.token_scales;
  args.ldx = k;
}

std::optional<std::int64_t> pitch_of(const Tensor& rows) {
  const std::optional<std::int64_t> pitch = rows.common_stride(0, rows.shape.size() - 1);
  return pitch == 0 ? std::nullopt : pitch;
}

nb::object decode_tokens(nb::handle tokens, const WeightLayout& layout, nb::handle data,
                         nb::handle out, bool is_batch_invariant) {
  DecodeProblem problem = layer_of(layout);
  Call call{tokens, "x"};
  const Tensor x = call.rows(tokens, "x", kRowAlignment);
  problem.output = x.dtype();
  if (size_of(problem.output) != 2)
    fail(ErrorCode::unsupported, "x is {}, but must be bfloat16 or float16", name_of(x.type));
  if (problem.activations != DType::e4m3) problem.activations = problem.output;
  require(x.shape[-1] == problem.k, "x has {} values for each token, but the layer has {} inputs",
          x.shape[-1], problem.k);
  const DeviceWeights weights{call.device(), problem, call.packed(data, "weights").memory()};

  Axes shape = x.shape;
  shape[-1] = problem.n;
  const Tensor y = call.result(out, shape, problem.output);
  DecodeArgs args{.x = x.memory(),
                  .y = y.memory(),
                  .m = x.shape.product() / problem.k,
                  .ldx = pitch_of(x),
                  .ldy = pitch_of(y),
                  .stream = call.stream()};
  if (args.m != 0) {
    problem.m = prepared_tokens(args.m.value());
    auto& prepared = call.device().backend().state<Prepared>();
    const Decode& product = prepared.product(call.device(), problem, is_batch_invariant);
    if (problem.activations == DType::e4m3)
      quantize(call, prepared.quantizer(call.device(), problem.output), problem.k, args);
    args.workspace = call.scratch(product.workspace_bytes());
    const nb::gil_scoped_release others_may_run;
    product.launch(weights, args);
  }
  return call.finish();
}

}  // namespace

void bind_decode(nb::module_& module) {
  module.def("decode", decode_tokens, nb::arg("x").none(), nb::arg("layout"), nb::arg("data"),
             nb::arg("out").none(), nb::arg("batch_invariant"));
  module.def("sizes_of", [](const WeightLayout& layout) {
    const DecodeProblem layer = layer_of(layout);
    return nb::make_tuple(layer.n, layer.k);
  });
}

}  // namespace ptxgen::python
