#include <ptxgen/experts.hpp>

#include "boundary.hpp"
#include "problems.hpp"
#include "weights.hpp"

using namespace ptxgen;
using namespace ptxgen::c;

struct ptxgen_grouped {
  Grouped grouped;
};

struct ptxgen_experts {
  Experts experts;
};

namespace {

GroupedOptions options_of(const ptxgen_options* given) {
  const ptxgen_options how = read_options(given);
  return {.config = std::string{text_or(how.config, "")},
          .sm_count = sm_count_of(how.sm_count),
          .arch = parse_if_given(how.arch, parse_arch),
          .pdl = how.no_pdl == 0};
}

std::optional<WeightFormat> format_of(const ptxgen_weights* like) {
  return like == nullptr ? std::nullopt : std::optional{like->layer().weights};
}

GroupedWeights weights_of(const void* matrices, const float* scales, const ptxgen_weights* packed) {
  GroupedWeights weights{matrices, DeviceSpan{scales}};
  if (packed != nullptr) weights.packed = &packed->weights;
  return weights;
}

}  // namespace

ptxgen_status ptxgen_grouped_create(const ptxgen_device* device,
                                    const ptxgen_grouped_problem* problem,
                                    const ptxgen_options* options, ptxgen_grouped** grouped) {
  return create(grouped, [&] {
    const ptxgen_grouped_problem what = read_struct("problem", problem);
    return Grouped{device_of(device),
                   {what.m, what.n, what.k, what.groups, dtype_or_bf16(what.dtype),
                    format_of(what.like), parse_if_given(what.output, parse_dtype),
                    parse_gemm_scales(text_or(what.scales, "tensor")),
                    parse_transpose(text_or(what.transw, "t")), what.gathers != 0},
                   options_of(options),
                   parse_gemm_epilogue(text_or(what.epilogue, "none"))};
  });
}

size_t ptxgen_grouped_workspace_bytes(const ptxgen_grouped* grouped) {
  return grouped == nullptr ? 0 : grouped->grouped.workspace_bytes();
}

ptxgen_status ptxgen_grouped_launch(const ptxgen_grouped* grouped,
                                    const ptxgen_grouped_args* args) {
  return guarded([&] {
    const ptxgen_grouped_args given = read_struct("args", args);
    GroupedArgs ours{.x = given.x,
                     .w = weights_of(given.w, given.w_scale, given.packed),
                     .y = given.y,
                     .offsets = given.offsets,
                     .m = element_of(given.m),
                     .ldx = unless_zero(given.ldx),
                     .ldy = unless_zero(given.ldy),
                     .x_scale = DeviceSpan{given.x_scale},
                     .workspace = workspace_of(given.workspace),
                     .stream = given.stream,
                     .indices = given.indices,
                     .x_rows = unless_zero(given.x_rows)};
    for (std::size_t i = 0; i < std::size(given.inputs); ++i)
      ours.inputs.at(i).memory = given.inputs[i];
    not_null("grouped", grouped)->grouped.launch(ours);
  });
}

void ptxgen_grouped_destroy(ptxgen_grouped* grouped) { delete grouped; }

ptxgen_status ptxgen_experts_create(const ptxgen_device* device,
                                    const ptxgen_experts_problem* problem,
                                    const ptxgen_options* options, ptxgen_experts** experts) {
  return create(experts, [&] {
    const ptxgen_experts_problem what = read_struct("problem", problem);
    const std::string_view activation = text_or(what.activation, "swiglu");
    return Experts{
        device_of(device),
        {.tokens = what.tokens,
         .top_k = what.top_k,
         .experts = what.experts,
         .hidden = what.hidden,
         .inner = what.inner,
         .dtype = dtype_or_bf16(what.dtype),
         .quantize_to = parse_if_given(what.quantize_to, parse_dtype),
         .scales = parse_gemm_scales(text_or(what.scales, "row")),
         .packed_gate_up = format_of(what.like_gate_up),
         .packed_down = format_of(what.like_down),
         .transw = parse_transpose(text_or(what.transw, "t")),
         .has_biases = what.has_biases != 0,
         .has_64_bit_ids = what.has_64_bit_ids != 0,
         .router_dtype = parse_dtype(text_or(what.router_dtype, "f32"))},
        {options_of(options), options_of(options)},
        activation == "clamped_swiglu" ? clamped_swiglu() : parse_gemm_epilogue(activation)};
  });
}

size_t ptxgen_experts_workspace_bytes(const ptxgen_experts* experts) {
  return experts == nullptr ? 0 : experts->experts.workspace_bytes();
}

ptxgen_status ptxgen_experts_launch(const ptxgen_experts* experts,
                                    const ptxgen_experts_args* args) {
  return guarded([&] {
    const ptxgen_experts_args given = read_struct("args", args);
    not_null("experts", experts)
        ->experts.launch(
            {.x = given.x,
             .ids = given.ids,
             .router_weights = given.router_weights,
             .gate_up = weights_of(given.gate_up, given.gate_up_scale, given.packed_gate_up),
             .down = weights_of(given.down, given.down_scale, given.packed_down),
             .y = given.y,
             .gate_up_bias = given.gate_up_bias,
             .down_bias = given.down_bias,
             .tokens = element_of(given.tokens),
             .first_expert = given.first_expert,
             .workspace = workspace_of(given.workspace),
             .stream = given.stream});
  });
}

void ptxgen_experts_destroy(ptxgen_experts* experts) { delete experts; }
