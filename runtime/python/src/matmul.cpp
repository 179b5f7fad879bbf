// From tensors of any shapes and strides to as few GEMMs as they allow.

#include <algorithm>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "bindings.hpp"
#include "call.hpp"
#include "epilogue.hpp"
#include "scales.hpp"

namespace ptxgen::python {
namespace {

using detail::LayerEpilogue;

/// A, B, D and the residual as stacks of matrices, with the same number of axes. D stands in for a
/// residual that is not there.
using Stacks = std::array<Tensor, 4>;

/// Gives A and B the same batch, with the stride 0 where one is repeated, and returns its shape.
Axes broadcast(Tensor& a, Tensor& b) {
  while (a.shape.size() < b.shape.size()) a.widen(0);
  while (b.shape.size() < a.shape.size()) b.widen(0);
  Axes batch;
  for (int axis = 0; axis < a.shape.size() - 2; ++axis) {
    const std::int64_t size = a.shape[axis] == 1 ? b.shape[axis] : a.shape[axis];
    require(b.shape[axis] == size || b.shape[axis] == 1,
            "a has a batch axis of {} and b one of {}, which do not broadcast", a.shape[axis],
            b.shape[axis]);
    batch.push_back(a.shape[axis] = b.shape[axis] = size);
  }
  return batch;
}

struct Lines {
  Transpose transpose;
  std::optional<std::int64_t> ld;
};

Lines lines_of(const Tensor& matrix) {
  const bool has_rows = matrix.shape[-1] <= 1 ? matrix.strides[-2] != 1 : matrix.strides[-1] == 1;
  const std::int64_t ld = matrix.strides[has_rows ? -2 : -1];
  return {has_rows ? Transpose::n : Transpose::t, ld == 0 ? std::nullopt : std::optional{ld}};
}

/// Where all of A's rows meet one B and lie evenly, a batch is one tall product.
void fold_batch_into_rows(Stacks& stacks) {
  auto& [a, b, d, residual] = stacks;
  const int rows = a.shape.size() - 2;
  if (rows == 0 || b.common_stride(0, rows) != 0 || a.strides[-1] != 1) return;
  const std::optional<std::int64_t> pitch = a.common_stride(0, rows + 1);
  if (pitch < a.shape[-1]) return;
  const std::int64_t m = d.shape.product() / d.shape[-1];
  a.strides = {*pitch, 1};
  a.shape = {m, a.shape[-1]};
  b.strides = {b.strides[-2], b.strides[-1]};
  b.shape = {b.shape[-2], b.shape[-1]};
  for (Tensor* each : {&d, &residual}) {
    each->strides = {each->common_stride(0, rows + 1).value(), each->strides[-1]};
    each->shape = {m, each->shape[-1]};
  }
}

/// The batch's axes from `axis` on are one launch if each tensor has one stride for them.
void launch(const detail::Allocate& allocate, const Device& device, const Stacks& stacks,
            GemmProblem problem, GemmArgs args, const LayerEpilogue& epilogue, int axis = 0) {
  const auto& [a, b, d, residual] = stacks;
  const int rows = a.shape.size() - 2;
  args.stride_a = a.common_stride(axis, rows);
  args.stride_b = b.common_stride(axis, rows);
  args.stride_d = d.common_stride(axis, rows);
  if (!args.stride_a || !args.stride_b || !args.stride_d) {
    Stacks member = stacks;
    for (Tensor& tensor : member) tensor.shape[axis] = 1;
    for (std::int64_t i = 0; i < a.shape[axis]; ++i) {
      launch(allocate, device, member, problem, args, epilogue, axis + 1);
      for (Tensor& tensor : member) tensor.data += tensor.strides[axis] * tensor.element_bytes();
    }
    return;
  }
  problem.m = d.shape[-2];
  problem.n = b.shape[-1];
  problem.k = a.shape[-1];
  problem.batch = d.shape.product() / (problem.m * d.shape[-1]);
  const Lines a_lines = lines_of(a);
  const Lines b_lines = lines_of(b);
  problem.transa = a_lines.transpose;
  problem.transb = b_lines.transpose;
  args.a = a.memory();
  args.b = b.memory();
  args.d = d.memory();
  args.lda = a_lines.ld;
  args.ldb = b_lines.ld;
  if (problem.m > 1) args.ldd = d.strides[-2];
  if (epilogue.residual) {
    args.inputs[epilogue.bias ? 1 : 0] = {
        residual.memory(), problem.m > 1 ? std::optional{residual.strides[-2]} : std::nullopt,
        residual.common_stride(axis, rows)};
  }
  detail::gemm_with(allocate, device, problem, args, epilogue);
}

/// A number, or a tensor with one, or with `count`.
GemmScale scale_of(Call& call, nb::handle given, std::string_view name, std::int64_t count) {
  if (given.is_none()) return {};
  if (double number = 1; !nb::hasattr(given, "__dlpack__") && nb::try_cast(given, number))
    return number;
  const Tensor tensor = call.packed(given, name);
  require(tensor.dtype() == DType::f32 &&
              (tensor.shape.product() == 1 || tensor.shape.product() == count),
          "{} is {} of {}, but must have 1 or {} of float32", name, tensor.shape, tensor.type,
          count);
  return {tensor.memory(), 0};
}

/// With `transposes_b`, B has two axes and is given as N x K.
nb::object matmul(nb::handle a_object, nb::handle b_object, nb::handle out,
                  std::optional<std::string_view> output, nb::handle a_scale, nb::handle b_scale,
                  bool allows_tf32, nb::handle bias, std::optional<std::string_view> activation,
                  nb::handle residual, std::optional<std::string_view> scales, bool transposes_b) {
  Call call{a_object, "a"};
  Tensor a = call.matrices(a_object, "a");
  Tensor b = call.matrices(b_object, "b");
  if (transposes_b) {
    require(b.shape.size() == 2, "weight is {}, but must be a matrix", b.shape);
    std::swap(b.shape[0], b.shape[1]);
    std::swap(b.strides[0], b.strides[1]);
  }
  const bool a_is_vector = a.shape.size() == 1;
  const bool b_is_vector = b.shape.size() == 1;
  if (a.shape[-1] != b.shape[b_is_vector ? -1 : -2]) {
    fail(ErrorCode::invalid_argument, "a is {} and b is {}, but a's columns must match b's rows",
         a.shape, b.shape);
  }
  if (a_is_vector) a.widen(0);
  if (b_is_vector) b.widen(1);

  GemmProblem problem{.dtype = allows_tf32 && a.dtype() == DType::f32 ? DType::tf32 : a.dtype()};
  if (b.type != a.type) {
    require(is_fp8(a.dtype()) && is_fp8(b.dtype()),
            "a is {} and b is {}, but only FP8 types can differ", a.type, b.type);
    problem.dtype_b = b.dtype();
  }
  if (output) problem.output = parse_dtype(*output);
  if (!output && problem.dtype == DType::s8 && !(a_scale.is_none() && b_scale.is_none()))
    problem.output = DType::bf16;
  LayerEpilogue epilogue{.activation = activation_of(activation)};
  GemmArgs args{.stream = call.stream()};
  if (scales) {
    problem.scales = parse_gemm_scales(*scales);
    require(problem.scales == GemmScales::block && a.shape.size() == 2 && b.shape.size() == 2,
            "scales is given, but must be 'block', for a product of two matrices");
    args.a_scale = block_scales(call, a_scale, "a_scale", a, GemmOperand::a);
    args.b_scale = block_scales(call, b_scale, "b_scale", b, GemmOperand::b,
                                epilogue.activation == LayerEpilogue::Activation::swiglu);
  } else {
    args.a_scale = scale_of(call, a_scale, "a_scale", a.shape[-2]);
    args.b_scale = scale_of(call, b_scale, "b_scale", b.shape[-1]);
    if (std::max(args.a_scale.memory.size(), args.b_scale.memory.size()) > sizeof(float))
      problem.scales = GemmScales::row;
  }

  Axes shape = broadcast(a, b);
  if (!a_is_vector) shape.push_back(a.shape[-2]);
  const std::int64_t columns = columns_after(epilogue, b.shape[-1]);
  if (!b_is_vector) shape.push_back(columns);

  if (!bias.is_none()) {
    const Tensor values = call.packed(bias, "bias");
    check_shape(values, {b.shape[-1]});
    epilogue.bias = values.dtype();
    args.inputs[0] = {values.memory()};
  }
  const Tensor d = call.result(out, shape, dtype_of(problem, GemmOperand::d));
  Stacks stacks{a, b, d, residual.is_none() ? d : call.rows(residual, "residual", 1)};
  check_shape(stacks[3], shape);
  if (!residual.is_none()) epilogue.residual = stacks[3].dtype();
  for (Tensor& each : std::span{stacks}.last(2)) {
    if (b_is_vector) each.widen(each.shape.size());
    if (a_is_vector) each.widen(each.shape.size() - 1);
  }

  if (shape.product() != 0) {
    if (problem.scales == GemmScales::tensor) fold_batch_into_rows(stacks);
    call.enqueue([&](const detail::Allocate& allocate) {
      launch(allocate, call.device(), stacks, problem, args, epilogue);
    });
  }
  return call.finish();
}

}  // namespace

void bind_matmul(nb::module_& module) {
  module.def("matmul", matmul, nb::arg("a").none(), nb::arg("b").none(), nb::arg("out").none(),
             nb::arg("output").none(), nb::arg("a_scale").none(), nb::arg("b_scale").none(),
             nb::arg("tf32"), nb::arg("bias").none(), nb::arg("activation").none(),
             nb::arg("residual").none(), nb::arg("scales").none(), nb::arg("transposes_b") = false);
}

}  // namespace ptxgen::python
