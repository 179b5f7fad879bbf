#include <chrono>
#include <functional>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/gemm/gating.hpp>
#include <ptxgen/kernels/burn.hpp>
#include <ptxgen/kernels/lcg.hpp>
#include <ptxgen/support/fail.hpp>

#include "command/commands.hpp"
#include "command/decode_flags.hpp"
#include "command/report.hpp"

namespace ptxgen::tools {

ExitStatus deliver(const std::function<KernelSource()>& generate, const EmitFlags& flags) {
  const auto start = std::chrono::steady_clock::now();
  const KernelSource kernel = generate();
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;

  if (!flags.output.empty()) detail::write_file(flags.output, kernel.ptx);
  if (flags.json) {
    print_report({{"name", kernel.name},
                  {"arch", to_string(kernel.arch)},
                  {"block_size", kernel.block_size},
                  {"shared_bytes", kernel.shared_bytes},
                  {"cluster_size", kernel.cluster_size},
                  {"generate_ms", rounded(took.count(), 2)},
                  {"ptx", kernel.ptx}},
                 true);
  } else if (flags.output.empty()) {
    print(kernel.ptx);
  }
  return ExitStatus::done;
}

namespace {

GemmPlan typical_plan(const EmitGemmFlags& flags, const GemmOptions& chosen) {
  const GemmProblem problem = flags.problem.typical();
  flags.launch.check(problem);
  return plan_gemm(problem, flags.target.described_device(),
                   gemm_detail::options_for(parse_gemm_epilogue(flags.epilogue), problem, chosen));
}

}  // namespace

ExitStatus emit_gemm_command(const EmitGemmFlags& flags) {
  const GemmPlan plan = typical_plan(flags, gemm_options_of(flags.config, flags.target));
  const GemmEpilogue epilogue = parse_gemm_epilogue(flags.epilogue);
  return deliver([&] { return generate_gemm(plan.problem, plan.config, plan.arch, epilogue); },
                 flags);
}

ExitStatus emit_reduction_command(const EmitGemmFlags& flags) {
  GemmOptions chosen = gemm_options_of(flags.config, flags.target);
  chosen.config.reduction = GemmReduction::kernel;
  const GemmPlan plan = typical_plan(flags, chosen);
  const GemmEpilogue epilogue = parse_gemm_epilogue(flags.epilogue);
  return deliver(
      [&] { return generate_gemm_reduction(plan.problem, plan.config, plan.arch, epilogue); },
      flags);
}

ExitStatus emit_copy_command(const EmitTypedFlags& flags) {
  return deliver(
      [&] { return generate_gemm_copy(parse_dtype(flags.dtype), flags.target.usual_arch()); },
      flags);
}

ExitStatus emit_decode_command(const EmitDecodeFlags& flags) {
  DecodeFlags sized = flags.decode;
  sized.m = sized.m.value_or(16);
  for (auto* size : {&sized.layer.n, &sized.layer.k}) *size = size->value_or(kTypicalSize);
  const DecodePlan plan = plan_decode(decode_problem_of(sized), flags.target.described_device(),
                                      decode_options_of(sized, flags.target));
  const GemmEpilogue epilogue = parse_gemm_epilogue(sized.epilogue);
  return deliver([&] { return generate_decode(plan.problem, plan.config, plan.arch, epilogue); },
                 flags);
}

ExitStatus emit_quantizer_command(const EmitTypedFlags& flags) {
  return deliver(
      [&] { return generate_quantizer(parse_dtype(flags.dtype), flags.target.usual_arch()); },
      flags);
}

ExitStatus emit_gather_command(const EmitTypedFlags& flags) {
  return deliver(
      [&] { return generate_gather(parse_dtype(flags.dtype), flags.target.usual_arch()); }, flags);
}

ExitStatus emit_floor_command(const EmitFlags& flags) {
  return deliver([&] { return generate_read_floor(flags.target.usual_arch()); }, flags);
}

ExitStatus emit_burn_command(const EmitBurnFlags& flags) {
  const BurnProfile profile = parse_burn_profile(flags.profile);
  const auto generate = [&] {
    const std::vector<KernelSource> kernels =
        generate_burn(profile, flags.target.described_device());
    require(!flags.wants_check || kernels.size() > 1, "{} has no second kernel",
            to_string(profile));
    return flags.wants_check ? kernels.back() : kernels.front();
  };
  return deliver(generate, flags);
}

ExitStatus emit_lcg_command(const EmitFlags& flags) {
  return deliver([&] { return generate_lcg(flags.target.usual_arch()); }, flags);
}

}  // namespace ptxgen::tools
