// Decode's cost model, with the functions that model.cpp has for the GEMM's.

#include <cstring>
#include <iostream>
#include <iterator>
#include <sstream>

#include <ptxgen/detail/decode/costs.hpp>
#include <ptxgen/detail/decode/defaults.hpp>

#include "decode_variant.hpp"

namespace {

using namespace ptxgen;
using namespace decode_detail;

struct Launch {
  DecodeProblem problem;
  DecodeOptions options;
  DecodeConfig config;
  detail::Limits limits;
  DecodeBlueprint blueprint{problem, config, limits.arch};
  tile::HostPartition partition = divide_work(problem, config, limits.sm_count).partition;
};

std::vector<Launch> launches;

}  // namespace

extern "C" {

int decode_cost_count() { return sizeof(Costs) / sizeof(double); }

bool decode_add_launch(const char* row, int /*device_sms*/) try {
  std::istringstream cells{row};
  const auto word = [&] { return *std::istream_iterator<std::string>{cells}; };
  DecodeProblem problem{.weights = default_format(parse_weight_type(word()))};
  problem.activations = parse_dtype(word());
  DecodeOptions options;
  tools::apply_variant(word(), problem, options);
  cells >> problem.m >> problem.n >> problem.k;
  DeviceInfo device = describe_device(parse_arch(word()));
  device.sm_count = std::stoi(word());
  device.memory_bandwidth = 1e9 * std::stod(word());
  const DecodeChoices given = parse_decode_choices(word());
  const DecodeConfig config{given.tile.value(),          given.consumers.value(),
                            given.stages.value(),        given.x_stages.value(),
                            given.blocks_per_sm.value(), given.cluster.value(),
                            given.schedule.value(),      given.splits.value_or(1)};
  launches.push_back({problem, options, config, detail::Limits{device}});
  return true;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return false;
}

void decode_estimate(const double* constants, double* microseconds) {
  Costs costs;
  std::memcpy(static_cast<void*>(&costs), constants, sizeof costs);
  for (const auto& [problem, options, config, limits, blueprint, partition] : launches)
    *microseconds++ = estimate_us(problem, options, config, blueprint, partition, limits, costs);
}
}
