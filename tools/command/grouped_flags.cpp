#include "command/grouped_flags.hpp"

#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::tools {
namespace {

std::int64_t given(std::string_view flag, const std::optional<std::int64_t>& size) {
  constexpr std::int64_t kLargest = 1 << 24;
  require(size.has_value(), "{} is missing", flag);
  require(size >= 1 && size <= kLargest, "{} is {}, but must be 1 to {}", flag, size.value_or(0),
          kLargest);
  return size.value_or(0);
}

}  // namespace

GroupedProblem problem_of(const GroupedFlags& flags) {
  GroupedProblem problem{
      given("--tokens", flags.tokens) * given("--top-k", flags.top_k.value_or(1)),
      given("-n", flags.n), given("-k", flags.k), given("--experts", flags.experts)};
  const bool is_packed = trim(flags.weights).ends_with('4');
  problem.dtype = parse_dtype(!flags.activations.empty() ? flags.activations
                              : is_packed                ? "bf16"
                                                         : flags.weights);
  if (is_packed) {
    WeightFormat& format =
        problem.packed.emplace(decode_detail::default_format(parse_weight_type(flags.weights)));
    while (format.group > kMxfp4Format.group && problem.k % format.group != 0) format.group /= 2;
    format.group = static_cast<int>(given("--group", flags.group.value_or(format.group)));
  } else {
    require(parse_dtype(flags.weights) == problem.dtype,
            "--act is {}, but must be that of the weights unless they have 4 bits",
            to_string(problem.dtype));
    require(!flags.group, "--group is given, but the weights are not int4");
    if (size_of(problem.dtype) == 1)
      problem.scales = is_fp8(problem.dtype) ? GemmScales::block : GemmScales::row;
  }
  if (!flags.scales.empty()) problem.scales = parse_gemm_scales(flags.scales);
  problem.gathers = flags.gathers;
  return problem;
}

GroupedOptions options_of(const std::string& config, const GpuFlags& gpu) {
  return {.config = config,
          .sm_count = gpu.target.given_sms(),
          .arch = gpu.target.given_arch(),
          .pdl = !gpu.no_pdl};
}

GroupedPlan plan_of(const GroupedFlags& flags, const TargetFlags& target) {
  GpuFlags gpu;
  gpu.target = target;
  return plan_grouped(problem_of(flags), target.described_device(), options_of(flags.config, gpu));
}

Suite grouped_suite_of(const GroupedFlags& flags, const std::string& path) {
  if (!path.empty()) return read_suite(path, /*needs_m=*/false);
  const GroupedProblem problem = problem_of(flags);
  return parse_suite(formatted("experts,top_k,tokens,n,k\n{},{},{},{},{}", problem.groups,
                               flags.top_k.value_or(1), flags.tokens.value(), problem.n, problem.k),
                     "the flags", false);
}

GroupedFlags for_row(GroupedFlags flags, const Suite& suite, const SuiteRow& row) {
  flags.experts = suite.size_in(row, "experts");
  flags.top_k = suite.size_in(row, "top_k");
  flags.tokens = suite.size_in(row, "tokens");
  flags.n = row.problem.n;
  flags.k = row.problem.k;
  return flags;
}

}  // namespace ptxgen::tools
