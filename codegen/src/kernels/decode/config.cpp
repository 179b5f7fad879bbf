// Problems and configs as text.

#include <ptxgen/kernels/decode.hpp>

#include "kernels/config_text.hpp"

namespace ptxgen {
namespace {

using namespace config_text;

constexpr std::array<std::string_view, 3> kWeightTypes{"int4", "mxfp4", "nvfp4"};

enum class Key { tile, consumers, stages, x_stages, blocks_per_sm, cluster, schedule, splits };
constexpr std::array<std::string_view, 8> kKeys{
    "tile", "consumers", "stages", "x_stages", "blocks_per_sm", "cluster", "schedule", "splits"};

void read_field(DecodeChoices& choices, std::string_view key, std::string_view text) {
  const auto set_number = [&](std::optional<int>& field) {
    set_once(key, field, parse_number(key, text));
  };
  switch (static_cast<Key>(index_of_name("a config's key", key, kKeys))) {
    case Key::tile: {
      const auto [rows, tokens, depth] = parse_numbers<3>(key, text, "128x16x128");
      return set_once(key, choices.tile, DecodeTile{rows, tokens, depth});
    }
    case Key::consumers: return set_number(choices.consumers);
    case Key::stages: return set_number(choices.stages);
    case Key::x_stages: return set_number(choices.x_stages);
    case Key::blocks_per_sm: return set_number(choices.blocks_per_sm);
    case Key::cluster: return set_number(choices.cluster);
    case Key::splits: return set_number(choices.splits);
    case Key::schedule: return set_once(key, choices.schedule, parse_schedule(text));
  }
}

}  // namespace

std::string_view to_string(WeightType type) { return name_of("weights", type, kWeightTypes); }

WeightType parse_weight_type(std::string_view text) {
  return static_cast<WeightType>(index_of_name("weights", text, kWeightTypes));
}

std::string to_string(const DecodeProblem& problem) {
  const WeightFormat& format = problem.weights;
  return formatted("{}x{}x{} {} in groups of {} with {} scales{}{}, {} to {}{}", problem.m,
                   problem.n, problem.k, to_string(format.type), format.group,
                   format.scale_type ? to_string(*format.scale_type) : "folded",
                   format.has_zero_points ? " and zero points" : "",
                   problem.sorted_k == 0 ? "" : formatted(", sorted into {}", problem.sorted_k),
                   to_string(problem.activations), to_string(problem.output),
                   problem.round_weights ? ", rounding the weights" : "");
}

DecodeChoices exactly(const DecodeConfig& config) {
  return {config.tile,          config.consumers, config.stages,   config.x_stages,
          config.blocks_per_sm, config.cluster,   config.schedule, config.splits};
}

std::string to_string(const DecodeConfig& config) {
  return formatted(
      "tile={}x{}x{},consumers={},stages={},x_stages={},blocks_per_sm={},cluster={},schedule={}{}",
      config.tile.rows, config.tile.tokens, config.tile.depth, config.consumers, config.stages,
      config.x_stages, config.blocks_per_sm, config.cluster, to_string(config.schedule),
      config.schedule == Schedule::split_k ? formatted(",splits={}", config.splits) : "");
}

DecodeChoices parse_decode_choices(std::string_view text) {
  DecodeChoices choices;
  for_each_field(text, [&](auto key, auto value) { read_field(choices, key, value); });
  return choices;
}

}  // namespace ptxgen
