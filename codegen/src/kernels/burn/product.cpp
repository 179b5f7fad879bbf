// The products: the GEMM's loads and K loops, with every sum compared before it is stored.

#include <map>

#include <ptxgen/detail/burn/plan.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/tile/finish.hpp>

#include "kernels/burn/witness.hpp"
#include "kernels/gemm/block.hpp"

namespace ptxgen::burn_detail {
namespace {

using namespace gemm_detail;
using namespace ptx;
using namespace tile;

struct Parameters {
  Global<u8> ledger;
  Global<Dynamic> expected;
  Val<u32> passes;
};

void check_tile(const Block& block, const Witness& witness, const Global<Dynamic>& expected,
                const Sums& sums) {
  block.k.comment("Compare the sums with the host's");
  const Coordinates& own = sums.first;
  const Global<Dynamic> first = expected[own.column % kPeriodOfB];
  std::map<int, Global<Dynamic>> rows;
  for (std::size_t i = 0; i < sums.values.size(); ++i) {
    const auto [row, column] = sums.offsets[i];
    if (!rows.contains(row))
      rows.emplace(row, first[(own.row + row) % kPeriodOfA * kExpectedColumns]);
    const Value sum{sums.values[i].handle()};
    if (i == 0) sums.values[i].set(witness.tampered(sum));
    witness.expect(sum, load(rows.at(row)[column]), row * kLargestTile + column);
  }
  witness.report([&](const Val<u32>& tag) {
    const TensorArgument& d = block.in.d;
    const Global<u8> row = d.start({})[convert<u64>(own.row + tag / kLargestTile) * d.pitch()];
    return row.as(expected.element_type())[own.column + tag % kLargestTile];
  });
}

void multiply_and_check(const Block& block, const Consumer& consumer, const Parameters& in) {
  Kernel& k = block.k;
  const Witness witness{k, in.ledger, own_sm(k), block.team.thread == kWarpgroupSize,
                        in.expected.element_type()};
  k.repeat(in.passes, [&] {
    block.work.for_each_segment([&](const Segment& segment) {
      consumer.multiply(segment);
      const Sums sums = consumer.sums.at(block.place_of(segment).first());
      check_tile(block, witness, in.expected, sums);
      k.comment("Write D");
      write_sums(sums, {block.in.d.start({}), block.plan.sum_type, block.in.rows, block.in.columns,
                        block.in.d.pitch()});
    });
  });
  witness.sign_off(convert<u64>(in.passes) * (block.plan.a.tile.extent * block.plan.b.tile.extent));
  if (block.tensor_memory) block.tensor_memory->free();
}

}  // namespace

KernelSource generate_product(const ProductPlan& plan) {
  if (plan.is_e2m1() && !multiplies_e2m1(plan.arch, plan.config.native)) {
    fail(ErrorCode::unsupported, "fp4_e2m1 has a kernel for sm_120a, but the target is {}",
         to_string(plan.arch));
  }
  const GemmBlueprint blueprint{plan.problem, plan.config, plan.arch};
  const std::string name = formatted("burn_{}", to_string(plan.profile));
  Kernel k{name, blueprint.target};
  k.add_header_line(name + ": computes D = A * B again and again, and checks every sum");
  describe(k, to_string(plan.config), blueprint.memory);

  const Parameters in{k.param<Global<u8>>("ledger"),
                      k.pointer_param("expected", register_type(blueprint.sum_type)),
                      k.param<u32>("passes")};
  const Block block{k, plan.problem, blueprint, /*may_split=*/false, plan.is_e2m1()};
  block.start_early();
  block.team.let_next_kernel_start();
  block.team.wait_for_earlier_kernels();
  block.team.split_warpgroups(
      [&] {
        k.repeat(in.passes, [&] { load_tiles(block); });
        if (block.tensor_memory)
          block.tensor_memory->in_issuer(
              [&] { k.repeat(in.passes, [&] { issue_products(block); }); });
      },
      [&] { multiply_and_check(block, Consumer{block}, in); });
  return k.finish();
}

KernelSource generate_product_check(DType sum_type) {
  constexpr int kLoadsInFlight = 4;
  const std::string name = formatted("burn_check_{}", to_string(sum_type));
  Kernel k{name, Arch::sm_80};
  k.add_header_line(name + ": compares a row of D in memory with the host's");
  k.set_block_size(kThreads);
  const auto ledger = k.param<Global<u8>>("ledger");
  const auto expected = k.pointer_param("expected", register_type(sum_type));
  const auto d = k.pointer_param("d", register_type(sum_type));
  const auto columns = k.param<u32>("columns");

  const Val<u32> row = k.block_index().named("row");
  const Val<u32> thread = k.thread_index().named("thread");
  const Witness witness{k, ledger, k.constant<u32>(kUnknownSm), thread == 0, d.element_type()};
  const Global<Dynamic> results = d[row * columns];
  const Global<Dynamic> right = expected[row % kPeriodOfA * kExpectedColumns];
  k.for_("first", thread, columns, kLoadsInFlight * kThreads, [&](const Val<u32>& first) {
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const Val<u32> column = min(first + i * kThreads, columns - 1);
      const Value result = load(results[column]);
      witness.expect(i == 0 ? witness.tampered(result) : result, load(right[column % kPeriodOfB]),
                     column);
    }
  });
  witness.report([&](const Val<u32>& column) { return results[column]; });
  return k.finish();
}

}  // namespace ptxgen::burn_detail
