// The reduction by a second kernel: what the product leaves in the workspace, and the kernel that
// adds it up. That spreads over all SMs what the last block would do alone.

#include <bit>

#include <ptxgen/support/fail.hpp>

#include "kernels/gemm/block.hpp"
#include "kernels/gemm/output.hpp"

namespace ptxgen {
namespace gemm_detail {
namespace {

using namespace ptx;
using tile::kWarpSize;

constexpr int kVector = 4;

/// How many fragments a matrix has down and across.
Coordinates count_fragments(const StructParam& operands) {
  return {(operands.field<u32>(offsetof(Operands, rows)) + (kFragmentRows - 1)) / kFragmentRows,
          (operands.field<u32>(offsetof(Operands, columns)) + (kFragmentColumns - 1)) /
              kFragmentColumns};
}

/// Each of the lanes that share a vector adds every so many of its parts. Their order is fixed.
void add_parts(Kernel& k, const StructParam& operands, const Val<u32>& vector, const Sums& sums) {
  constexpr int kAtOnce = 8;
  const TensorArgument partials{operands, offsetof(Operands, partials)};
  const auto parts = operands.field<u32>(offsetof(Operands, parts));
  const auto shift = operands.field<u32>(offsetof(Operands, lane_shift));
  const Val<u32> sharers = (k.constant<u32>(kWarpSize) >> shift).named("sharers");
  const Global<u8> own = partials.start({})[convert<u64>(vector) * kVectorBytes];
  const Val<u32> own_parts =
      select(vector < operands.field<u32>(offsetof(Operands, vectors)), parts, 0);

  sums.clear();
  griddepcontrol_wait(k);
  k.for_("part", lane_index(k) >> shift, own_parts, sharers * kAtOnce, [&](const Val<u32>& first) {
    std::vector<std::vector<Val<f32>>> terms;
    for (int i = 0; i < kAtOnce; ++i) {
      const Val<u32> part = mad(sharers, i, first);
      terms.push_back(
          load_v4_if(part < parts, own[convert<u64>(part) * partials.batch_bytes()].as<f32>()));
    }
    for (const std::vector<Val<f32>>& term : terms) {
      for (int i = 0; i < kVector; ++i) sums.values[i].set(sums.values[i] + term[i]);
    }
  });
  sync_warp(k);
  const Val<pred> starts_line = vector % (kL2LineBytes / kVectorBytes) == 0;
  k.if_(starts_line & (operands.field<u32>(offsetof(Operands, discards)) != 0), [&] {
    k.for_("read", lane_index(k) >> shift, own_parts, sharers, [&](const Val<u32>& part) {
      k.instruction("discard.global.L2",
                    {own[convert<u64>(part) * partials.batch_bytes()], kL2LineBytes});
    });
  });
  k.for_("level", shift, std::countr_zero(unsigned{kWarpSize}), 1, [&](const Val<u32>& level) {
    const Val<u32> partner = k.constant<u32>(1) << level;
    for (const Var<Dynamic>& sum : sums.values) sum.set(sum + shuffle_xor(Value{sum}, partner));
  });
}

}  // namespace

void store_part(const Block& block, const Sums& sums, const TilePlace& place,
                const Val<u32>& part) {
  Kernel& k = block.team.k;
  k.comment("Leave this part to the reduction kernel");
  const Coordinates count = count_fragments(block.operands);
  const Val<u32> first_row = (place.origin.row + sums.own.row) / kFragmentRows;
  const Val<u32> column = place.origin.column / kFragmentColumns;
  const Global<u8> start = TensorArgument{block.operands, offsetof(Operands, partials)}.start(
      part)[block.team.lane * kVectorBytes];

  const std::size_t in_slab = sums.values.size() / block.plan.sums.slabs;
  for (std::size_t first = 0; first < sums.values.size(); first += in_slab) {
    const Val<u32> row = first_row + sums.offsets[first].row / kFragmentRows;
    const Val<pred> has_row = (row >= place.first.row / kFragmentRows) & (row < count.row);
    const Val<u32> left = select(has_row, count.column - min(column, count.column), 0);
    const Val<u32> line = place.member ? mad(*place.member, count.row, row) : row;
    const Global<u8> to = start[convert<u64>(mad(line, count.column, column)) * kFragmentBytes];
    for (std::size_t i = 0; i < in_slab / kVector; ++i) {
      k.if_(left > i, [&] {
        store_vector(to[i * kFragmentBytes].as(Type::f32),
                     std::span{sums.values}.subspan(first + i * kVector, kVector));
      });
    }
  }
}

}  // namespace gemm_detail

KernelSource generate_gemm_reduction(const GemmProblem& problem, const GemmConfig& config,
                                     Arch arch, const GemmEpilogue& epilogue) {
  using namespace gemm_detail;
  check_problem(problem, arch);
  if (const auto fault = config_fault(problem, config, arch)) throw Error{*fault};
  require(config.reduction == GemmReduction::kernel,
          "the config is {}, which has no reduction kernel", to_string(config));

  Kernel k{kernel_name(problem) + "_reduction", arch};
  k.add_header_line("Adds up the parts that the product has left, and finishes D");
  k.set_block_size(kReductionThreads);
  const StructParam operands = k.struct_param<Operands>("operands");
  griddepcontrol_launch_dependents(k);

  const auto shift = operands.field<u32>(offsetof(Operands, lane_shift));
  const Val<u32> in_warp = lane_index(k) & ((k.constant<u32>(1) << shift) - 1);
  const Val<u32> vector =
      ((k.global_thread_index() / kWarpSize << shift) + in_warp).named("vector");
  const Coordinates count = count_fragments(operands);
  const Val<u32> line = vector / kWarpSize / count.column;
  const Val<u32> member = line / count.row;
  const Coordinates corner{(line - member * count.row) * kFragmentRows,
                           (vector / kWarpSize - line * count.column) * kFragmentColumns};
  const Val<u32> zero = k.constant<u32>(0);
  Sums sums{registers(k, "sum", Type::f32, kVector),
            place_in_fragment({zero, zero}, vector % kWarpSize),
            {}};
  add_fragment(sums.offsets, 0, 0);

  add_parts(k, operands, vector, sums);
  const View view{problem, config.swapped};
  const Output::Context context{k, problem, view, epilogue, operands};
  k.if_((in_warp == lane_index(k)) & (vector < operands.field<u32>(offsetof(Operands, vectors))),
        [&] {
          Output{context, sums, corner, zero,
                 problem.batch == 1 ? std::nullopt : std::optional{member}}
              .finish();
        });
  return k.finish();
}

}  // namespace ptxgen
