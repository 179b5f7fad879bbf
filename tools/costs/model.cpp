// The GEMM's cost model as a C library, so that fit.py needs no copy of its formulas.

#include <cstring>
#include <iostream>
#include <iterator>
#include <sstream>

#include <ptxgen/detail/gemm/costs.hpp>

namespace {

using namespace ptxgen;
using namespace gemm_detail;

/// What the planner works out before it estimates a config.
struct Launch {
  Launch(const GemmProblem& its_problem, const GemmConfig& its_config, const DeviceInfo& device,
         int sms_used)
      : problem{its_problem},
        config{its_config},
        limits{device},
        blueprint{problem, config, device.arch},
        partition{partition_of({problem, config}, config, sms_used)},
        copies{copy_bytes(problem, {}, blueprint)} {}

  GemmProblem problem;
  GemmConfig config;
  detail::Limits limits;
  GemmBlueprint blueprint;
  tile::HostPartition partition;
  std::size_t copies;
};

std::vector<Launch> launches;

}  // namespace

extern "C" {

int cost_count() { return sizeof(Costs) / sizeof(double); }

/// `row` has the cells of a row of `ptxgen bench sweep`, with spaces between them.
bool add_launch(const char* row, int device_sms) try {
  std::istringstream cells{row};
  const auto word = [&] { return *std::istream_iterator<std::string>{cells}; };
  GemmProblem problem;
  problem.dtype = parse_dtype(word());
  problem.output = parse_dtype(word());
  problem.transa = parse_transpose(word());
  problem.transb = parse_transpose(word());
  problem.layout = parse_layout(word());
  cells >> problem.m >> problem.n >> problem.k >> problem.batch >> problem.fast_accumulation;
  DeviceInfo device = describe_device(parse_arch(word()));
  device.sm_count = device_sms;
  const int sms_used = std::stoi(word());
  device.memory_bandwidth = 1e9 * std::stod(word());
  const GemmConfig config = parse_gemm_config(word());
  word();  // The time.
  problem.scales = parse_gemm_scales(word());
  launches.emplace_back(problem, config, device, sms_used);
  return true;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return false;
}

/// `constants` are in the order of Costs. It writes a time for each launch that was added.
void estimate(const double* constants, double* microseconds) {
  Costs costs;
  std::memcpy(static_cast<void*>(&costs), constants, sizeof costs);
  for (const auto& [problem, config, limits, blueprint, partition, copies] : launches)
    *microseconds++ = estimate_us(problem, config, blueprint, partition, copies, limits, costs);
}
}
