#include "command/decode_flags.hpp"

#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "command/report.hpp"

namespace ptxgen::tools {
namespace {

std::int64_t given(std::string_view flag, const std::optional<std::int64_t>& size) {
  require(size.has_value(), "-{} is missing", flag);
  return size.value_or(0);
}

detail::LayerRecipe recipe_of(const LayerFlags& flags) {
  const WeightType type = parse_weight_type(flags.weights);
  const std::int64_t k = given("k", flags.k);
  const std::int64_t usual = decode_detail::default_format(type).group;
  const std::int64_t group = flags.group.value_or(usual);
  if (type == WeightType::int4) {
    require(group == 32 || group == 64 || group == 128 || group == -1 || group == k,
            "--group is {}, but must be 32, 64, 128, or -1 for a whole row", group);
  } else {
    require(group == usual, "--group is {}, but must be {} for {}", group, usual, to_string(type));
    require(!flags.zero_points && !flags.act_order, "{} has neither zero points nor act-order",
            to_string(type));
  }
  return {type,
          given("n", flags.n),
          k,
          group == -1 ? k : group,
          flags.zero_points,
          flags.act_order,
          flags.bias};
}

}  // namespace

Checkpoint open_checkpoint(const std::string& path) {
  Checkpoint checkpoint{path, warn};
  if (checkpoint.layers().empty())
    fail(ErrorCode::unsupported, "{} has no 4-bit layer, but only FP8 or int8 ones", path);
  return checkpoint;
}

QuantizedLayer layer_of(const LayerFlags& flags, std::uint64_t seed) {
  if (flags.checkpoint.empty()) return detail::random_layer(recipe_of(flags), seed);
  const Checkpoint checkpoint = open_checkpoint(flags.checkpoint);
  const std::vector<std::string>& all = checkpoint.layers();
  require(!flags.names.empty() || all.size() == 1, "--layer is missing; {} has {}, such as {}",
          flags.checkpoint, all.size(), printable(all.front()));
  std::vector<QuantizedLayer> layers;
  for (const std::string& name : flags.names.empty() ? all : flags.names)
    layers.push_back(checkpoint.read(name));
  return fuse(layers);
}

DecodeProblem decode_problem_of(const DecodeFlags& flags, const PackedWeights& packed) {
  DecodeProblem problem =
      packed.problem(given("m", flags.m), parse_dtype(flags.activations), output_type_of(flags));
  problem.round_weights = flags.round_weights;
  return problem;
}

DecodeProblem decode_problem_of(const DecodeFlags& flags, std::uint64_t seed) {
  const DType activations = parse_dtype(flags.activations);
  if (!flags.layer.checkpoint.empty())
    return decode_problem_of(flags, pack_weights(layer_of(flags.layer), activations));
  // A few rows have the format of them all.
  detail::LayerRecipe recipe = recipe_of(flags.layer);
  const std::int64_t n = std::exchange(recipe.n, 8);
  DecodeProblem problem =
      decode_problem_of(flags, pack_weights(detail::random_layer(recipe, seed), activations));
  problem.n = n;
  return problem;
}

DecodeOptions decode_options_of(const DecodeFlags& flags, const TargetFlags& target) {
  return {.config = parse_decode_choices(flags.config),
          .arch = target.given_arch(),
          .sm_count = target.given_sms(),
          .batch_invariant = flags.batch_invariant,
          .weights_are_constant = true};
}

DecodeOptions decode_options_of(const DecodeFlags& flags, const GpuFlags& gpu) {
  DecodeOptions chosen = decode_options_of(flags, gpu.target);
  chosen.pdl = !gpu.no_pdl;
  return chosen;
}

DType output_type_of(const DecodeFlags& flags) {
  if (!flags.output_dtype.empty()) return parse_dtype(flags.output_dtype);
  return decode_detail::default_output(parse_dtype(flags.activations));
}

Suite decode_suite_of(const DecodeFlags& flags, const std::string& suite) {
  if (!suite.empty()) return open_suite(suite, SuiteOf::layers);
  DecodeFlags sized = flags;
  sized.m = 0;
  const DecodeProblem problem = decode_problem_of(sized);
  return {
      {"n", "k"},
      {{"", {0, problem.n, problem.k}, {std::to_string(problem.n), std::to_string(problem.k)}}}};
}

DecodeFlags for_row(DecodeFlags flags, const SuiteRow& row) {
  flags.layer.n = row.problem.n;
  flags.layer.k = row.problem.k;
  return flags;
}

std::vector<std::int64_t> token_counts(const SuiteRow& row, const DecodeFlags& flags) {
  if (flags.m || row.problem.m != 0) return {flags.m.value_or(row.problem.m)};
  return {1, 16, 24, 40, 48, 56, 64};
}

}  // namespace ptxgen::tools
