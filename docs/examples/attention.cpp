// Forward attention in bf16 with a head size of 128, from the parts of the tile layer.
//
//   example_attention [HEADS LENGTH [causal]]
//
// It runs on an H100 if there is one, and else on the simulator.

#include <chrono>
#include <cmath>
#include <iostream>
#include <numbers>
#include <random>

#include <ptxgen/ptx/math.hpp>
#include <ptxgen/sim.hpp>
#include <ptxgen/tile/finish.hpp>
#include <ptxgen/tile/register_operands.hpp>
#include <ptxgen/tile/rows.hpp>

namespace {

using namespace ptxgen;
using namespace ptxgen::ptx;
using namespace ptxgen::tile;

constexpr DType kType = DType::bf16;
constexpr int kHead = 128;
constexpr int kKeys = 128;  // In one step.
constexpr int kConsumers = 3;
constexpr int kQueries = kConsumers * kSlabRows;  // Of one block.
const double kScale = 1 / std::sqrt(kHead);

/// Q, K and V each have a ring, so that a stage of K is free while V's is still in use.
struct Plan {
  TeamShape team{.consumers = kConsumers};
  SharedPlan memory;
  RingPlan q_ring{memory, 1}, k_ring{memory, 2}, v_ring{memory, 2};
  StagedTile q = q_ring.add(memory, "queries", {kType, Major::k, kQueries, kHead});
  StagedTile k = k_ring.add(memory, "keys", {kType, Major::k, kKeys, kHead});
  StagedTile v = v_ring.add(memory, "values", {kType, Major::mn, kHead, kKeys});
};

/// Turns scores into weights against the largest score so far, and fades what was summed before.
void softmax_step(const Sums& scores, const Sums& peak, const Sums& total, const Sums& out) {
  const double scale = kScale * std::numbers::log2e;
  const auto exp2 = [](const Value& x) { return fast_exp2_ftz(x.as<f32>()); };
  const Sums fade = per_row(scores, "fade", 0);
  row_max(scores).for_each([&](const Sum& row) {
    const Value higher = max(peak[row], row.value * scale);
    fade[row].set(exp2(peak[row] - higher));
    peak[row].set(higher);
  });
  scores.map([&](const Sum& score) { return exp2(mad(score.value, scale, -peak[score])); });
  row_sum(scores).for_each(
      [&](const Sum& row) { total[row].set(mad(total[row], fade[row], row.value)); });
  out.map([&](const Sum& sum) { return sum.value * fade[sum]; });
}

KernelSource generate(const Plan& plan, bool is_causal) {
  Kernel k{"attention", Arch::sm_90a};
  const Team team{k, plan.team, plan.memory};
  const Val<u32> head = k.block_index(Axis::y);
  const auto source = [&](const char* name, const StagedTile& staged) {
    return TileSource{k.struct_param<TensorMap>(name).address(), staged, team.same_row(), head};
  };
  const TileSource queries = source("q", plan.q), keys = source("k", plan.k),
                   values = source("v", plan.v);
  const auto result = k.param<Global<u8>>("out");
  const auto length = k.param<u32>("length");
  const Ring q_ring{team, plan.q_ring}, k_ring{team, plan.k_ring}, v_ring{team, plan.v_ring};
  const Val<u32> zero = k.constant<u32>(0);
  // The last queries see the most keys, so they go first.
  const Val<u32> first_query = (k.grid_size() - 1 - k.block_index()) * kQueries;
  const Val<u32> end = is_causal ? min(first_query + kQueries, length) : length;

  const auto produce = [&] {
    q_ring.acquire().load(queries, first_query, zero);
    k.for_("key", 0, end, kKeys, [&](const Val<u32>& key) {
      k_ring.acquire().load(keys, key, zero);
      v_ring.acquire().load(values, zero, key / kKeys);
    });
  };
  const auto consume = [&] {
    const auto q_times_k = make_core(team, plan.q, plan.k);
    const auto times_v = make_core(team, std::nullopt, plan.v);
    const Sums scores = q_times_k->make_sums({1, kKeys}, "score");
    const Sums out = times_v->make_sums({1, kHead}, "out");
    const Sums peak = per_row(out, "peak", -INFINITY), total = per_row(out, "total", 0);
    out.clear();
    const Val<u32> q_stage = q_ring.wait();
    k.for_("key", 0, end, kKeys, [&](const Val<u32>& key) {
      const Val<u32> k_stage = k_ring.wait();
      q_times_k->start(scores, q_stage, k_stage, /*accumulates=*/false);
      q_times_k->wait();
      k_ring.release(k_stage);
      k.if_(key + kKeys > (is_causal ? first_query : length), [&] {
        scores.at({first_query, key}).map([&](const Sum& score) {
          const Val<pred> is_seen =
              is_causal ? score.column() <= score.row() : score.column() < length;
          return select(is_seen, score.value, -INFINITY);
        });
      });
      softmax_step(scores, peak, total, out);
      const Fragments weights = to_fragments(scores, kType);
      const Val<u32> v_stage = v_ring.wait();
      times_v->start(out, weights, v_stage, /*accumulates=*/true);
      times_v->wait();
      v_ring.release(v_stage);
    });
    total.map([](const Sum& row) { return fast_reciprocal(row.value.as<f32>()); });
    out.map([&](const Sum& sum) { return sum.value * total[sum]; });
    const Val<u64> pitch = k.constant<u64>(kHead * size_of(kType));
    write_sums(out.at({first_query, zero}),
               {result[convert<u64>(head) * convert<u64>(length) * pitch], kType, length,
                k.constant<u32>(kHead), pitch});
  };

  team.start([&] {
    for (const Ring* ring : {&q_ring, &k_ring, &v_ring}) ring->initialise();
  });
  team.split(produce, consume);
  return k.finish();
}

/// Q, K, V and the result, each [head][position][kHead].
using Tensors = std::array<std::vector<std::uint16_t>, 4>;

/// The worst error in one query's result, as a share of what rounding weights and result allows.
double error_of(const Tensors& data, std::int64_t first, std::int64_t query, std::int64_t keys) {
  const auto at = [&](int i, std::int64_t row, int column) {
    return decode(kType, data[i][(first + row) * kHead + column]);
  };
  std::array<double, kHead> sum{}, magnitude{};
  double total = 0, worst = 0;
  for (std::int64_t key = 0; key < keys; ++key) {
    double score = 0;
    for (int i = 0; i < kHead; ++i) score += at(0, query, i) * at(1, key, i);
    const double weight = std::exp(score * kScale);
    total += weight;
    for (int i = 0; i < kHead; ++i) {
      sum[i] += weight * at(2, key, i);
      magnitude[i] += weight * std::abs(at(2, key, i));
    }
  }
  for (int i = 0; i < kHead; ++i) {
    const double error = std::abs(at(3, query, i) - sum[i] / total) / (magnitude[i] / total / 128);
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

}  // namespace

int main(int argc, char** argv) try {
  const int heads = argc > 2 ? std::stoi(argv[1]) : 2, length = argc > 2 ? std::stoi(argv[2]) : 333;
  const bool is_causal = argc > 3;
  const bool has_gpu = Device::count() > 0 && has_wgmma(Device::cuda().info().arch);
  const Device device = has_gpu ? Device::cuda() : sim::make_device();
  Tensors data;
  std::array<Buffer, 4> buffers;
  std::mt19937 random;
  std::normal_distribution normal;
  for (int i = 0; i < 4; ++i) {
    data[i].resize(std::int64_t{heads} * length * kHead);
    constexpr std::size_t kPeriod = 1'000'003;  // Drawing more would take seconds.
    for (std::size_t j = 0; j < data[i].size(); ++j) {
      data[i][j] = j < kPeriod ? static_cast<std::uint16_t>(encode(kType, normal(random)))
                               : data[i][j - kPeriod];
    }
    buffers[i] = device.allocate(data[i].size() * size_of(kType));
    device.upload(buffers[i], data[i].data(), buffers[i].size());
  }

  const Plan plan;
  const auto map = [&](const Buffer& tensor, const Box& box) {
    const std::int64_t pitch = kHead * size_of(kType);
    return device.tensor_map(
        {tensor.data(),
         size_of(kType),
         {{{kHead, box.columns}, {length, box.rows, pitch}, {heads, 1, length * pitch}}},
         box.swizzle_bytes()});
  };
  const Function attention = device.load(generate(plan, is_causal));
  const auto seconds_for = [&](int launches) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; ++i) {
      attention({.grid = {(length + kQueries - 1) / kQueries, heads}, .block = plan.team.threads()},
                map(buffers[0], plan.q.tile.slice()), map(buffers[1], plan.k.tile.slice()),
                map(buffers[2], plan.v.tile.slice()), buffers[3].data(), length);
    }
    device.synchronize();
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
  };
  seconds_for(1);
  const double operations = (is_causal ? 2.0 : 4.0) * heads * length * length * kHead;
  if (has_gpu) std::cout << operations * 20 / seconds_for(20) / 1e12 << " TFLOP/s\n";

  device.download(data[3].data(), buffers[3], buffers[3].size());
  double worst = 0;
  const std::int64_t rows = std::int64_t{heads} * length;
  for (std::int64_t row = rows - 1; row >= 0; row -= 1 + rows * length / 400'000) {
    const std::int64_t query = row % length;
    worst = std::max(worst, error_of(data, row - query, query, is_causal ? query + 1 : length));
  }
  std::cout << "The worst error is " << worst << " of its bound\n";
  return worst <= 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
