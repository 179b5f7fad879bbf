#include "problems.hpp"

#include <ptxgen/detail/decode/defaults.hpp>

#include "boundary.hpp"

namespace ptxgen::c {

std::optional<int> sm_count_of(std::int64_t given) {
  constexpr int kMostSms = 1024;
  require(given >= 0 && given <= kMostSms, "sm_count is {}, but must be 0 to {}", given, kMostSms);
  return given == 0 ? std::nullopt : std::optional{static_cast<int>(given)};
}

GemmProblem gemm_problem_of(const ptxgen_gemm_problem& what) {
  return {.m = what.m,
          .n = what.n,
          .k = what.k,
          .dtype = dtype_or_bf16(what.dtype),
          .transa = parse_transpose(text_or(what.transa, "n")),
          .transb = parse_transpose(text_or(what.transb, "t")),
          .layout = parse_layout(text_or(what.layout, "row")),
          .dtype_b = parse_if_given(what.dtype_b, parse_dtype),
          .output = parse_if_given(what.output, parse_dtype),
          .scales = parse_gemm_scales(text_or(what.scales, "tensor")),
          .fast_accumulation = what.fast_accumulation != 0,
          .batch = unless_zero(what.batch).value_or(1)};
}

GemmRequest::GemmRequest(const ptxgen_gemm_problem* given_problem,
                         const ptxgen_options* given_options) {
  const ptxgen_gemm_problem what = read_struct("problem", given_problem);
  problem = gemm_problem_of(what);
  epilogue = parse_gemm_epilogue(text_or(what.epilogue, "none"));

  const ptxgen_options how = read_options(given_options);
  require(how.epilogue == nullptr, "options.epilogue is given, but a GEMM's is in its problem");
  options = {.config = parse_gemm_choices(text_or(how.config, "")),
             .sm_count = sm_count_of(how.sm_count),
             .min_m = unless_zero(how.min_m),
             .pdl = how.no_pdl == 0,
             .alignment = how.any_alignment != 0 ? GemmAlignment::any : GemmAlignment::packed,
             .arch = parse_if_given(how.arch, parse_arch)};
}

DecodeRequest::DecodeRequest(const DecodeProblem& layer, const ptxgen_options* given)
    : problem{layer} {
  const ptxgen_options how = read_options(given);
  problem.round_weights = how.round_weights != 0;
  epilogue = parse_gemm_epilogue(text_or(how.epilogue, "none"));
  options = {.config = parse_decode_choices(text_or(how.config, "")),
             .arch = parse_if_given(how.arch, parse_arch),
             .sm_count = sm_count_of(how.sm_count),
             .batch_invariant = how.batch_invariant != 0,
             .weights_are_constant = how.weights_are_constant != 0,
             .pdl = how.no_pdl == 0};
}

DeviceInfo described_device(const char* arch, std::int64_t sm_count) {
  DeviceInfo device = describe_device(parse_arch(text_or(arch, "sm_90a")));
  device.sm_count = sm_count_of(sm_count).value_or(device.sm_count);
  return device;
}

WeightType weight_type_of(const char* name) { return parse_weight_type(text_or(name, "int4")); }

std::int64_t group_of(WeightType type, std::int64_t given) {
  return unless_zero(given).value_or(decode_detail::default_format(type).group);
}

DType dtype_or_bf16(const char* name) { return parse_dtype(text_or(name, "bf16")); }

DType decode_output_of(const char* name, DType activations) {
  return parse_if_given(name, parse_dtype).value_or(decode_detail::default_output(activations));
}

}  // namespace ptxgen::c
