// D = A · Bᵀ in bf16 for Hopper, from the verbs of the tile layer.

#include <iostream>
#include <vector>

#include <ptxgen/oracle.hpp>
#include <ptxgen/sim.hpp>
#include <ptxgen/tile/epilogue.hpp>
#include <ptxgen/tile/work.hpp>

namespace {

using namespace ptxgen;
using namespace ptxgen::ptx;
using namespace ptxgen::tile;

constexpr DType kType = DType::bf16;
constexpr int kTile = 64;

/// What the kernel and its launch must agree on.
struct Plan {
  TeamShape team{.consumers = 1};
  AccumulatorShape sums{.slabs = 1, .columns = kTile};
  SharedPlan memory;
  RingPlan ring{memory, 4};
  StagedTile a = ring.add(memory, "tiles of A", {kType, Major::k, kTile, kTile});
  StagedTile b = ring.add(memory, "tiles of B", {kType, Major::k, kTile, kTile});
  StagingPlan staging{memory, max_shared_bytes(Arch::sm_90a), team, sums, kType};
};

KernelSource generate(const Plan& plan) {
  Kernel k{"small_gemm", Arch::sm_90a};
  const Val<u64> a_map = k.struct_param<TensorMap>("a_map").address();
  const Val<u64> b_map = k.struct_param<TensorMap>("b_map").address();
  const Val<u64> d_map = k.struct_param<TensorMap>("d_map").address();
  const OutputMatrix d{.maps = {d_map, d_map},
                       .start = k.param<Global<u8>>("d"),
                       .pitch = k.param<u64>("d_pitch"),
                       .rows = k.param<u32>("m"),
                       .columns = k.param<u32>("n")};
  const Team team{k, plan.team, plan.memory};
  const WorkIterator work{team, k.struct_param<Work>("work"), /*may_split=*/false};
  const Ring ring{team, plan.ring};

  const auto load_tiles = [&] {
    work.for_each_segment([&](const Segment& segment) {
      const Coordinates origin = work.origin_of(segment, kTile, kTile);
      work.for_each_k_step(segment, [&](const Val<u32>& step) {
        const Stage stage = ring.acquire();
        stage.load({a_map, plan.a, team.same_row()}, origin.row, step);
        stage.load({b_map, plan.b, team.same_column()}, origin.column, step);
      });
    });
  };
  const auto multiply_tiles = [&] {
    const Accumulator sums{k, plan.sums};
    const Multiplier multiplier{team, ring, plan.a, plan.b};
    const Epilogue epilogue{team, plan.staging};
    work.for_each_segment([&](const Segment& segment) {
      multiplier.multiply(work, segment, sums);
      epilogue.store(sums, d, work.origin_of(segment, kTile, kTile));
    });
    epilogue.finish();
  };

  team.start([&] { ring.initialise(); });
  team.split(load_tiles, multiply_tiles);
  return k.finish();
}

TensorMap map_of(const Device& device, const Buffer& matrix, int rows, int columns,
                 const Box& box) {
  return device.tensor_map(
      {.start = matrix.data(),
       .element_bytes = size_of(kType),
       .axes = {{{columns, box.columns}, {rows, box.rows, columns * size_of(kType)}}},
       .swizzle_bytes = box.swizzle_bytes()});
}

Buffer make_matrix(const Device& device, int elements) {
  std::vector<std::uint16_t> values(elements);
  for (int i = 0; i < elements; ++i)
    values[i] = static_cast<std::uint16_t>(encode(kType, i % 19 - 9));
  Buffer buffer = device.allocate(values.size() * size_of(kType));
  device.upload(buffer, values.data(), buffer.size());
  return buffer;
}

}  // namespace

int main() try {
  const int m = 150;
  const int n = 200;  // The rows of every matrix must be multiples of 16 bytes.
  const int k = 328;
  const Device device = sim::make_device();  // Or Device::cuda(0).
  const Buffer a = make_matrix(device, m * k);
  const Buffer b = make_matrix(device, n * k);
  const Buffer d = make_matrix(device, m * n);

  const Plan plan;
  const auto tiles = [](int size) { return (size + kTile - 1) / kTile; };
  const Work work{
      {.tile_rows = tiles(m), .tile_columns = tiles(n), .k_steps = tiles(k), .most_workers = 5}};
  const auto launch = [&] {
    device.load(generate(plan))({.grid = work.workers(), .block = plan.team.threads()},
                                map_of(device, a, m, k, plan.a.tile.slice()),
                                map_of(device, b, n, k, plan.b.tile.slice()),
                                map_of(device, d, m, n, plan.staging.box()), d.data(),
                                std::int64_t{n} * size_of(kType), m, n, work);
  };
  const oracle::Verdict verdict = oracle::GemmOracle{device, oracle::Reference::cpu}.check(
      {m, n, k}, {.a = a, .b = b, .d = d}, launch);
  std::cout << to_string(verdict) << '\n';
  return verdict.passed() ? 0 : 1;
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
