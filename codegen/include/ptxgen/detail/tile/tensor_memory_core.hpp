#pragma once

#include <ptxgen/ptx/blackwell.hpp>
#include <ptxgen/tile/shared_tile.hpp>
#include <ptxgen/tile/sums.hpp>

namespace ptxgen::tile {

/// The core that uses tcgen05. One thread of the producer starts every product, for its block or
/// for a cluster of two. The sums grow in one of two buffers of tensor memory, while the consumers
/// take the last tile's from the other. A buffer's `full` barrier completes when its products have
/// ended, and its `empty` barrier when every consumer of the cluster has read it.
///
/// The team has two consumers whose rows follow the lanes. A has 128 rows, and in a pair each block
/// has half of B.
class TensorMemoryCore {
 public:
  static constexpr int kRows = ptx::kTensorLanes;
  static constexpr int kConsumers = kRows / kSlabRows;
  /// The most columns that leave room for scales.
  static constexpr int kWidestScaled = 192;

  struct Plan {
    Plan(SharedPlan& memory, int tile_columns);

    int columns;
    Region full;
    Region empty;
    Region address;
  };

  /// With `is_e2m1`, each byte of FP8 is two e2m1, with a scale of 2 that makes them whole numbers.
  TensorMemoryCore(const Team& team, const Plan& plan, const StagedTile& a, const StagedTile& b,
                   bool is_e2m1);

  /// In the place of Team::start_early. It also allocates, which must come before the next kernel
  /// may start: that could otherwise take the memory and then wait for this one.
  void start_team(const ptx::Kernel::Body& initialise) const;

  /// Runs `body` in the thread that starts the products.
  void in_issuer(const ptx::Kernel::Body& body) const;

  /// Issuer: waits until the next buffer is empty.
  [[nodiscard]] ptx::TensorAddress acquire() const;

  /// Issuer: starts to set the buffer to the product of a stage, plus itself if `accumulates`.
  void start(const ptx::TensorAddress& buffer, const ptx::Val<ptx::u32>& stage,
             const ptx::In<ptx::pred>& accumulates) const;

  /// Issuer: hands the buffer to the consumers, once its products have ended.
  void commit() const;

  /// Consumer: registers for take().
  [[nodiscard]] Sums make_sums(std::string_view name) const;

  /// Consumer: waits until the next buffer is full, reads its own rows, and releases it.
  void take(const Sums& sums) const;

  /// For all consumers, at their end.
  void free() const;

 private:
  [[nodiscard]] bool is_pair() const { return group_ == ptx::CtaGroup::two; }
  [[nodiscard]] ptx::Shared<ptx::u64> barrier(const Region& barriers) const;
  [[nodiscard]] ptx::TensorAddress buffer() const;
  [[nodiscard]] ptx::TensorAddress own_lanes(const ptx::TensorAddress& start, int step) const;
  [[nodiscard]] ptx::TensorAddress scales() const;
  void in_owner(const ptx::Kernel::Body& body) const;
  void set_scales() const;
  void meet(const ptx::Kernel::Body& wait_in_block) const;

  const Team& team_;
  const Plan& plan_;
  OperandTile a_;
  OperandTile b_;
  bool is_e2m1_;
  ptx::CtaGroup group_;
  int stride_;  ///< The columns from one buffer to the next.
  Descriptors of_a_;
  Descriptors of_b_;
  ptx::Var<ptx::u32> start_;
  ptx::Var<ptx::u32> turn_;  ///< How many buffers this thread has been through.
};

}  // namespace ptxgen::tile
