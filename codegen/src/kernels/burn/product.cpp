// The products: the GEMM's loads and K loops, with every sum compared before it is stored.

#include <map>

#include <ptxgen/detail/burn/plan.hpp>
#include <ptxgen/support/fail.hpp>

#include "kernels/burn/witness.hpp"
#include "kernels/gemm/block.hpp"
#include "kernels/gemm/output.hpp"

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
                const Sums& sums, const Coordinates& origin) {
  block.team.k.comment("Compare the sums with the host's");
  const Coordinates own{origin.row + sums.own.row, origin.column + sums.own.column};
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
    const TensorArgument d{block.operands, offsetof(Operands, d)};
    const Global<u8> row = d.start({})[convert<u64>(own.row + tag / kLargestTile) * d.pitch()];
    return row.as(expected.element_type())[own.column + tag % kLargestTile];
  });
}

void multiply_and_check(const Block& block, const Products& products, const Parameters& in) {
  Kernel& k = block.team.k;
  const Witness witness{k, in.ledger, own_sm(k), block.team.thread == kWarpgroupSize,
                        in.expected.element_type()};
  const GemmEpilogue none;
  const Output::Context context{k, block.problem, block.plan.view, none, block.operands};
  k.repeat(in.passes, [&] {
    block.work.for_each_segment([&](const Segment& segment) {
      products.multiply(segment);
      const Coordinates origin = block.place_of(segment).first;
      check_tile(block, witness, in.expected, products.sums(), origin);
      Output{context, products.sums(), origin, origin.row, {}}.store();
    });
  });
  witness.sign_off(convert<u64>(in.passes) * (block.plan.a.tile.extent * block.plan.b.tile.extent));
}

}  // namespace

KernelSource generate_product(const ProductPlan& plan) {
  if (plan.is_e2m1() && plan.arch != Arch::sm_120a) {
    fail(ErrorCode::unsupported, "fp4_e2m1 has a kernel for sm_120a, but the target is {}",
         to_string(plan.arch));
  }
  const GemmBlueprint blueprint{plan.problem, plan.config, plan.arch};
  const std::string name = formatted("burn_{}", to_string(plan.profile));
  Kernel k{name, blueprint.target};
  k.add_header_line(name + ": computes D = A * B again and again, and checks every sum");
  k.add_header_line(to_string(plan.config));
  k.add_header_line("");
  for (const std::string& line : blueprint.memory.describe()) k.add_header_line(line);

  const Parameters in{k.param<Global<u8>>("ledger"),
                      k.pointer_param("expected", register_type(blueprint.sum_type)),
                      k.param<u32>("passes")};
  const StructParam operands = k.struct_param<Operands>("operands");
  const StructParam work_parameter = k.struct_param<WorkParameter>("work");
  std::optional<OperandMaps> maps;
  if (blueprint.uses_tma()) maps = {map_parameter(k, "a_map"), map_parameter(k, "b_map")};

  const Team team{k, blueprint.team, blueprint.memory};
  const WorkIterator work{team, work_parameter, /*may_split=*/false};
  const Ring ring{team, blueprint.ring};
  const Block block{plan.problem, blueprint, operands, team, ring, work};
  team.start([&] { ring.initialise(); });
  team.split_warpgroups([&] { k.repeat(in.passes, [&] { load_tiles(block, maps); }); },
                        [&] {
                          multiply_and_check(
                              block, *(plan.is_e2m1() ? e2m1_products : products_for)(block), in);
                        });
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
