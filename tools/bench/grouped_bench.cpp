#include "bench/grouped_bench.hpp"

#include <ptxgen/support/math.hpp>

namespace ptxgen::tools {

GroupedData::GroupedData(const Device& device, const GroupedProblem& problem, std::int64_t top_k,
                         std::uint64_t seed, std::int64_t different)
    : weights{device, problem, different, seed}, tokens{device, weights.problem(), seed + 1} {
  const std::vector ids = detail::random_routing(problem.m / top_k, top_k, problem.groups, seed);
  offsets = detail::offsets_of(ids, problem.groups);
  indices = detail::indices_of(ids, top_k);
}

oracle::Verdict GroupedData::check(const Device& device, const Grouped& product,
                                   double most_products) {
  const Workspace workspace{device, product.workspace_bytes()};
  GroupedArgs args = tokens.args(weights);
  args.workspace = workspace;
  tokens.route(offsets, indices);
  product.launch(args);
  return tokens.judge(weights, nullptr, most_products);
}

std::size_t GroupedData::bytes_of_busy_groups() const {
  std::size_t busy = 0;
  for (std::size_t i = 0; i < offsets.size(); ++i)
    busy += offsets[i] != (i == 0 ? 0 : offsets[i - 1]) ? 1 : 0;
  const DeviceWeights* packed = weights.on_device().packed;
  return (packed != nullptr ? packed->blocks() : weights.memory()).size().value() / offsets.size() *
         busy;
}

ColdWeights::ColdWeights(const Device& device, const GroupedData& data)
    : device_{device}, data_{data}, stream_{device.create_stream()} {
  const DeviceSpan first = data.weights.memory();
  const std::size_t bytes = first.size().value();
  const std::size_t count = std::clamp<std::size_t>(device.info().memory_bytes / 4 / bytes, 1,
                                                    Replay::cold_sets(data.bytes_of_busy_groups()));
  const DeviceWeights* packed = data.weights.on_device().packed;
  for (std::size_t i = 0; i < count; ++i) {
    device.copy(copies_.emplace_back(device.allocate(bytes)), first, bytes, stream_);
    if (packed != nullptr)
      packed_.emplace_back(device, packed->problem(0, data.weights.problem().dtype, DType::bf16),
                           copies_.back());
  }
}

double ColdWeights::time_us(const Grouped& product) const {
  const Workspace workspace{device_, product.workspace_bytes()};
  GroupedArgs args = data_.tokens.args(data_.weights);
  args.workspace = workspace;
  args.stream = stream_;
  return time_us([&](std::size_t copy) {
    args.w = packed_.empty() ? GroupedWeights{copies_[copy], args.w.scale} : packed_[copy];
    product.launch(args);
  });
}

double ColdWeights::floor_us() const {
  const Function floor =
      device_.load("read floor", [&] { return generate_read_floor(device_.info().arch); });
  const std::uint64_t bytes = data_.bytes_of_busy_groups() / 16 * 16;
  const int blocks = device_.info().sm_count;
  const auto share = static_cast<std::uint32_t>(round_up(ceil_div(bytes, blocks), 128));
  return time_us([&](std::size_t copy) {
    floor({blocks, 1, stream_}, copies_[copy].data(), bytes, share);
  });
}

double ColdWeights::time_us(const std::function<void(std::size_t)>& launch) const {
  const Replay replay{device_, stream_, [&](int i) { launch(i % copies_.size()); }};
  return median_times({&replay, 1}).front();
}

}  // namespace ptxgen::tools
