// A config as one line of text.

#include <array>
#include <utility>

#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

enum class Key { tile, stages, consumers, cluster, schedule, splits };
constexpr std::array<std::string_view, 6> kKeys{"tile",    "stages",   "consumers",
                                                "cluster", "schedule", "splits"};

/// `kCount` whole numbers with an `x` between each two.
template <std::size_t kCount>
std::array<int, kCount> parse_numbers(std::string_view key, std::string_view text,
                                      std::string_view example) {
  const std::vector<std::string_view> parts = split(text, "xX");
  std::array<int, kCount> numbers{};
  for (std::size_t i = 0; i < kCount; ++i) {
    const auto number = parts.size() == kCount ? parse_integer(parts[i]) : std::nullopt;
    if (!number || !std::in_range<int>(*number)) {
      fail(ErrorCode::invalid_argument, "{} is '{}', but must look like {}", key, printable(text),
           example);
    }
    numbers[i] = static_cast<int>(*number);
  }
  return numbers;
}

void read_field(GemmChoices& choices, std::string_view key, std::string_view text) {
  const auto set = [&](auto& field, const auto& value) {
    require(!field, "the config gives {} twice", key);
    field = value;
  };
  const auto number = [&] { return parse_numbers<1>(key, text, "4")[0]; };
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
  }
}

}  // namespace

GemmChoices exactly(const GemmConfig& config) {
  return {config.tile,    config.stages,   config.consumers,
          config.cluster, config.schedule, config.splits};
}

std::string to_string(const GemmConfig& config) {
  return fmt::format("tile={}x{}x{},stages={},consumers={},cluster={}x{},schedule={}{}",
                     config.tile.m, config.tile.n, config.tile.k, config.stages, config.consumers,
                     config.cluster.m, config.cluster.n, to_string(config.schedule),
                     config.splits == 1 && config.schedule != Schedule::split_k
                         ? ""
                         : fmt::format(",splits={}", config.splits));
}

GemmChoices parse_gemm_choices(std::string_view text) {
  GemmChoices choices;
  for (const std::string_view field : split(text, ",; \t\r\n")) {
    const std::size_t equals = field.find('=');
    require(equals != std::string_view::npos,
            "the config has '{}', but its fields must look like tile=128x256x64", printable(field));
    read_field(choices, field.substr(0, equals), field.substr(equals + 1));
  }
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
          .splits = given.splits.value_or(defaults.splits)};
}

}  // namespace ptxgen
