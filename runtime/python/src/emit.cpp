#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/detail/gemm/gating.hpp>
#include <ptxgen/kernels/burn.hpp>
#include <ptxgen/kernels/decode.hpp>
#include <ptxgen/kernels/gemm.hpp>

#include "bindings.hpp"

namespace ptxgen::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using Name = std::string_view;

constexpr std::int64_t kTypicalSize = 4096;

std::optional<DType> dtype_if_given(std::optional<Name> name) {
  return name ? std::optional{parse_dtype(*name)} : std::nullopt;
}

std::string emit_gemm(Name arch, std::int64_t m, std::int64_t n, std::int64_t k, Name dtype,
                      Name transa, Name transb, Name layout, std::optional<Name> dtype_b,
                      std::optional<Name> output, Name scales, bool fast_accumulation,
                      std::int64_t batch, Name epilogue, Name config) {
  const GemmProblem problem{m,
                            n,
                            k,
                            parse_dtype(dtype),
                            parse_transpose(transa),
                            parse_transpose(transb),
                            parse_layout(layout),
                            dtype_if_given(dtype_b),
                            dtype_if_given(output),
                            parse_gemm_scales(scales),
                            fast_accumulation,
                            batch};
  const GemmEpilogue steps = parse_gemm_epilogue(epilogue);
  const GemmPlan plan =
      plan_gemm(problem, describe_device(parse_arch(arch)),
                gemm_detail::options_for(steps, problem, {parse_gemm_choices(config)}));
  return generate_gemm(plan.problem, plan.config, plan.arch, steps).ptx;
}

std::string emit_decode(Name arch, std::int64_t m, std::int64_t n, std::int64_t k, Name weights,
                        std::optional<int> group, bool has_zero_points, Name act,
                        std::optional<Name> output, Name config) {
  WeightFormat format = decode_detail::default_format(parse_weight_type(weights));
  format.group = group.value_or(format.group);
  format.has_zero_points = has_zero_points;
  const DType activations = parse_dtype(act);
  const DecodePlan plan =
      plan_decode({m, n, k, format, activations,
                   dtype_if_given(output).value_or(decode_detail::default_output(activations))},
                  describe_device(parse_arch(arch)), {parse_decode_choices(config)});
  return generate_decode(plan.problem, plan.config, plan.arch).ptx;
}

std::string emit_burn(Name arch, Name profile) {
  return generate_burn(parse_burn_profile(profile), describe_device(parse_arch(arch))).front().ptx;
}

}  // namespace

void bind_emit(nb::module_& module) {
  module.def("emit_gemm", emit_gemm, "arch"_a, "m"_a = kTypicalSize, "n"_a = kTypicalSize,
             "k"_a = kTypicalSize, "dtype"_a = "bf16", "transa"_a = "n", "transb"_a = "t",
             "layout"_a = "row", "dtype_b"_a = nb::none(), "out_dtype"_a = nb::none(),
             "scales"_a = "tensor", "fast_accum"_a = false, "batch"_a = 1, "epilogue"_a = "none",
             "config"_a = "");
  module.def("emit_decode", emit_decode, "arch"_a, "m"_a = 16, "n"_a = kTypicalSize,
             "k"_a = kTypicalSize, "weights"_a = "int4", "group"_a = nb::none(),
             "zero_points"_a = false, "act"_a = "bf16", "out_dtype"_a = nb::none(),
             "config"_a = "");
  module.def("emit_burn", emit_burn, "arch"_a, "profile"_a = "fp16_tensor");
}

}  // namespace ptxgen::python
