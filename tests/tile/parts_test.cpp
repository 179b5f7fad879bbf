#include <cmath>

#include <ptxgen/ptx/math.hpp>
#include <ptxgen/tile/finish.hpp>
#include <ptxgen/tile/promotion.hpp>
#include <ptxgen/tile/register_operands.hpp>
#include <ptxgen/tile/rows.hpp>
#include <ptxgen/tile/shared_tile.hpp>

#include "device/fixture.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;
using namespace tile;

/// A block with two tiles that no ring fills.
struct Bench {
  Bench(const OperandTile& first, const OperandTile& second)
      : a{first, memory.reserve("A", 1, first.bytes(), SharedPlan::kAlignment)},
        b{second, memory.reserve("B", 1, second.bytes(), SharedPlan::kAlignment)} {}

  SharedPlan memory;
  StagedTile a;
  StagedTile b;
  Kernel k{"bench", Arch::sm_90a};
  Team team{k, {.consumers = 1}, memory};
  Val<u32> zero = k.constant<u32>(0);
};

constexpr int kColumns = 24;
constexpr int kDepth = 32;

int element(int mn, int k) { return (3 * mn + k * k) % 7; }

/// Threads write both tiles with element(). `multiply` sets the sums, which come back row by row.
std::vector<float> product_of(Major major,
                              const std::function<void(Bench&, const Sums&)>& multiply) {
  Bench bench{{DType::f16, major, kSlabRows, kDepth}, {DType::f16, major, kColumns, kDepth}};
  Kernel& k = bench.k;
  const Team& team = bench.team;
  const auto out = k.param<Global<u8>>("out");
  for (const StagedTile& staged : {bench.a, bench.b}) {
    k.for_("i", team.thread, staged.tile.extent * kDepth, team.shape.threads(),
           [&](const Val<u32>& i) {
             const Val<u32> mn = i / kDepth;
             const Val<u32> along = i % kDepth;
             store(staged.buffers.at(team.memory, 0)[byte_offset(staged.tile, mn, along)].as<f16>(),
                   convert<f16>((mn * 3 + along * along) % 7));
           });
  }
  fence_proxy_async(k);
  k.sync_threads();
  team.split([] {},
             [&] {
               const Sums sums = make_core(team, bench.a, bench.b)->make_sums({1, kColumns}, "sum");
               multiply(bench, sums);
               write_sums(sums,
                          {out, DType::f32, k.constant<u32>(kSlabRows), k.constant<u32>(kColumns),
                           k.constant<u64>(kColumns * sizeof(float))});
             });
  const Device device = open_test_device();
  std::vector<float> result(kSlabRows * kColumns);
  const Buffer buffer = device.allocate(result.size() * sizeof(float));
  device.load(k.finish())({.grid = 1, .block = team.shape.threads()}, buffer.data());
  device.download(result.data(), buffer, buffer.size());
  return result;
}

std::vector<float> expected_product(const std::function<int(int row, int k)>& weight) {
  std::vector<float> all(kSlabRows * kColumns);
  for (int i = 0; i < std::ssize(all); ++i) {
    for (int k = 0; k < kDepth; ++k)
      all[i] += static_cast<float>(weight(i / kColumns, k) * element(i / kColumns, k) *
                                   element(i % kColumns, k));
  }
  return all;
}

TEST_CASE("a tile's descriptors find what threads have written at its offsets") {
  for (const Major major : {Major::k, Major::mn}) {
    const auto by_hand = [](Bench& bench, const Sums& sums) {
      const Descriptors a{bench.team, bench.a, "a"};
      const Descriptors b = Descriptors{bench.team, bench.b, "b"}.in_stage(bench.zero);
      wgmma_fence(bench.k);
      for (int k = 0; k < kDepth; k += kMultiplyDepth)
        wgmma(Type::f16, sums.accumulator().all(), a.at(0, k), b.at(0, k), k != 0);
      wgmma_commit_group(bench.k);
      wgmma_wait_group(bench.k, 0);
    };
    CHECK(product_of(major, by_hand) == expected_product([](int, int) { return 1; }));
  }
}

TEST_CASE("a promotion gives each part of K its own scale for each row") {
  const auto in_parts = [](Bench& bench, const Sums& sums) {
    const auto core = make_core(bench.team, bench.a, bench.b);
    const Promotion promotion{sums, AccumulatorShape{1, kCoreRows}};
    sums.clear();
    for (const ProductPart& part : promotion.parts(kDepth, kMultiplyDepth)) {
      core->start(promotion.target(), bench.zero, bench.zero, false, part);
      core->wait();
      std::vector<Val<f32>> scales;
      per_row(sums, "unused", 0).for_each([&](const Sum& row) {
        scales.push_back(convert<f32>(row.row() + part.k));
      });
      promotion.add(part, scales);
    }
  };
  CHECK(product_of(Major::k, in_parts) ==
        expected_product([](int row, int k) { return row + k / kMultiplyDepth * kMultiplyDepth; }));
}

TEST_CASE("the same expression of running sums has a new value after each product") {
  const auto twice = [](Bench& bench, const Sums& sums) {
    const auto core = make_core(bench.team, bench.a, bench.b);
    const Sums running = core->make_sums({1, kColumns}, "running");
    sums.clear();
    for (const bool accumulates : {false, true}) {
      core->start(running, bench.zero, bench.zero, accumulates);
      core->wait();
      sums.map([&](const Sum& sum) { return sum.value + running[sum] * convert<f32>(sum.row()); });
    }
  };
  CHECK(product_of(Major::k, twice) == expected_product([](int row, int) { return 3 * row; }));
}

TEST_CASE("fast_exp2_ftz differs from fast_exp2 only where the result is subnormal") {
  const auto with = [](const auto& exp2) {
    return product_of(Major::k, [&](Bench&, const Sums& sums) {
      sums.map(
          [&](const Sum& sum) { return exp2(convert<f32>(sum.row()) * -2.25F, Where::here()); });
    });
  };
  const std::vector<float> full = with(fast_exp2);
  const std::vector<float> flushed = with(fast_exp2_ftz);
  CHECK(std::fpclassify(full.back()) == FP_SUBNORMAL);
  for (std::size_t i = 0; i < full.size(); i += kColumns)
    CHECK(flushed[i] == (std::isnormal(full[i]) ? full[i] : 0));
}

TEST_CASE("the tile layer refuses operands that do not fit together") {
  Bench bench{{DType::bf16, Major::k, kSlabRows, 64}, {DType::bf16, Major::k, 40, 32}};
  const Val<u32>& zero = bench.zero;
  const auto core = make_core(bench.team, bench.a, bench.b);
  const Sums sums = core->make_sums({1, 40}, "sum");
  const Sums square = core->make_sums({1, 32}, "square");
  CHECK_REFUSED("A has 64 and B has 32", core->start(sums, zero, zero, true));
  CHECK_REFUSED("A is missing", make_core(bench.team, {}, bench.b)->start(sums, zero, zero, true));
  CHECK_REFUSED("A is f16 and B is bf16",
                core->start(sums, to_fragments(square, DType::f16), zero, true));
  CHECK_REFUSED("A has 16 and B has 32",
                core->start(sums, to_fragments(core->make_sums({1, 16}, "x"), DType::bf16), zero,
                            true, {.k = 32}));
  const Fragments a = to_fragments(square, DType::bf16);
  CHECK_REFUSED("the sums have 2 slabs", core->start(core->make_sums({2, 40}, "x"), a, zero, true));
  CHECK_REFUSED("40 columns from 8 on", core->start(sums, a, zero, true, {.column = 8}));
  CHECK_REFUSED("K is 40, but must be a multiple of 16 for bf16", to_fragments(sums, DType::bf16));
  CHECK_REFUSED("only as tf32", to_fragments(square, DType::f32));
  CHECK_REFUSED("do not divide 1 by 40", Promotion{sums, AccumulatorShape{1, 16}});
  CHECK_REFUSED("have none in row", sums.map([&](const Sum& sum) { return square[sum]; }));
  CHECK_REFUSED("not laid out as an Accumulator's", row_max(row_max(sums)));
  CHECK_REFUSED("with a pitch",
                write_sums(sums, {bench.k.param<Global<u8>>("out"), DType::f32, zero, zero}));
}

}  // namespace
}  // namespace ptxgen::test
