#include "command/decode_options.hpp"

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

detail::LayerRecipe recipe_of(const Options& options) {
  const WeightType type = parse_weight_type(options.weights);
  const std::int64_t k = given("k", options.k);
  const std::int64_t group = options.group.value_or(decode_detail::default_format(type).group);
  require(group == 32 || (type == WeightType::int4 &&
                          (group == 64 || group == 128 || group == -1 || group == k)),
          "--group is {}, but must be 32, or for int4 64, 128, or -1 for a whole row", group);
  require(type == WeightType::int4 || (!options.zero_points && !options.act_order),
          "mxfp4 has neither zero points nor act-order");
  return {type,
          given("n", options.n),
          k,
          group == -1 ? k : group,
          options.zero_points,
          options.act_order,
          options.bias};
}

}  // namespace

Checkpoint open_checkpoint(const std::string& path) { return Checkpoint{path, warn}; }

QuantizedLayer layer_of(const Options& options) {
  if (options.checkpoint.empty()) return detail::random_layer(recipe_of(options), options.seed);
  const Checkpoint checkpoint = open_checkpoint(options.checkpoint);
  const std::vector<std::string>& all = checkpoint.layers();
  require(!options.layers.empty() || all.size() == 1, "--layer is missing; {} has {}, such as {}",
          options.checkpoint, all.size(), printable(all.front()));
  std::vector<QuantizedLayer> layers;
  for (const std::string& name : options.layers.empty() ? all : options.layers)
    layers.push_back(checkpoint.read(name));
  return fuse(layers);
}

DecodeProblem decode_problem_of(const Options& options, const PackedWeights& packed) {
  return packed.problem(given("m", options.m), parse_dtype(options.activations),
                        output_type_of(options));
}

DecodeProblem decode_problem_of(const Options& options) {
  const DType activations = parse_dtype(options.activations);
  if (!options.checkpoint.empty())
    return decode_problem_of(options, pack_weights(layer_of(options), activations));
  // A few rows have the format of them all.
  detail::LayerRecipe recipe = recipe_of(options);
  const std::int64_t n = std::exchange(recipe.n, 8);
  DecodeProblem problem = decode_problem_of(
      options, pack_weights(detail::random_layer(recipe, options.seed), activations));
  problem.n = n;
  return problem;
}

DecodeOptions decode_options_of(const Options& options) {
  require(options.sms.value_or(1) >= 1, "--sms is {}, but must be at least 1",
          options.sms.value_or(1));
  return {.config = parse_decode_choices(options.config),
          .arch = options.arch.empty() ? std::nullopt : std::optional{options.target()},
          .sm_count = options.sms,
          .batch_invariant = options.batch_invariant,
          .weights_are_constant = true,
          .pdl = !options.no_pdl};
}

DType output_type_of(const Options& options) {
  if (!options.output_dtype.empty()) return parse_dtype(options.output_dtype);
  return decode_detail::default_output(parse_dtype(options.activations));
}

Suite decode_suite_of(const Options& options) {
  if (!options.suite.empty()) return open_suite(options.suite, SuiteOf::layers);
  Options sized = options;
  sized.m = 0;
  const DecodeProblem problem = decode_problem_of(sized);
  return {
      {"n", "k"},
      {{"", {0, problem.n, problem.k}, {std::to_string(problem.n), std::to_string(problem.k)}}}};
}

std::vector<std::int64_t> token_counts(const SuiteRow& row, const Options& options) {
  if (options.m || row.problem.m != 0) return {options.m.value_or(row.problem.m)};
  return {1, 16, 24, 40, 48, 56, 64};
}

}  // namespace ptxgen::tools
