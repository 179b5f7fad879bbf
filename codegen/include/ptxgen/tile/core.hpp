#pragma once

#include <memory>
#include <variant>

#include <ptxgen/tile/ring.hpp>
#include <ptxgen/tile/sums.hpp>

namespace ptxgen::tile {

/// A consumer's rows of A in registers, from <ptxgen/tile/register_operands.hpp>.
struct Fragments {
  /// A lane's part of 16 rows, for one instruction: four words from make_fragment(), or four f64.
  using Words = std::vector<ptx::Value>;

  DType dtype = DType::bf16;
  std::vector<std::vector<Words>> slabs{};  ///< For each slab, those that follow along K.
  bool may_be_nan = true;                   ///< Widening FP8 takes fewer instructions if not.
};

/// Where a product starts in the tiles in shared memory, if it covers only part of them.
struct ProductPart {
  int k = 0;
  int slab = 0;
  int column = 0;
  std::optional<int> depth{};  ///< By default the length of the Fragments, or the rest of the tile.
};

/// Multiplies by the tiles of B that come through a ring.
class Core {
 public:
  /// The stage that holds A's tile, or A itself.
  using First = std::variant<ptx::Val<ptx::u32>, Fragments>;

  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  virtual ~Core() = default;

  /// Registers, which hold nothing yet, for this consumer's part of a product.
  [[nodiscard]] virtual Sums make_sums(const AccumulatorShape& shape, std::string_view name) const;

  /// Starts to set `sums` to A · B, plus `sums` where `accumulates` holds. Until wait(), leave the
  /// sums and the Fragments alone and keep the stages.
  void start(const Sums& sums, const First& a, const ptx::Val<ptx::u32>& b_stage,
             const ptx::In<ptx::pred>& accumulates, ProductPart part = {}) const;

  /// Waits for all but the last `pending` starts, counting those of other cores too.
  void wait(int pending = 0) const { await(pending); }

  /// Whether a product with A in a stage may be left running across the end of a loop.
  [[nodiscard]] virtual bool is_asynchronous() const { return false; }

  /// Whether to start each step before the last has finished. That holds a stage for longer, which
  /// a short ring misses more than several warpgroups miss the overlap.
  [[nodiscard]] bool gains_by_overlap(const Ring& ring) const;

  /// What its sums must still be multiplied by. It is 1 for the cores of make_core().
  [[nodiscard]] virtual float unit() const { return 1; }

 protected:
  Core(const Team& team, const std::optional<StagedTile>& a, const StagedTile& b)
      : team_{team}, a_{a}, b_{b} {}

  [[nodiscard]] std::vector<ptx::Var<ptx::Dynamic>> make_registers(const AccumulatorShape& shape,
                                                                   std::string_view name) const;
  static void clear_unless(const ptx::In<ptx::pred>& accumulates, const Sums& sums);

  const Team& team_;
  std::optional<StagedTile> a_;
  StagedTile b_;

 private:
  /// The part has its depth, and lies within the operands.
  virtual void issue(const Sums& sums, const First& a, const ptx::Val<ptx::u32>& b_stage,
                     const ptx::In<ptx::pred>& accumulates, const ProductPart& part) const = 0;
  virtual void await(int /*pending*/) const {}
};

/// A core of wgmma where the target has that for the type, and else of mma.sync. The consumers
/// divide the rows of `a` among them. Without `a`, it takes only Fragments.
[[nodiscard]] std::unique_ptr<Core> make_core(const Team& team, const std::optional<StagedTile>& a,
                                              const StagedTile& b);

}  // namespace ptxgen::tile
