#include <chrono>
#include <functional>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/kernels/burn.hpp>
#include <ptxgen/kernels/lcg.hpp>
#include <ptxgen/support/fail.hpp>

#include "command/commands.hpp"
#include "command/decode_options.hpp"

namespace ptxgen::tools {
namespace {

ExitStatus deliver(const std::function<KernelSource()>& generate, const Options& options) {
  const auto start = std::chrono::steady_clock::now();
  const KernelSource kernel = generate();
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;

  if (!options.output.empty()) detail::write_file(options.output, kernel.ptx);
  if (options.json) {
    print_report({{"name", kernel.name},
                  {"arch", to_string(kernel.arch)},
                  {"block_size", kernel.block_size},
                  {"shared_bytes", kernel.shared_bytes},
                  {"cluster_size", kernel.cluster_size},
                  {"generate_ms", rounded(took.count(), 2)},
                  {"ptx", kernel.ptx}},
                 true);
  } else if (options.output.empty()) {
    print(kernel.ptx);
  }
  return ExitStatus::done;
}

GemmPlan typical_plan(const Options& options, const GemmOptions& chosen) {
  return plan_gemm(options.typical_problem(), options.described_device(), chosen);
}

}  // namespace

ExitStatus emit_gemm_command(const Options& options) {
  const GemmPlan plan = typical_plan(options, options.gemm_options());
  const GemmEpilogue epilogue = parse_gemm_epilogue(options.epilogue);
  return deliver([&] { return generate_gemm(plan.problem, plan.config, plan.arch, epilogue); },
                 options);
}

ExitStatus emit_reduction_command(const Options& options) {
  GemmOptions chosen = options.gemm_options();
  chosen.config.reduction = GemmReduction::kernel;
  const GemmPlan plan = typical_plan(options, chosen);
  const GemmEpilogue epilogue = parse_gemm_epilogue(options.epilogue);
  return deliver(
      [&] { return generate_gemm_reduction(plan.problem, plan.config, plan.arch, epilogue); },
      options);
}

ExitStatus emit_copy_command(const Options& options) {
  return deliver([&] { return generate_gemm_copy(parse_dtype(options.dtype), options.target()); },
                 options);
}

ExitStatus emit_decode_command(const Options& options) {
  Options sized = options;
  sized.m = options.m.value_or(16);
  for (auto* size : {&sized.n, &sized.k}) *size = size->value_or(kTypicalSize);
  const DecodePlan plan =
      plan_decode(decode_problem_of(sized), options.described_device(), decode_options_of(options));
  return deliver([&] { return generate_decode(plan.problem, plan.config, plan.arch); }, options);
}

ExitStatus emit_quantizer_command(const Options& options) {
  return deliver(
      [&] { return generate_quantizer(parse_dtype(options.activations), options.target()); },
      options);
}

ExitStatus emit_gather_command(const Options& options) {
  return deliver(
      [&] { return generate_gather(parse_dtype(options.activations), options.target()); }, options);
}

ExitStatus emit_floor_command(const Options& options) {
  return deliver([&] { return generate_read_floor(options.target()); }, options);
}

ExitStatus emit_burn_command(const Options& options) {
  const BurnProfile profile = parse_burn_profile(options.burn.profile);
  const auto generate = [&] {
    const std::vector<KernelSource> kernels = generate_burn(profile, options.described_device());
    require(!options.burn.wants_check || kernels.size() > 1, "{} has no second kernel",
            to_string(profile));
    return options.burn.wants_check ? kernels.back() : kernels.front();
  };
  return deliver(generate, options);
}

ExitStatus emit_lcg_command(const Options& options) {
  return deliver([&] { return generate_lcg(options.target()); }, options);
}

}  // namespace ptxgen::tools
