// The decode kernel. Weights are the tensor cores' first operand and tokens their second, so few
// tokens waste little. A producer fills a ring for each, and the consumers unpack and multiply.

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/support/format.hpp>

#include "kernels/decode/output.hpp"
#include "kernels/decode/products.hpp"
#include "kernels/decode/unpack.hpp"

namespace ptxgen {
namespace {

using namespace decode_detail;
using namespace ptx;
using namespace tile;

/// A consumer's K loop. It unpacks each piece of the weights while the piece before is multiplied.
class WeightMultiplier {
 public:
  WeightMultiplier(const Block& block, const Accumulator& sums)
      : block_{block},
        plan_{block.plan},
        k_{block.team.k},
        sums_{sums},
        products_{Products::make(block)},
        group_{plan_.block.is_folded() ? WeightBlock::kDepth : plan_.block.format.group},
        piece_{plan_.piece} {
    if (!plan_.has_partial_sums) return;
    partial_.emplace(k_, plan_.sums, "partial");
    scales_ = f32_registers(k_, "scale", 2 * plan_.sums.slabs);
  }

  /// Sets the sums to the product over the segment's K steps, divided by unit().
  void multiply(const Segment& segment) const {
    sums_.clear();
    block_.work.for_each_k_step(segment, [&](const Val<u32>& /*step*/) {
      const Val<u32> stage = block_.weight_ring.wait();
      const Loaded loaded = take_weights(stage);
      const Val<u32> x_stage = block_.x_ring.wait();
      for (int k = 0; k < block_.tile.depth; k += piece_) {
        const Products::Weights weights = unpack(loaded, k);
        const bool starts_group = partial_ && k % group_ == 0;
        if (starts_group && k != 0) finish_group();
        if (starts_group) take_scales(loaded, k);
        products_->start(weights, x_stage, k, partial_ ? *partial_ : sums_, !starts_group);
        // Releasing takes a fence, which costs least while the tensor cores are busy.
        if (k == 0) block_.weight_ring.release(stage);
        if (k + piece_ < block_.tile.depth) products_->wait(1);
      }
      // ptxas serialises every wgmma if one with A in registers is left running across the loop's
      // end.
      finish_group();
      block_.x_ring.release(x_stage);
    });
  }

  [[nodiscard]] float unit() const {
    return products_->unit() * LoadedWeights::unit_of(plan_.block);
  }

 private:
  /// For each slab, its blocks along K.
  using Loaded = std::vector<std::vector<LoadedWeights>>;

  [[nodiscard]] Loaded take_weights(const Val<u32>& stage) const {
    const Team& team = block_.team;
    const Shared<u8> own = plan_.weights.at(
        team.memory, stage)[team.consumer() * (plan_.sums.slabs * plan_.slab_step_bytes)];
    Loaded loaded(plan_.sums.slabs);
    for (int offset = 0; offset < plan_.sums.slabs * plan_.slab_step_bytes;
         offset += plan_.block.bytes()) {
      loaded[offset / plan_.slab_step_bytes].emplace_back(
          k_, plan_.block, block_.problem.activations, own[offset], team.thread % kWarpgroupSize);
    }
    return loaded;
  }

  [[nodiscard]] Products::Weights unpack(const Loaded& loaded, int first) const {
    Products::Weights weights(loaded.size());
    for (std::size_t slab = 0; slab < loaded.size(); ++slab) {
      for (int k = first; k < first + piece_; k += WeightBlock::kWordDepth) {
        const LoadedWeights& words = loaded[slab][k / WeightBlock::kDepth];
        for (const Fragment& fragment :
             words.unpack(k % WeightBlock::kDepth / WeightBlock::kWordDepth))
          weights[slab].push_back(fragment);
      }
    }
    return weights;
  }

  void take_scales(const Loaded& loaded, int k) const {
    for (int i = 0; i < std::ssize(scales_); ++i)
      scales_[i].set(
          loaded[i / 2][k / WeightBlock::kDepth].scale(k % WeightBlock::kDepth / group_, i % 2));
  }

  /// Waits for the products of the group before, and adds them to the sums.
  void finish_group() const {
    products_->wait(0);
    if (!partial_) return;
    const std::size_t per_slab = sums_.all().size() / plan_.sums.slabs;
    for (std::size_t i = 0; i < sums_.all().size(); ++i) {
      const Var<f32>& sum = sums_.all()[i];
      const Var<f32>& part = partial_->all()[i];
      sum.set(plan_.block.is_folded() ? sum + part
                                      : mad(part, scales_[i / per_slab * 2 + i / 2 % 2], sum));
    }
  }

  const Block& block_;
  const DecodeBlueprint& plan_;
  Kernel& k_;
  const Accumulator& sums_;
  std::unique_ptr<Products> products_;
  int group_;
  int piece_;
  std::optional<Accumulator> partial_;
  std::vector<Var<f32>> scales_;  ///< Of the group in `partial_`, two for each slab.
};

void combine(const Block& block, const Segment& segment, const Accumulator& sums,
             const Kernel::Body& finish) {
  if (block.plan.cluster_sums)
    return ClusterReduction{block.team, *block.plan.cluster_sums}.combine(sums.all(), finish);
  const Reduction reduction{block.team, block.work,
                            block.operands.field<Global<u32>>(offsetof(Operands, counters)),
                            block.operands.field<Global<f32>>(offsetof(Operands, partials))};
  reduction.combine(segment, sums.all(), finish);
}

void multiply_tiles(const Block& block) {
  Kernel& k = block.team.k;
  const Accumulator sums{k, block.plan.sums};
  const WeightMultiplier multiplier{block, sums};
  block.team.wait_for_earlier_kernels();
  block.work.for_each_segment([&](const Segment& segment) {
    const Output output{block, segment};
    k.comment("Multiply");
    multiplier.multiply(segment);
    combine(block, segment, sums, [&] {
      k.comment("Write Y");
      output.store(sums, multiplier.unit());
    });
  });
}

}  // namespace

KernelSource generate_decode(const DecodeProblem& problem, const DecodeConfig& config, Arch arch) {
  check_problem(problem, arch);
  if (const auto fault = config_fault(problem, config, arch)) throw Error{*fault};
  const DecodeBlueprint plan{problem, config, arch};

  Kernel k{kernel_name(problem), arch};
  k.add_header_line(formatted("{}: Y = X * W' + bias, summed in f32", kernel_name(problem)));
  k.add_header_line(to_string(config));
  k.add_header_line("");
  for (const std::string& line : plan.memory.describe()) k.add_header_line(line);

  const StructParam x_parameter =
      k.struct_param("x_map", gemm_detail::kTensorMapBytes, gemm_detail::kTensorMapAlignment);
  const StructParam operands = k.struct_param<Operands>("operands");
  const Team team{k, plan.team, plan.memory};
  const WorkIterator work{team, k.struct_param<WorkParameter>("work"),
                          config.schedule != Schedule::data_parallel};
  const Ring weight_ring{team, plan.weight_ring};
  const Ring x_ring{team, plan.x_ring};
  const Block block{problem, config.tile, plan, team, work, operands, weight_ring, x_ring};

  team.start_early([&] {
    weight_ring.initialise();
    x_ring.initialise();
    if (plan.cluster_sums) ClusterReduction{team, *plan.cluster_sums}.initialise();
  });
  team.split_warpgroups(
      [&] {
        load_tiles(block, plan.is_hopper ? std::optional{x_parameter.address()} : std::nullopt);
      },
      [&] { multiply_tiles(block); });
  return k.finish();
}

}  // namespace ptxgen
