#include <chrono>
#include <functional>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/kernels/lcg.hpp>

#include "command/commands.hpp"
#include "command/decode_options.hpp"

namespace ptxgen::tools {
namespace {

/// Sizes only guide the choice of config, so they may be left out.
constexpr std::int64_t kTypicalSize = 4096;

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

}  // namespace

ExitStatus emit_gemm_command(const Options& options) {
  Options sized = options;
  for (auto* size : {&sized.m, &sized.n, &sized.k}) *size = size->value_or(kTypicalSize);
  const GemmPlan plan =
      plan_gemm(sized.problem(), options.described_device(), options.gemm_options());
  return deliver([&] { return generate_gemm(plan.problem, plan.config, plan.arch); }, options);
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

ExitStatus emit_lcg_command(const Options& options) {
  return deliver([&] { return generate_lcg(options.target()); }, options);
}

}  // namespace ptxgen::tools
