#pragma once

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/tile/promotion.hpp>
#include <ptxgen/tile/thread_loads.hpp>

#include "kernels/gemm/arguments.hpp"

namespace ptxgen::gemm_detail {

/// Where a block's tile lies.
struct TilePlace {
  ptx::Coordinates origin;
  /// TMA is slow to fill lines outside a matrix, so a tile that overhangs may have been moved
  /// inwards. What lies before this corner then belongs to its neighbour.
  std::optional<ptx::Coordinates> unmoved;
  std::optional<ptx::Val<ptx::u32>> member;  ///< Of the batch, or the group.
  std::optional<ptx::Coordinates> end{};     ///< Of a group's part of D.

  [[nodiscard]] const ptx::Coordinates& first() const { return unmoved ? *unmoved : origin; }
};

/// What both roles work with. Making it declares the kernel's parameters, in this order.
struct Block {
  Block(ptx::Kernel& kernel, const GemmProblem& whole, const GemmBlueprint& blueprint,
        bool may_split, bool has_e2m1 = false, bool is_gated = false);

  /// Starts the team. One thread sets up the barriers of the members below, and runs `initialise`.
  void start_early(const ptx::Kernel::Body& initialise = [] {}) const;

  [[nodiscard]] TilePlace place_of(tile::Segment segment) const;
  /// A and B, of the tile's member of the batch.
  [[nodiscard]] std::array<tile::GlobalMatrix, 2> matrices_at(const TilePlace& place) const;
  [[nodiscard]] std::array<tile::BlockScales::Source, 2> scales_at(const TilePlace& place) const;

  [[nodiscard]] bool gathers() const { return plan.groups && plan.groups->gathers; }
  [[nodiscard]] int width_step() const { return plan.groups ? plan.groups->width_step : 0; }

  ptx::Kernel& k;
  const GemmProblem& problem;
  const GemmBlueprint& plan;
  const bool is_e2m1;  ///< Whether each byte of a plan for FP8 holds two e2m1.
  const Arguments in;
  const tile::Team team;
  const std::optional<tile::Groups> groups;
  const tile::WorkIterator work;
  const tile::Ring ring;
  std::optional<tile::BlockScales> scales;
  std::vector<ptx::Val<ptx::u64>> maps;  ///< Of A and B, if it uses TMA.
  std::optional<tile::TensorMemoryCore> tensor_memory;
};

/// The producer warpgroup's part.
void load_tiles(const Block& block);

/// With tcgen05, the K loops of the one thread that starts all products.
void issue_products(const Block& block);

/// A consumer's K loop.
struct Consumer {
  explicit Consumer(const Block& own_block);

  /// Sets the sums to the product over the segment's K steps, and releases their stages. `on_stage`
  /// runs in each step, once its stage has arrived.
  void multiply(
      const tile::Segment& segment,
      const std::function<void(const ptx::Val<ptx::u32>&)>& on_stage = [](auto&) {}) const;

  /// The same for only the first columns of the sums.
  void multiply(const tile::Sums& wanted, const tile::Segment& segment,
                const std::function<void(const ptx::Val<ptx::u32>&)>& on_stage) const;

  /// The same for rows that nobody needs. It multiplies nothing, and sets the sums to zero.
  void pass_over(const tile::Segment& segment,
                 const std::function<void(const ptx::Val<ptx::u32>&)>& on_stage) const;

  const Block& block;
  const std::unique_ptr<const tile::Core> core;  ///< None with tcgen05.
  const tile::Sums sums;
  const tile::Promotion promotion;
};

}  // namespace ptxgen::gemm_detail
