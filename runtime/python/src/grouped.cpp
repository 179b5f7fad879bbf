// Grouped products and layers of experts, which are prepared on first use.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <ptxgen/detail/m_ranges.hpp>
#include <ptxgen/detail/once_map.hpp>
#include <ptxgen/experts.hpp>
#include <ptxgen/support/text.hpp>

#include "bindings.hpp"
#include "layout.hpp"
#include "scales.hpp"

namespace ptxgen::python {
namespace {

constexpr int kRowAlignment = 16;

/// A stack of matrices with no layout, or the bytes of packed weights with theirs.
using GivenWeights = std::pair<nb::object, WeightLayout>;

struct Prepared {
  detail::OnceMap<std::string, Grouped> products;
  detail::OnceMap<std::string, Experts> layers;
};

std::optional<std::int64_t> unless_zero(std::int64_t stride) {
  return stride == 0 ? std::nullopt : std::optional{stride};
}

std::optional<std::int64_t> pitch_of(const Tensor& rows) {
  return unless_zero(rows.common_stride(0, rows.shape.size() - 1).value());
}

/// One product's weights. Their problem lacks its rows.
class Stack {
 public:
  /// Packed weights cannot tell how many `groups` they hold.
  Stack(Call& call, const GivenWeights& given, nb::handle scale, std::string_view name,
        std::string_view scale_name, std::int64_t groups, bool is_gated) {
    if (!given.second.empty()) {
      const DecodeProblem layer = layer_of(given.second);
      require(scale.is_none(), "{} is given, but {} is packed and has its own", scale_name, name);
      require(groups >= 1 && layer.n % groups == 0,
              "{} has {} outputs, which {} groups cannot share", name, layer.n, groups);
      problem = {.n = layer.n / groups,
                 .k = layer.k,
                 .groups = groups,
                 .dtype = layer.activations,
                 .packed = layer.weights};
      weights = packed_.emplace(call.device(), layer, call.packed(given.first, name).memory());
      return;
    }
    const Tensor w = call.matrices(given.first, name);
    require(w.shape.size() == 3, "{} is {}, but must be groups x inputs x outputs", name, w.shape);
    const bool has_k_last = w.strides[1] == 1 || w.shape[2] == 1;
    problem = {.n = w.shape[2],
               .k = w.shape[1],
               .groups = w.shape[0],
               .dtype = w.dtype(),
               .transw = has_k_last ? Transpose::t : Transpose::n};
    weights = w.memory();
    weights.ld = unless_zero(w.strides[has_k_last ? 2 : 1]);
    weights.stride = w.strides[0];
    if (!scale.is_none()) read_scales(call, scale, scale_name, w, is_gated);
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() = default;

  /// A packed row for each group, or no memory for None.
  [[nodiscard]] DeviceSpan bias(Call& call, nb::handle given, std::string_view name,
                                DType dtype) const {
    if (given.is_none()) return {};
    const Tensor values = call.packed(given, name);
    const Axes shape{problem.groups, problem.n};
    require(values.shape == shape && values.dtype() == dtype,
            "{} is {} of {}, but must be {} of {}", name, values.shape, values.type, shape,
            to_string(dtype));
    return values.memory();
  }

  GroupedProblem problem;
  GroupedWeights weights;

 private:
  void read_scales(Call& call, nb::handle scale, std::string_view name, const Tensor& w,
                   bool is_gated) {
    const std::size_t axes = nb::len(nb::object{scale.attr("shape")});
    problem.scales = axes == 3   ? GemmScales::block
                     : axes == 2 ? GemmScales::row
                                 : GemmScales::tensor;
    if (axes == 3) {
      weights.scale = block_scales(call, scale, name, w, GemmOperand::b, is_gated);
      return;
    }
    const Tensor values = call.packed(scale, name);
    check_floats(values, axes == 2 ? Axes{problem.groups, problem.n} : Axes{problem.groups});
    weights.scale = values.memory();
  }

  std::optional<DeviceWeights> packed_;
};

GemmScale scales_of_rows(Call& call, nb::handle given, const Tensor& x,
                         const GroupedProblem& problem) {
  if (problem.scales == GemmScales::block)
    return block_scales(call, given, "x_scale", x, GemmOperand::a);
  if (given.is_none()) return {};
  const Tensor values = call.packed(given, "x_scale");
  const std::int64_t count = problem.packed || problem.scales == GemmScales::row ? x.shape[0] : 1;
  require(values.dtype() == DType::f32 && values.shape.product() == count,
          "x_scale is {} of {}, but must have {} of float32", values.shape, values.type, count);
  return values.memory();
}

GemmEpilogue activation_of(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames{"none", "relu",   "gelu",
                                                   "silu", "swiglu", "clamped_swiglu"};
  return index_of_name("activation", name, kNames) + 1 == kNames.size() ? clamped_swiglu()
                                                                        : parse_gemm_epilogue(name);
}

template <class Product, class Args>
void launch(const Product& product, Args args, const detail::Allocate& allocate) {
  if (product.workspace_bytes() != 0) args.workspace = allocate(product.workspace_bytes());
  product.launch(args);
}

nb::object grouped_matmul(nb::handle x_object, const GivenWeights& w, nb::handle offsets_object,
                          nb::handle out, std::optional<std::string_view> output,
                          nb::handle x_scale, nb::handle w_scale, nb::handle bias,
                          std::string_view activation, nb::handle indices_object) {
  Call call{x_object, "x"};
  const Tensor x = call.rows(x_object, "x", kRowAlignment);
  const Tensor offsets = call.packed(offsets_object, "offsets");
  const GemmEpilogue last_step = activation_of(activation);
  const Stack stack{
      call, w, w_scale, "w", "w_scale", offsets.shape.product(), last_step.is_gated()};
  GroupedProblem problem = stack.problem;
  require(offsets.type == dlpack_type_of(DType::s32) && offsets.shape == Axes{problem.groups},
          "offsets is {} of {}, but must be ({}) of int32", offsets.shape, offsets.type,
          problem.groups);
  if (problem.packed && is_half(problem.dtype) && is_half(x.dtype())) problem.dtype = x.dtype();
  require(x.shape.size() == 2 && x.shape[1] == problem.k && x.dtype() == problem.dtype,
          "x is {} of {}, but w needs rows of {} of {}", x.shape, x.type, problem.k,
          to_string(problem.dtype));
  // As far as scales and the result are concerned, the rows have been gathered.
  Tensor rows = x;
  problem.gathers = !indices_object.is_none();
  DeviceSpan indices;
  if (problem.gathers) {
    const Tensor given = call.packed(indices_object, "indices");
    require(given.type == dlpack_type_of(DType::s32) && given.shape.size() == 1,
            "indices is {} of {}, but must have one axis, of int32", given.shape, given.type);
    rows.shape[0] = given.shape[0];
    indices = given.memory();
  }
  problem.m = detail::range_around(rows.shape[0]).highest;
  const bool is_scaled = size_of(problem.dtype) == 1 && !(x_scale.is_none() && w_scale.is_none());
  problem.output = output      ? parse_dtype(*output)
                   : is_scaled ? DType::bf16
                               : dtype_of({.dtype = problem.dtype}, GemmOperand::d);

  GroupedArgs args{.x = x.memory(),
                   .w = stack.weights,
                   .offsets = offsets.memory(),
                   .m = rows.shape[0],
                   .ldx = pitch_of(x),
                   .x_scale = scales_of_rows(call, x_scale, rows, problem),
                   .inputs = {{{stack.bias(call, bias, "bias", *problem.output)}}},
                   .stream = call.stream(),
                   .indices = indices,
                   .x_rows = problem.gathers ? std::optional{x.shape[0]} : std::nullopt};
  const GemmEpilogue epilogue =
      (bias.is_none() ? GemmEpilogue{}
                      : GemmEpilogue::bias(EpilogueInput::Shape::per_column, problem.output))
          .then(last_step);
  const Tensor y =
      call.result(out, {rows.shape[0], epilogue.is_gated() ? problem.n / 2 : problem.n},
                  *problem.output, /*is_partial=*/true);
  args.y = y.memory();
  args.ldy = pitch_of(y);
  call.enqueue([&](const detail::Allocate& allocate) {
    auto& products = call.device().backend().state<Prepared>().products;
    launch(products.get(to_string(problem) + epilogue.name(),
                        [&] {
                          return Grouped{detail::borrow(call.device()), problem, {}, epilogue};
                        }),
           args, allocate);
  });
  return call.finish();
}

/// Throws unless the two products make a layer for such tokens.
ExpertsProblem layer_for(const Tensor& x, const GroupedProblem& first, const GroupedProblem& second,
                         bool is_gated) {
  require(first.k == x.shape[-1] && second.n == first.k &&
              first.n == second.k * (is_gated ? 2 : 1) && first.groups == second.groups,
          "x is {}, gate_up is ({}, {}, {}) and down is ({}, {}, {}), which do not make a layer",
          x.shape, first.groups, first.k, first.n, second.groups, second.k, second.n);
  const auto type_of = [&](const GroupedProblem& each) {
    return each.packed && is_half(each.dtype) ? x.dtype() : each.dtype;
  };
  const auto scales_of = [&](const GroupedProblem& each) {
    return each.packed || is_half(each.dtype) ? GemmScales::row : each.scales;
  };
  const DType dtype = type_of(first);
  require(dtype == type_of(second) && scales_of(first) == scales_of(second) &&
              first.transw == second.transw,
          "gate_up and down differ in their types, their kinds of scales or their contiguous axes");
  require(dtype == x.dtype() || size_of(dtype) == 1, "x is {}, but the weights are {}", x.type,
          to_string(dtype));
  require(scales_of(first) != GemmScales::tensor,
          "8-bit weights need scales for each output or for each block");
  return {.experts = first.groups,
          .hidden = first.k,
          .inner = second.k,
          .dtype = x.dtype(),
          .quantize_to = dtype == x.dtype() ? std::nullopt : std::optional{dtype},
          .scales = scales_of(first),
          .packed_gate_up = first.packed,
          .packed_down = second.packed,
          .transw = first.transw};
}

/// The tiles of one token's experts seldom fill the GPU twice, so it has kernels of its own.
std::int64_t tokens_to_plan_for(std::int64_t tokens) {
  return tokens <= 1 ? 1 : detail::range_around(tokens).highest;
}

/// With `prepared_tokens` it only compiles, for so many tokens like x's.
nb::object experts(nb::handle x_object, nb::handle ids_object, nb::handle shares_object,
                   const GivenWeights& gate_up, const GivenWeights& down, nb::handle out,
                   nb::handle gate_up_scale, nb::handle down_scale, nb::handle gate_up_bias,
                   nb::handle down_bias, std::string_view activation_name,
                   std::int64_t first_expert, std::optional<std::int64_t> prepared_tokens) {
  Call call{x_object, "x"};
  const Tensor x = call.rows(x_object, "x", kRowAlignment);
  const Tensor ids = call.packed(ids_object, "ids");
  const Tensor shares = call.packed(shares_object, "router_weights");
  require(x.shape.size() != 0 && ids.shape.size() != 0 && x.shape[-1] != 0,
          "x and ids need an axis, and x some values along its last");
  Axes slots = x.shape;
  slots[-1] = ids.shape[-1];
  require(ids.shape == slots && shares.shape == slots &&
              (ids.type == kInt64 || ids.type == dlpack_type_of(DType::s32)),
          "ids is {} of {} and router_weights is {}, but both must be {}, and ids int32 or int64",
          ids.shape, ids.type, shares.shape, slots);
  const Stack second{call,         down,
                     down_scale,   "down",
                     "down_scale", down.second.empty() ? 0 : layer_of(down.second).n / x.shape[-1],
                     false};
  const GemmEpilogue activation = activation_of(activation_name);
  const Stack first{call,
                    gate_up,
                    gate_up_scale,
                    "gate_up",
                    "gate_up_scale",
                    second.problem.groups,
                    activation.is_gated()};
  ExpertsProblem layer = layer_for(x, first.problem, second.problem, activation.is_gated());
  const std::int64_t tokens = x.shape.product() / layer.hidden;
  layer.tokens = tokens_to_plan_for(prepared_tokens.value_or(tokens));
  layer.top_k = slots[-1];
  layer.has_biases = !gate_up_bias.is_none() || !down_bias.is_none();
  layer.has_64_bit_ids = ids.type == kInt64;
  layer.router_dtype = shares.dtype();

  ExpertsArgs args{.x = x.memory(),
                   .ids = ids.memory(),
                   .router_weights = shares.memory(),
                   .gate_up = first.weights,
                   .down = second.weights,
                   .gate_up_bias = first.bias(call, gate_up_bias, "gate_up_bias", layer.dtype),
                   .down_bias = second.bias(call, down_bias, "down_bias", layer.dtype),
                   .tokens = tokens,
                   .first_expert = first_expert,
                   .ldx = pitch_of(x),
                   .stream = call.stream()};
  const Tensor y = call.result(out, x.shape, layer.dtype);
  args.y = y.memory();
  args.ldy = pitch_of(y);
  const std::string key =
      formatted("{}; {}; {} {} {} {} {} {} {}", to_string(first.problem), to_string(second.problem),
                layer.tokens, layer.top_k, to_string(layer.dtype), to_string(layer.router_dtype),
                layer.has_biases, layer.has_64_bit_ids, activation.name());
  call.enqueue([&](const detail::Allocate& allocate) {
    auto& layers = call.device().backend().state<Prepared>().layers;
    const Experts& prepared = layers.get(key, [&] {
      return Experts{detail::borrow(call.device()), layer, {}, activation};
    });
    if (!prepared_tokens) launch(prepared, args, allocate);
  });
  return call.finish();
}

}  // namespace

void bind_grouped(nb::module_& module) {
  const auto optional = [](const char* name) { return nb::arg(name).none(); };
  module.def("grouped_matmul", grouped_matmul, optional("x"), nb::arg("w"), optional("offsets"),
             optional("out"), optional("output"), optional("x_scale"), optional("w_scale"),
             optional("bias"), nb::arg("activation"), nb::arg("indices") = nb::none());
  module.def("experts", experts, optional("x"), optional("ids"), optional("router_weights"),
             nb::arg("gate_up"), nb::arg("down"), optional("out"), optional("gate_up_scale"),
             optional("down_scale"), optional("gate_up_bias"), optional("down_bias"),
             nb::arg("activation"), nb::arg("first_expert"),
             nb::arg("prepared_tokens") = nb::none());
  module.def("tokens_of_ranges",
             [](std::int64_t most) { return detail::tops_up_to(most, tokens_to_plan_for); });
}

}  // namespace ptxgen::python
