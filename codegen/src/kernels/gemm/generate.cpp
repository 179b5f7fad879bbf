// The Stream-K GEMM. In each block, a producer loads tiles of A and B into a ring while the
// consumer warpgroups multiply them and write the results.

#include "kernels/gemm/block.hpp"
#include "kernels/gemm/output.hpp"
#include "kernels/gemm/prefetch.hpp"

#include <ptxgen/support/format.hpp>

namespace ptxgen {
namespace {

using namespace gemm_detail;
using namespace ptx;
using namespace tile;

ChunkMaps chunk_maps(Kernel& k, const std::string& matrix, const StagingPlan& staging) {
  const Val<u64> map = map_parameter(k, matrix + "_map");
  return {map, staging.has_edge() ? map_parameter(k, matrix + "_edge_map") : map};
}

struct OutputMaps {
  ChunkMaps c;
  ChunkMaps d;
};

/// Finishes whole tiles: through shared memory and TMA where the plan has that.
class TileWriter {
 public:
  TileWriter(const Block& block, const Output::Context& context,
             const std::optional<OutputMaps>& maps)
      : block_{block}, context_{context} {
    if (maps && block.plan.staging)
      staged_.emplace(Staged{*maps, {block.team, *block.plan.staging}});
  }

  void write(const Sums& sums, const TilePlace& place) const {
    const Output output{context_, sums, place.origin, place.first.row, place.member};
    if (!staged_ || !sums.accumulator) return output.finish();
    Kernel& k = context_.k;
    const Staged& staged = *staged_;
    const Accumulator& accumulator = *sums.accumulator;
    output.scale();
    k.comment("Add beta times C");
    const Val<f32> beta = context_.scalar(offsetof(Operands, beta)).as<f32>();
    k.if_(beta != 0.0F, [&] {
      const OutputMatrix c =
          matrix(staged.maps.c, offsetof(Operands, c), offsetof(Operands, c_has_maps), place);
      staged.epilogue.add_matrix(accumulator, beta, c, place.origin);
    });
    output.apply_epilogue();
    k.comment("Write D");
    const OutputMatrix d =
        matrix(staged.maps.d, offsetof(Operands, d), offsetof(Operands, d_has_maps), place);
    const bool may_have_moved = block_.plan.waits_for_tma();
    staged.epilogue.store(accumulator, d, place.origin,
                          may_have_moved ? std::optional{place.first} : std::nullopt);
  }

  void finish() const {
    if (staged_) staged_->epilogue.finish();
  }

 private:
  struct Staged {
    OutputMaps maps;
    Epilogue epilogue;
  };

  [[nodiscard]] OutputMatrix matrix(const ChunkMaps& maps, std::size_t offset, std::size_t has_maps,
                                    const TilePlace& place) const {
    const TensorArgument tensor{block_.operands, offset};
    return {.maps = {maps.map, maps.edge_map, place.member},
            .start = tensor.start(place.member),
            .pitch = tensor.pitch(),
            .rows = block_.word(offsetof(Operands, rows)),
            .columns = block_.word(offsetof(Operands, columns)),
            .has_maps = block_.word(has_maps) != 0};
  }

  const Block& block_;
  const Output::Context& context_;
  std::optional<Staged> staged_;
};

/// Brings the parts of a split tile together, and has the tile written if that happens here.
void combine(const Block& block, GemmReduction reduction, const Segment& segment, const Sums& sums,
             const TileWriter& writer) {
  const auto write = [&] { writer.write(sums, block.place_of(segment)); };
  if (block.plan.cluster_sums && sums.accumulator)
    return ClusterReduction{block.team, *block.plan.cluster_sums}.combine(sums.accumulator->all(),
                                                                          write);
  if (reduction == GemmReduction::kernel) {
    const Val<u32> parts = block.word(offsetof(Operands, parts));
    return block.team.k.if_else(parts == 1, write, [&] {
      store_part(block, sums, block.place_of(segment), segment.share - segment.tile * parts);
    });
  }
  Reduction{block.team, block.work, block.operands.field<Global<u32>>(offsetof(Operands, counters)),
            TensorArgument{block.operands, offsetof(Operands, partials)}.start({}).as<f32>()}
      .combine(segment, sums.values, write);
}

void multiply_tiles(const Block& block, GemmReduction reduction, const TileWriter& writer) {
  const std::unique_ptr<Products> products = products_for(block);
  block.team.wait_for_earlier_kernels();
  block.work.for_each_segment([&](const Segment& segment) {
    products->multiply(segment);
    combine(block, reduction, segment, products->sums(), writer);
  });
  writer.finish();
}

void write_header(Kernel& k, const GemmProblem& problem, const GemmConfig& config,
                  const GemmBlueprint& plan) {
  k.add_header_line(formatted("{}: D = alpha * op(A) * op(B) + beta * C, summed in {}",
                              kernel_name(problem), to_string(plan.sum_type)));
  if (plan.view.a.operand != GemmOperand::a) {
    k.add_header_line("It computes the transpose, so the caller's A and B change places below.");
  }
  k.add_header_line(to_string(config));
  k.add_header_line("");
  for (const std::string& line : plan.memory.describe()) k.add_header_line(line);
}

}  // namespace

KernelSource generate_gemm(const GemmProblem& problem, const GemmConfig& config, Arch arch,
                           const GemmEpilogue& epilogue) {
  check_problem(problem, arch);
  if (const auto fault = config_fault(problem, config, arch)) throw Error{*fault};
  const GemmBlueprint plan{problem, config, arch};

  Kernel k{kernel_name(problem), plan.target};
  write_header(k, problem, config, plan);
  const StructParam operands = k.struct_param<Operands>("operands");
  const StructParam work_parameter = k.struct_param<WorkParameter>("work");
  std::optional<OperandMaps> maps;
  if (plan.uses_tma()) maps = {map_parameter(k, "a_map"), map_parameter(k, "b_map")};
  std::optional<OutputMaps> output_maps;
  if (plan.staging)
    output_maps = {chunk_maps(k, "c", *plan.staging), chunk_maps(k, "d", *plan.staging)};

  const Team team{k, plan.team, plan.memory};
  const WorkIterator work{team, work_parameter, config.schedule != Schedule::data_parallel};
  const Ring ring{team, plan.ring};
  const Block block{problem, plan, operands, team, ring, work};
  const Output::Context context{k, problem, plan.view, epilogue, operands};

  team.start_early([&] {
    if (maps) {
      prefetch_tensor_map(maps->a);
      prefetch_tensor_map(maps->b);
    }
    ring.initialise();
    if (plan.cluster_sums) ClusterReduction{team, *plan.cluster_sums}.initialise();
    if (plan.staging && output_maps) {
      k.if_(block.word(offsetof(Operands, d_has_maps)) != 0,
            [&] { prefetch_tensor_map(output_maps->d.map); });
      Epilogue::initialise(team, *plan.staging);
    }
  });
  team.let_next_kernel_start();
  team.split_warpgroups(
      [&] {
        if (!plan.waits_for_tma()) return load_tiles(block, maps);
        // As two ifs, this costs the loads their uniform registers, and deep products 3%.
        k.if_else(
            team.warp == 0, [&] { load_tiles(block, maps); }, [&] { prefetch_first_steps(block); });
      },
      [&] {
        multiply_tiles(block, config.reduction, {block, context, output_maps});
      });
  return k.finish();
}

}  // namespace ptxgen
