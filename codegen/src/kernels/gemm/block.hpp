#pragma once

#include <memory>

#include <ptxgen/detail/gemm/blueprint.hpp>

#include "kernels/gemm/arguments.hpp"
#include "kernels/gemm/sums.hpp"
#include "tile/thread_loads.hpp"

namespace ptxgen::gemm_detail {

/// Where a block's tile lies.
struct TilePlace {
  ptx::Coordinates origin;
  /// TMA is slow to fill lines outside a matrix, so a tile that overhangs may have been moved
  /// inwards. What lies before this corner then belongs to its neighbour.
  ptx::Coordinates first;
  std::optional<ptx::Val<ptx::u32>> member;  ///< Of the batch.
};

/// What both roles work with.
struct Block {
  const GemmProblem& problem;
  const GemmBlueprint& plan;
  const ptx::StructParam& operands;
  const tile::Team& team;
  const tile::Ring& ring;
  const tile::WorkIterator& work;

  [[nodiscard]] ptx::Val<ptx::u32> word(std::size_t offset) const {
    return operands.field<ptx::u32>(offset);
  }
  [[nodiscard]] TilePlace place_of(tile::Segment segment) const;
  /// A and B, of the tile's member of the batch.
  [[nodiscard]] std::array<tile::GlobalMatrix, 2> matrices_at(const TilePlace& place) const;
};

inline ptx::Val<ptx::u64> map_parameter(ptx::Kernel& k, std::string_view name) {
  return k.struct_param(name, kTensorMapBytes, kTensorMapAlignment).address().named(name);
}

struct OperandMaps {
  ptx::Val<ptx::u64> a;
  ptx::Val<ptx::u64> b;
};

/// The producer warpgroup's part, with TMA if there are maps.
void load_tiles(const Block& block, const std::optional<OperandMaps>& maps);

/// A consumer's K loop.
class Products {
 public:
  Products() = default;
  Products(const Products&) = delete;
  Products& operator=(const Products&) = delete;
  virtual ~Products() = default;

  [[nodiscard]] virtual const Sums& sums() const = 0;

  /// Sets the sums to the product over the segment's K steps, and releases their stages.
  virtual void multiply(const tile::Segment& segment) const = 0;
};

[[nodiscard]] std::unique_ptr<Products> warpgroup_products(const Block& block);
[[nodiscard]] std::unique_ptr<Products> warp_products(const Block& block);
[[nodiscard]] std::unique_ptr<Products> thread_products(const Block& block);

inline std::unique_ptr<Products> products_for(const Block& block) {
  if (block.plan.core == Core::warpgroup) return warpgroup_products(block);
  return block.plan.core == Core::warp ? warp_products(block) : thread_products(block);
}

/// Takes each byte of a plan for FP8 as two e2m1, with a scale of 2 that makes them whole numbers.
[[nodiscard]] std::unique_ptr<Products> e2m1_products(const Block& block);

/// Leaves a part of a tile for the reduction kernel.
void store_part(const Block& block, const Sums& sums, const TilePlace& place,
                const ptx::Val<ptx::u32>& part);

}  // namespace ptxgen::gemm_detail
