// A config as one line of text.

#include <ptxgen/kernels/gemm.hpp>

#include "kernels/config_text.hpp"

namespace ptxgen {
namespace {

using namespace config_text;

enum class Key {
  tile,
  stages,
  consumers,
  cluster,
  schedule,
  splits,
  swapped,
  reduction,
  loads,
  turns,
  native
};
constexpr std::array<std::string_view, 11> kKeys{"tile",     "stages", "consumers", "cluster",
                                                 "schedule", "splits", "swapped",   "reduction",
                                                 "loads",    "turns",  "native"};
constexpr std::array<std::string_view, 2> kAnswers{"no", "yes"};
constexpr std::array<std::string_view, 3> kReductions{"last_block", "cluster", "kernel"};
constexpr std::array<std::string_view, 2> kLoads{"vectors", "elements"};

void read_field(GemmChoices& choices, std::string_view key, std::string_view text) {
  const auto set = [&](auto& field, const auto& value) { set_once(key, field, value); };
  const auto number = [&] { return parse_number(key, text); };
  switch (static_cast<Key>(index_of_name("a config's key", key, kKeys))) {
    case Key::tile: {
      const auto [m, n, k] = parse_numbers<3>(key, text, "128x256x64");
      return set(choices.tile, TileShape{m, n, k});
    }
    case Key::cluster: {
      const auto [m, n] = parse_numbers<2>(key, text, "2x1");
      return set(choices.cluster, ClusterShape{m, n});
    }
    case Key::stages: return set(choices.stages, number());
    case Key::consumers: return set(choices.consumers, number());
    case Key::splits: return set(choices.splits, number());
    case Key::schedule: return set(choices.schedule, parse_schedule(text));
    case Key::swapped: return set(choices.swapped, index_of_name(key, text, kAnswers) != 0);
    case Key::turns: return set(choices.takes_turns, index_of_name(key, text, kAnswers) != 0);
    case Key::native: return set(choices.native, index_of_name(key, text, kAnswers) != 0);
    case Key::reduction:
      return set(choices.reduction,
                 static_cast<GemmReduction>(index_of_name(key, text, kReductions)));
    case Key::loads:
      return set(choices.loads, static_cast<GemmLoads>(index_of_name(key, text, kLoads)));
  }
}

}  // namespace

GemmChoices exactly(const GemmConfig& config) {
  return {config.tile,     config.stages,      config.consumers, config.cluster,
          config.schedule, config.splits,      config.swapped,   config.reduction,
          config.loads,    config.takes_turns, config.native};
}

std::string to_string(const GemmConfig& config) {
  std::string text =
      formatted("tile={}x{}x{},stages={},consumers={},cluster={}x{},schedule={}", config.tile.m,
                config.tile.n, config.tile.k, config.stages, config.consumers, config.cluster.m,
                config.cluster.n, to_string(config.schedule));
  if (config.splits != 1 || config.schedule == Schedule::split_k)
    text += formatted(",splits={}", config.splits);
  if (config.swapped) text += ",swapped=yes";
  if (config.reduction != GemmReduction::last_block)
    text += formatted(",reduction={}", name_of("reduction", config.reduction, kReductions));
  if (config.loads != GemmLoads::vectors)
    text += formatted(",loads={}", name_of("loads", config.loads, kLoads));
  if (config.takes_turns) text += ",turns=yes";
  if (config.native) text += ",native=yes";
  return text;
}

GemmChoices parse_gemm_choices(std::string_view text) {
  GemmChoices choices;
  for_each_field(text, [&](auto key, auto value) { read_field(choices, key, value); });
  return choices;
}

GemmConfig parse_gemm_config(std::string_view text) {
  const GemmChoices given = parse_gemm_choices(text);
  const GemmConfig defaults;
  return {.tile = given.tile.value_or(defaults.tile),
          .stages = given.stages.value_or(defaults.stages),
          .consumers = given.consumers.value_or(defaults.consumers),
          .cluster = given.cluster.value_or(defaults.cluster),
          .schedule = given.schedule.value_or(defaults.schedule),
          .splits = given.splits.value_or(defaults.splits),
          .swapped = given.swapped.value_or(defaults.swapped),
          .reduction = given.reduction.value_or(defaults.reduction),
          .loads = given.loads.value_or(defaults.loads),
          .takes_turns = given.takes_turns.value_or(defaults.takes_turns),
          .native = given.native.value_or(defaults.native)};
}

}  // namespace ptxgen
