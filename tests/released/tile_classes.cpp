// Uses every class and function that the first release has in <ptxgen/tile/…>.

#include <iostream>
#include <numeric>
#include <vector>

#include <ptxgen/oracle.hpp>
#include <ptxgen/sim.hpp>
#include <ptxgen/tile/cluster_reduction.hpp>
#include <ptxgen/tile/epilogue.hpp>
#include <ptxgen/tile/layout.hpp>
#include <ptxgen/tile/multiply.hpp>
#include <ptxgen/tile/reduction.hpp>
#include <ptxgen/tile/ring.hpp>
#include <ptxgen/tile/shared_plan.hpp>
#include <ptxgen/tile/team.hpp>
#include <ptxgen/tile/work.hpp>
#include <ptxgen/tile/work_iterator.hpp>

namespace {

using namespace ptxgen;
using namespace ptxgen::ptx;
using namespace ptxgen::tile;

constexpr DType kType = DType::f16;
constexpr int kColumns = 80;
constexpr int kDepth = 4 * kMultiplyDepth;
constexpr int kM = 200;
constexpr int kN = 168;
constexpr int kK = 328;

struct Plan {
  TeamShape team;
  Schedule schedule;
  int stages;
  AccumulatorShape sums{.slabs = 1, .columns = kColumns};
  SharedPlan memory{};
  RingPlan ring{memory, stages};
  StagedTile a =
      ring.add(memory, "A", OperandTile{kType, Major::k, team.consumers* kSlabRows, kDepth});
  StagedTile b =
      ring.add(memory, "B", OperandTile{kType, Major::mn, kColumns, kDepth, team.cluster_rows});
  ClusterReduction::Plan parts{memory, team, sums.registers()};
  StagingPlan staging{memory, max_shared_bytes(Arch::sm_90a), team, sums, kType};
};

/// D = 2 · A · B + C / 2, with tiles split through global memory or within a cluster.
KernelSource generate_product(const Plan& plan) {
  Kernel k{"product", Arch::sm_90a};
  for (const std::string& line : plan.memory.describe()) k.add_header_line(line);
  const auto map = [&](const char* name) { return k.struct_param<TensorMap>(name).address(); };
  const ChunkMaps operands{map("a_map"), map("b_map")};
  const ChunkMaps c{map("c_map"), map("c_edge_map")};
  const OutputMatrix d{.maps = {map("d_map"), map("d_edge_map")},
                       .start = k.param<Global<u8>>("d"),
                       .pitch = k.constant<u64>(kN * size_of(kType)),
                       .rows = k.constant<u32>(kM),
                       .columns = k.constant<u32>(kN)};
  const auto counters = k.param<Global<u32>>("counters");
  const auto partials = k.param<Global<f32>>("partials");
  const Team team{k, plan.team, plan.memory};
  const WorkIterator work{team, k.struct_param<Work>("work"), /*may_split=*/true};
  const Ring ring{team, plan.ring};
  const ClusterReduction in_cluster{team, plan.parts};

  const auto produce = [&] {
    const Sharers sharers = team.same_column();
    const TileSource a{operands.map, plan.a, team.same_row()};
    const TileSource b{operands.edge_map, plan.b, sharers};
    const Segment first = work.first_segment();
    prefetch(a, work.origin_of(first, plan.a.tile.extent, kColumns).row, first.k_begin);
    work.for_each_segment([&](const Segment& segment) {
      const Coordinates origin = work.origin_of(segment, plan.a.tile.extent, kColumns);
      work.for_each_k_step(segment, [&](const Val<u32>& step) {
        const Stage stage = ring.acquire();
        stage.load(a, origin.row, step);
        stage.load(b, origin.column, step);
      });
    });
    ring.drain();
  };
  const auto consume = [&] {
    const Accumulator sums{k, plan.sums, "sum"};
    const Multiplier multiplier{team, ring, plan.a, plan.b};
    const Reduction reduction{team, work, counters, partials};
    const Epilogue epilogue{team, plan.staging};
    sums.clear();
    work.for_each_segment([&](const Segment& segment) {
      const auto finish = [&] {
        const Coordinates origin = work.origin_of(segment, plan.a.tile.extent, kColumns);
        sums.scale(k.constant<f32>(2));
        epilogue.add_scaled(sums, k.constant<f32>(0.25), c, origin);
        epilogue.add_matrix(sums, k.constant<f32>(0.25), {c, d.start, d.pitch, d.rows, d.columns},
                            origin);
        epilogue.store(sums, d, origin);
      };
      multiplier.multiply(work, segment, sums);
      if (plan.team.cluster_depth > 1) return in_cluster.combine(sums.all(), finish);
      reduction.combine(segment, sums.columns(0, 0, kColumns), finish);
    });
    epilogue.finish();
  };

  team.start([&] {
    ring.initialise();
    in_cluster.initialise();
    Epilogue::initialise(team, plan.staging);
  });
  team.split(produce, consume);
  return k.finish();
}

template <class T>
Buffer upload(const Device& device, const std::vector<T>& values) {
  Buffer buffer = device.allocate(values.size() * sizeof(T));
  device.upload(buffer, values.data(), buffer.size());
  return buffer;
}

Buffer make_matrix(const Device& device, int elements) {
  std::vector<std::uint16_t> values(elements);
  for (int i = 0; i < elements; ++i)
    values[i] = static_cast<std::uint16_t>(encode(kType, i % 13 - 6));
  return upload(device, values);
}

bool product_is_right(const Plan& plan) {
  const Device device = sim::make_device();
  const Buffer a = make_matrix(device, kM * kK);
  const Buffer b = make_matrix(device, kK * kN);
  const Buffer c = make_matrix(device, kM * kN);
  const Buffer d = make_matrix(device, kM * kN);
  const auto map = [&](const Buffer& matrix, int rows, int columns, const Box& box) {
    return device.tensor_map(
        {.start = matrix.data(),
         .element_bytes = size_of(kType),
         .axes = {{{columns, box.columns}, {rows, box.rows, columns * size_of(kType)}}},
         .swizzle_bytes = box.swizzle_bytes()});
  };
  const auto tiles = [](int size, int tile) { return (size + tile - 1) / tile; };
  const Work::Spec spec{.tile_rows = tiles(kM, plan.a.tile.extent * plan.team.cluster_rows),
                        .tile_columns = tiles(kN, kColumns),
                        .k_steps = tiles(kK, kDepth),
                        .most_workers = plan.team.cluster_depth > 1 ? 100 : 4,
                        .schedule = plan.schedule,
                        .splits = plan.team.cluster_depth};
  const Work work{spec};
  const ReductionNeeds needs = reduction_needs(work, plan.team, plan.sums.registers());
  const Buffer counters = upload(device, std::vector<char>(needs.counter_bytes));
  const Buffer partials = device.allocate(needs.partial_bytes);
  const auto launch = [&] {
    const StagingPlan& staging = plan.staging;
    device.load(generate_product(plan))(
        {.grid = work.workers() * plan.team.blocks(), .block = plan.team.threads()},
        map(a, kM, kK, plan.a.tile.slice()), map(b, kK, kN, plan.b.tile.slice()),
        map(c, kM, kN, staging.box()), map(c, kM, kN, staging.edge_box()),
        map(d, kM, kN, staging.box()), map(d, kM, kN, staging.edge_box()), d.data(),
        counters.data(), partials.data(), work);
  };
  return oracle::GemmOracle{device, oracle::Reference::cpu}
      .check({kM, kN, kK, kType, Transpose::n, Transpose::n},
             {.a = a, .b = b, .c = c, .d = d, .alpha = 2, .beta = 0.5}, launch)
      .passed();
}

constexpr int kRounds = 5;
constexpr int kWordBytes = sizeof(std::uint32_t);

/// Adds up rows of words that come through three rings: by TMA, by cp.async and by stores.
KernelSource generate_relay() {
  SharedPlan memory;
  std::vector<RingPlan> plans;
  std::vector<Region> regions;
  for (const bool by_threads : {false, true, true}) {
    plans.emplace_back(memory, 2, RingUse{by_threads, /*is_read_by_threads=*/true});
    regions.push_back(plans.back().add(memory, "words", kWarpgroupSize * kCoreRowBytes));
  }
  const Region greeting = memory.reserve_barriers("greeting", 1);
  Kernel k{"relay", Arch::sm_90a};
  const auto in = k.param<Global<u8>>("in");
  const auto out = k.param<Global<u32>>("out");
  const Team team{k, TeamShape{}, memory};
  const std::array rings{Ring{team, plans[0]}, Ring{team, plans[1]}, Ring{team, plans[2]}};
  const Shared<u64> barrier = greeting.at(team.memory, 0).as<u64>();
  const Val<u32> own = team.thread % kWarpgroupSize * kCoreRowBytes;

  team.start_early([&] {
    for (const Ring& ring : rings) ring.initialise();
    mbarrier_init(barrier, 1);
  });
  team.let_next_kernel_start();
  team.wait_for_earlier_kernels();
  const auto produce = [&] {
    team.in_producer_warp(1, [&] { mbarrier_arrive(barrier); });
    k.for_("row", 0, kRounds, 1, [&](const Val<u32>& row) {
      const Global<u8> from = in[row * regions[0].stride];
      team.in_producer_warp(0, [&] {
        const Stage stage = rings[0].acquire();
        stage.load(stage.buffer(regions[0]), from, regions[0].stride);
      });
      const Stage copied = rings[1].acquire();
      cp_async(copied.buffer(regions[1])[own], from[own], kCoreRowBytes);
      copied.commit();
      const Stage stored = rings[2].acquire();
      store(stored.buffer(regions[2])[own].as<u32>(), load(from[own].as<u32>()));
      stored.commit_stores();
    });
  };
  team.split_warpgroups(produce, [&] {
    wait_for_phase(k, "greeted", barrier, 0);
    const Var<u32> total = k.var("total", team.consumer() + team.row() + team.column());
    k.repeat(kRounds, [&] {
      for (std::size_t i = 0; i < rings.size(); ++i) {
        const Val<u32> stage = rings[i].wait();
        total.set(total + load(regions[i].at(team.memory, stage)[own].as<u32>()));
        rings[i].release(stage);
      }
    });
    store(out[mad(team.consumer_warp(), kWarpSize, team.lane)], total);
  });
  return k.finish();
}

bool relay_is_right() {
  constexpr int kSpacing = kCoreRowBytes / kWordBytes;
  const Device device = sim::make_device();
  std::vector<std::uint32_t> words(kRounds * kWarpgroupSize * kSpacing);
  std::iota(words.begin(), words.end(), 1);
  const Buffer in = upload(device, words);
  const Buffer out = device.allocate(kWarpgroupSize * kWordBytes);
  device.load(generate_relay())({.grid = 1, .block = TeamShape{}.threads()}, in.data(), out.data());
  std::vector<std::uint32_t> totals(kWarpgroupSize);
  device.download(totals.data(), out, out.size());
  for (std::size_t i = 0; i < words.size(); i += kSpacing)
    totals[i / kSpacing % kWarpgroupSize] -= 3 * words[i];
  return totals == std::vector<std::uint32_t>(kWarpgroupSize);
}

bool layouts_are_right(const Plan& plan) {
  const OperandTile& b = plan.b.tile;
  const Box panel = b.panel();
  const StagingPlan::Chunk chunk{.box = plan.staging.box()};
  const TeamShape largest{.consumers = kMostConsumers, .cluster_rows = kLargestCluster};
  b.check();
  plan.sums.check();
  largest.check();
  return register_type(kType) == Type::f16 && multiply_depth(kType) == kMultiplyDepth &&
         panel.row_bytes() == kWidestSwizzle && b.bytes() == b.panels() * panel.bytes() &&
         panel.swizzle(kWidestSwizzle) == kWidestSwizzle + kCoreRowBytes && b.can_be_sliced() &&
         b.slices() == b.sharers && b.offset_of(0, kCoreRows) == kCoreRows * kWidestSwizzle &&
         chunk.box.rows == kRowsPerWarp && plan.staging.has_edge() &&
         plan.staging.buffers_per_warp() == plan.staging.chunks() &&
         plan.sums.rows() == kSlabRows && plan.ring.stages() == plan.stages &&
         plan.a.buffers.offset % SharedPlan::kAlignment == 0 &&
         plan.memory.bytes() > plan.parts.inboxes.offset && plan.parts.barriers.count > 0 &&
         largest.consumer_warps() == kMostConsumers * kWarpsPerWarpgroup &&
         largest.consumer_registers() > largest.registers_at_entry() &&
         kLargestTile < kWidestTile && kMaxSharesPerTile >= kLargestCluster;
}

}  // namespace

int main() try {
  const Plan multicast{{.consumers = 2, .cluster_rows = 2}, Schedule::stream_k, 3};
  const Plan in_cluster{{.consumers = 1, .cluster_depth = 3}, Schedule::split_k, 4};
  int failures = 0;
  for (const auto& [name, is_right] : {std::pair{"layouts", layouts_are_right(multicast)},
                                       {"Stream-K with multicast", product_is_right(multicast)},
                                       {"split-K in a cluster", product_is_right(in_cluster)},
                                       {"rings of plain bytes", relay_is_right()}}) {
    std::cout << name << (is_right ? ": right\n" : ": WRONG\n");
    failures += is_right ? 0 : 1;
  }
  return failures;
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
