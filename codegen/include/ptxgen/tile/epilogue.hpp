#pragma once

#include <optional>
#include <vector>

#include <ptxgen/tile/multiply.hpp>

namespace ptxgen::tile {

/// Output moves between registers and global memory in chunks: a warp's 16 rows by the width of a
/// swizzle. Each warp has its own buffers for them, so warps never wait for one another.
class StagingPlan {
 public:
  struct Chunk {
    int slab = 0;
    int column = 0;
    Box box;
  };

  /// Takes as many buffers as are of use and keep `memory` within `limit`, but at least one.
  StagingPlan(SharedPlan& memory, int limit, const TeamShape& team, const AccumulatorShape& sums,
              DType dtype);

  /// The box of most chunks, and that of the narrower last one where the columns do not divide.
  [[nodiscard]] const Box& box() const { return chunks_.front().box; }
  [[nodiscard]] const Box& edge_box() const { return chunks_.back().box; }

  [[nodiscard]] bool has_edge() const { return edge_box().columns != box().columns; }

  [[nodiscard]] int buffers_per_warp() const { return buffers_per_warp_; }
  [[nodiscard]] int chunks() const { return static_cast<int>(chunks_.size()); }

 private:
  friend class Epilogue;

  /// Where a chunk lies among its warp's buffers.
  [[nodiscard]] int buffer_offset(int chunk) const {
    return chunk % buffers_per_warp_ * buffers_.stride;
  }

  std::vector<Chunk> chunks_;
  int buffers_per_warp_ = 1;
  Region barriers_;
  Region buffers_;
};

/// The tensor maps of one matrix, for a StagingPlan's box() and edge_box().
struct ChunkMaps {
  ptx::Val<ptx::u64> map;
  ptx::Val<ptx::u64> edge_map;
  std::optional<ptx::Val<ptx::u32>> plane{};  ///< Which matrix, if the maps have a third axis.
};

/// The matrix that an Epilogue writes. TMA clips a store only to the next multiple of 16 bytes, so
/// the maps end at the last such multiple in a row, and plain stores write the ragged rest.
struct OutputMatrix {
  ChunkMaps maps;
  ptx::Global<ptx::u8> start;
  ptx::Val<ptx::u64> pitch;
  ptx::Val<ptx::u32> rows;
  ptx::Val<ptx::u32> columns;
  /// Where this is false, the matrix is not aligned as TMA needs. Plain accesses then move it all.
  std::optional<ptx::Val<ptx::pred>> has_maps{};
};

/// Moves a consumer warp's rows of an output tile, clipped to the matrix.
class Epilogue {
 public:
  /// For one thread, before any use of add_scaled().
  static void initialise(const Team& team, const StagingPlan& plan);

  Epilogue(const Team& team, const StagingPlan& plan);

  /// `sums += factor · matrix`, over the tile at `origin`.
  void add_scaled(const Accumulator& sums, const ptx::Val<ptx::f32>& factor,
                  const ChunkMaps& matrix, const ptx::Coordinates& origin) const;

  /// The same for a matrix that may have no maps.
  void add_matrix(const Accumulator& sums, const ptx::Val<ptx::f32>& factor,
                  const OutputMatrix& matrix, const ptx::Coordinates& origin) const;

  /// Rounds the sums and starts to write them. The copies go on behind the next tile's work.
  /// Chunks that start above or to the left of `first` are left out.
  void store(const Accumulator& sums, const OutputMatrix& matrix, const ptx::Coordinates& origin,
             const std::optional<ptx::Coordinates>& first = {}) const;

  /// Waits until the copies have left shared memory, as a warp must before it ends.
  void finish() const;

 private:
  using Chunk = StagingPlan::Chunk;
  class LaneRows;
  struct Element;

  [[nodiscard]] ptx::Shared<ptx::u8> buffer(int chunk) const;
  [[nodiscard]] ptx::TensorPlace place_of(const Chunk& chunk, const ChunkMaps& maps,
                                          const ptx::Coordinates& at) const;
  [[nodiscard]] ptx::Coordinates warp_origin(const Accumulator& sums,
                                             const ptx::Coordinates& tile) const;
  void wait_for_buffers(int still_in_use) const;
  void fetch(int first, int last, const ChunkMaps& matrix, const ptx::Coordinates& origin) const;
  void add_chunk(int index, const LaneRows& rows, const Accumulator& sums,
                 const ptx::Val<ptx::f32>& factor) const;
  void stage_chunk(int index, const LaneRows& rows, const Accumulator& sums) const;
  void add_in_rounds(const Accumulator& sums, const ptx::Val<ptx::f32>& factor,
                     const std::function<void(int, int)>& fetch_chunks) const;
  void for_each_element(int first, int last, const OutputMatrix& matrix,
                        const ptx::Coordinates& origin,
                        const std::function<void(const Element&)>& visit) const;

  const Team& team_;
  const StagingPlan& plan_;
  ptx::Shared<ptx::u8> buffers_;
  ptx::Shared<ptx::u64> barrier_;
  ptx::Var<ptx::u32> parity_;
};

}  // namespace ptxgen::tile
