#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <ptxgen/tile/team.hpp>

namespace ptxgen::tile {

/// Spins until the barrier's phase of this parity has completed. Say if other blocks signal it.
void wait_for_phase(ptx::Kernel& k, std::string_view name, const ptx::Shared<ptx::u64>& barrier,
                    ptx::In<ptx::u32> parity, bool is_in_cluster = false);

/// An operand's buffers, one per stage.
struct StagedTile {
  OperandTile tile;
  Region buffers;
};

/// Who writes and who reads a ring's stages. By default they are TMA and wgmma.
struct RingUse {
  bool is_filled_by_threads = false;     ///< By the whole producer warpgroup, with cp.async.
  bool is_read_by_threads = false;       ///< Each warp then releases it, and only in its own block.
  int filling_threads = kWarpgroupSize;  ///< If only some of that warpgroup fill it.
  /// One thread then waits for each stage, in the first block of a pair, and its release() takes
  /// effect once the products that it has started have ended.
  bool is_read_by_tcgen05 = false;
  /// Those threads release a stage only after they have computed with all that they read from it.
  /// The proxy fence is then the producer's, and off their path.
  bool is_released_after_use = false;
  /// Beside the thread that uses TMA, so many fill a part of each stage, and commit() it.
  int helping_threads = 0;
};

/// The shared memory of a ring of stages that a producer fills and consumers empty.
class RingPlan {
 public:
  RingPlan(SharedPlan& memory, int stages, const RingUse& use = {});

  /// Gives every stage room for `tile`.
  StagedTile add(SharedPlan& memory, std::string_view name, const OperandTile& tile);

  /// Gives every stage room for plain bytes.
  Region add(SharedPlan& memory, std::string_view name, int bytes);

  [[nodiscard]] int stages() const { return full_.count; }

 private:
  friend class Ring;
  friend class BlockScales;

  /// For a part of each stage of `whole`, which so many threads fill and each warp releases by
  /// itself. The stage is full once this part is too, so consumers wait only for `whole`.
  RingPlan(SharedPlan& memory, RingPlan& whole, int filling_threads);

  RingUse use_;
  Region full_;
  Region empty_;
  int stage_bytes_ = 0;
  bool has_multicast_ = false;
  bool is_part_ = false;
  int fillers_of_parts_ = 0;
};

/// A matrix in global memory, and where its tiles go.
struct TileSource {
  ptx::Val<ptx::u64> map;
  StagedTile staged;
  Sharers sharers;
  std::optional<ptx::Val<ptx::u32>> plane{};  ///< Which matrix, if the map has a third axis.
};

/// Asks L2 for what Stage::load() would load. This is safe while an earlier kernel writes it.
void prefetch(const TileSource& source, const ptx::Val<ptx::u32>& origin,
              const ptx::Val<ptx::u32>& step);

/// A stage that the producer has acquired. It must load every tile of the plan into it.
class Stage {
 public:
  /// Loads this block's slice of the tile that starts at `origin` along M or N, for K step `step`.
  void load(const TileSource& source, const ptx::Val<ptx::u32>& origin,
            const ptx::Val<ptx::u32>& step) const;

  /// The same for only the first `lines` of a K-major tile, from a map whose boxes have
  /// `box_lines`. The first is a multiple of the second.
  void load(const TileSource& source, const ptx::Val<ptx::u32>& origin,
            const ptx::Val<ptx::u32>& step, const ptx::Val<ptx::u32>& lines, int box_lines) const;

  /// Its buffer among those that the plan gave.
  [[nodiscard]] ptx::Shared<ptx::u8> buffer(const Region& buffers) const;

  /// Loads plain bytes with TMA.
  void load(const ptx::Shared<ptx::u8>& to, const ptx::Global<ptx::u8>& from, int bytes) const;

  /// In a ring that threads fill, each calls this once it has started its copies.
  void commit() const;

  /// Or this, if it has filled its part with plain stores.
  void commit_stores() const;

 private:
  friend class Ring;
  Stage(const Team& team, const ptx::Val<ptx::u32>& index, const ptx::Shared<ptx::u64>& full,
        bool is_for_pair)
      : team_{team}, index_{index}, full_{full}, is_for_pair_{is_for_pair} {}

  const Team& team_;
  ptx::Val<ptx::u32> index_;
  ptx::Shared<ptx::u64> full_;
  bool is_for_pair_;
};

/// A thread's way round the ring. A stage's `full` barrier completes when its bytes have arrived,
/// and its `empty` barrier when every consumer in the cluster has released it: a multicast writes
/// into the other blocks' stages too.
class Ring {
 public:
  Ring(const Team& team, const RingPlan& plan);

  [[nodiscard]] int stages() const { return plan_.stages(); }

  /// For one thread, before any other use.
  void initialise() const;

  /// Before a role's first use, this gives its place in the ring registers of its own. ptxas spills
  /// that place if it finds none that suit both the producer and the consumers.
  void detach() const;

  /// Producer: waits until the next stage is empty.
  [[nodiscard]] Stage acquire() const;

  /// The same for a stage of which TMA will leave so many bytes as they are.
  [[nodiscard]] Stage acquire(const ptx::In<ptx::u32>& left_out) const;

  /// One of the helping threads: waits until the next stage is empty.
  [[nodiscard]] Stage join() const;

  /// Producer: keeps the block alive until no other block will signal its barriers.
  void drain() const;

  /// Consumer: waits until the next stage is full, and returns its index.
  [[nodiscard]] ptx::Val<ptx::u32> wait() const;

  /// Consumer: goes past stages that are another consumer's.
  void skip(const ptx::Val<ptx::u32>& stages) const;

  /// Consumer: tells the producers that this warpgroup has finished reading a stage.
  void release(const ptx::Val<ptx::u32>& stage) const;

 private:
  [[nodiscard]] ptx::Shared<ptx::u64> barrier(const Region& barriers,
                                              ptx::In<ptx::u32> stage) const;
  [[nodiscard]] bool is_released_in_cluster() const;
  [[nodiscard]] bool is_for_pair() const;
  void wait_until_empty() const;
  ptx::Val<ptx::u32> advance() const;

  const Team& team_;
  RingPlan plan_;
  ptx::Var<ptx::u32> stage_;
  ptx::Var<ptx::u32> lap_parity_;
};

}  // namespace ptxgen::tile
