#include "bench/decode_bench.hpp"

#include <algorithm>

#include <ptxgen/support/math.hpp>

namespace ptxgen::tools {
namespace {

constexpr double kCheckedProducts = 1 << 22;

}  // namespace

DecodeBench::DecodeBench(const Device& device, const HostLayer& layer, GemmEpilogue epilogue)
    : device_{device},
      layer_{layer.plain},
      activations_{layer.activations},
      epilogue_{std::move(epilogue)},
      stream_{device.create_stream()} {
  const std::size_t count = Replay::cold_sets(layer.packed.blocks.size());
  for (std::size_t i = 0; i < count; ++i) copies_.emplace_back(device, layer.packed);
}

DecodeProblem DecodeBench::problem(std::int64_t m, DType output, bool round_weights) const {
  DecodeProblem problem = copies_.front().problem(m, activations_, output);
  problem.round_weights = round_weights;
  return problem;
}

Replay replay_floor(const Device& device, Stream stream, std::span<const DeviceWeights> copies,
                    bool pdl) {
  const Function floor =
      device.load("read floor", [&] { return generate_read_floor(device.info().arch); });
  const std::uint64_t bytes = copies.front().blocks().size().value_or(0);
  const int blocks = device.info().sm_count;
  const auto share = static_cast<std::uint32_t>(round_up(ceil_div(bytes, blocks), 128));
  return {device, stream, [&](int launch) {
            floor({blocks, 1, stream, pdl}, copies[launch % copies.size()].blocks().data(), bytes,
                  share);
          }};
}

std::vector<double> DecodeBench::floors_us() const {
  return median_times(std::array{replay_floor(device_, stream_, copies_, false),
                                 replay_floor(device_, stream_, copies_, true)});
}

DecodeBench::Timing DecodeBench::time(const DecodePlan& plan, const DecodeOptions& options,
                                      bool also_with_quantizer) const {
  const DecodeProblem& problem = plan.problem;
  DecodeOptions exact = options;
  exact.config = exactly(plan.config);
  const Decode decode{device_, problem, exact, epilogue_};
  const detail::DecodeExtras extras{problem, epilogue_, 1};
  const detail::Tokens tokens{activations_, problem.m, problem.k, 1};
  const detail::DeviceTokens data{device_, tokens, problem.output, problem.n, 0, extras};
  const Workspace workspace{device_, decode.workspace_bytes()};
  DecodeArgs args = data.args();
  args.workspace = workspace;
  args.stream = stream_;
  decode.launch(copies_.front(), args);
  Timing timing{
      detail::judge_decode(layer_, tokens, data.download_y(stream_), kCheckedProducts, extras)};
  if (!timing.verdict.passed()) return timing;

  const Replay alone{device_, stream_, [&](int launch) { decode.launch(copy_for(launch), args); }};
  timing.us = median_times({&alone, 1}).front();
  if (!also_with_quantizer || activations_ != DType::e4m3) return timing;

  DecodeOptions quantizing = options;
  quantizing.quantize_from = DType::bf16;
  const Decode from_bf16{device_, problem, quantizing, epilogue_};
  const Workspace for_tokens{device_, from_bf16.workspace_bytes()};
  const detail::DeviceTokens wide{
      device_, {DType::bf16, problem.m, problem.k, 1}, problem.output, problem.n, 0, extras};
  args = wide.args();
  args.workspace = for_tokens;
  args.stream = stream_;
  const Replay both{device_, stream_,
                    [&](int launch) { from_bf16.launch(copy_for(launch), args); }};
  timing.with_quantizer_us = median_times({&both, 1}).front();
  return timing;
}

}  // namespace ptxgen::tools
