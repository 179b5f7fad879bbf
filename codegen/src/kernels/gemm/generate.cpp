// The Stream-K GEMM for sm_90a. In each block, one thread loads tiles of A and B into a ring while
// the consumer warpgroups multiply them and write the results.

#include <fmt/format.h>

#include <ptxgen/detail/gemm/blueprint.hpp>

namespace ptxgen {
namespace {

using namespace ptx;
using namespace tile;
using gemm_detail::GemmBlueprint;

struct Parameters {
  Val<u64> a;
  Val<u64> b;
  ChunkMaps c;
  OutputMatrix d;
  StructParam work;
  Val<f32> alpha;  ///< Zero when there is no product to compute; A and B then have no maps.
  Val<f32> beta;   ///< Zero when C has none.
  Global<u32> counters;
  Global<f32> partials;
};

Parameters declare_parameters(Kernel& k) {
  const auto map = [&](std::string_view name) {
    using namespace gemm_detail;
    return k.struct_param(name, kTensorMapBytes, kTensorMapAlignment).address().named(name);
  };
  return {.a = map("a_map"),
          .b = map("b_map"),
          .c = {map("c_map"), map("c_edge_map")},
          .d = {.maps = {map("d_map"), map("d_edge_map")},
                .start = k.param<Global<u8>>("d"),
                .pitch = k.param<u64>("d_pitch"),
                .rows = k.param<u32>("d_rows"),
                .columns = k.param<u32>("d_columns")},
          .work = k.struct_param<WorkParameter>("work"),
          .alpha = k.param<f32>("alpha"),
          .beta = k.param<f32>("beta"),
          .counters = k.param<Global<u32>>("counters"),
          .partials = k.param<Global<f32>>("partials")};
}

/// What both roles work with.
struct Block {
  const GemmBlueprint& plan;
  const Parameters& in;
  const Team& team;
  const Ring& ring;
  const WorkIterator& work;
  Val<pred> has_product;

  [[nodiscard]] Coordinates origin_of(const Segment& segment) const {
    return work.origin_of(segment, plan.a.tile.extent, plan.b.tile.extent);
  }
};

void load_tiles(const Block& block) {
  const TileSource a{block.in.a, block.plan.a, block.team.same_row()};
  const TileSource b{block.in.b, block.plan.b, block.team.same_column()};
  block.work.for_each_segment([&](const Segment& segment) {
    const Coordinates origin = block.origin_of(segment);
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage stage = block.ring.acquire();
      // The shared tile goes first, since two blocks wait for it.
      const bool b_first = block.plan.b.tile.sharers > block.plan.a.tile.sharers;
      if (b_first) stage.load(b, origin.column, step);
      stage.load(a, origin.row, step);
      if (!b_first) stage.load(b, origin.column, step);
    });
  });
  block.ring.drain();
}

void write_tile(const Block& block, const Epilogue& epilogue, const Accumulator& sums,
                const Coordinates& origin) {
  Kernel& k = block.team.k;
  const Parameters& in = block.in;
  k.comment("Scale by alpha");
  k.if_(in.alpha != 1.0F, [&] { sums.scale(in.alpha); });
  k.comment("Add beta times C");
  k.if_(in.beta != 0.0F, [&] { epilogue.add_scaled(sums, in.beta, in.c, origin); });
  k.comment("Write D");
  epilogue.store(sums, in.d, origin);
}

void multiply_tiles(const Block& block) {
  Kernel& k = block.team.k;
  const Accumulator sums{k, block.plan.sums};
  const Multiplier multiplier{block.team, block.ring, block.plan.a, block.plan.b};
  const Reduction reduction{block.team, block.work, block.in.counters, block.in.partials};
  const Epilogue epilogue{block.team, block.plan.staging};
  block.work.for_each_segment([&](const Segment& segment) {
    k.if_else(
        block.has_product, [&] { multiplier.multiply(block.work, segment, sums); },
        [&] { sums.clear(); });
    reduction.combine(segment, sums.all(),
                      [&] { write_tile(block, epilogue, sums, block.origin_of(segment)); });
  });
  epilogue.finish();
}

void write_header(Kernel& k, const GemmProblem& problem, const GemmConfig& config,
                  const GemmBlueprint& plan) {
  k.add_header_line(fmt::format("{}: D = alpha * op(A) * op(B) + beta * C, summed in f32",
                                gemm_detail::kernel_name(problem)));
  if (problem.layout == Layout::column_major) {
    k.add_header_line("It computes the transpose, so the caller's A and B change places below.");
  }
  k.add_header_line(to_string(config));
  k.add_header_line("");
  for (const std::string& line : plan.memory.describe()) k.add_header_line(line);
}

}  // namespace

KernelSource generate_gemm(const GemmProblem& problem, const GemmConfig& config, Arch arch) {
  gemm_detail::check_problem(problem, arch);
  if (const auto fault = gemm_detail::config_fault(problem, config, max_shared_bytes(arch))) {
    throw Error{*fault};
  }
  const GemmBlueprint plan{problem, config, max_shared_bytes(arch)};

  Kernel k{gemm_detail::kernel_name(problem), arch};
  write_header(k, problem, config, plan);
  const Parameters in = declare_parameters(k);
  const Team team{k, plan.team, plan.memory};
  const WorkIterator work{team, in.work, config.schedule != Schedule::data_parallel};
  const Ring ring{team, plan.ring};
  const Block block{plan, in, team, ring, work, (in.alpha != 0.0F).named("has_product")};

  team.start([&] {
    k.if_(block.has_product, [&] {
      prefetch_tensor_map(in.a);
      prefetch_tensor_map(in.b);
    });
    prefetch_tensor_map(in.d.maps.map);
    ring.initialise();
    Epilogue::initialise(team, plan.staging);
  });
  team.split([&] { k.if_(block.has_product, [&] { load_tiles(block); }); },
             [&] { multiply_tiles(block); });
  return k.finish();
}

}  // namespace ptxgen
