#pragma once

#include <ptxgen/dtype.hpp>
#include <ptxgen/ptx/value.hpp>

namespace ptxgen::tile {

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpsPerWarpgroup = 4;
inline constexpr int kWarpgroupSize = kWarpSize * kWarpsPerWarpgroup;

/// One wgmma multiplies a slab of 64 rows, 16 deep. Each of its four warps holds 16 of the rows.
inline constexpr int kSlabRows = 64;
inline constexpr int kMultiplyDepth = 16;
inline constexpr int kRowsPerWarp = kSlabRows / kWarpsPerWarpgroup;

/// Tensor cores see shared memory as core matrices of 8 rows by 16 bytes.
inline constexpr int kCoreRows = 8;
inline constexpr int kCoreRowBytes = 16;
inline constexpr int kWidestSwizzle = 128;

/// The limit of a TMA box, and of wgmma's N.
inline constexpr int kLargestTile = 256;
/// A tile may be wider than that. It then takes two of each.
inline constexpr int kWidestTile = 384;
inline constexpr int kLargestCluster = 8;
inline constexpr int kMostConsumers = 4;

[[nodiscard]] ptx::Type register_type(DType dtype);

/// The K of one wgmma: 32 bytes.
[[nodiscard]] int multiply_depth(DType dtype);

/// What one TMA instruction moves: a rectangle of a matrix, as stored. In shared memory its rows
/// lie end to end, swizzled if their length allows.
struct Box {
  DType dtype = DType::bf16;
  int rows = 0;
  int columns = 0;

  [[nodiscard]] int row_bytes() const { return columns * size_of(dtype); }
  [[nodiscard]] int bytes() const { return rows * row_bytes(); }

  /// 32, 64 or 128, or 0 for none.
  [[nodiscard]] int swizzle_bytes() const;

  /// Where the bytes at `plain_offset` lie once swizzled.
  [[nodiscard]] ptx::Val<ptx::u32> swizzle(const ptx::Val<ptx::u32>& plain_offset) const;
  [[nodiscard]] int swizzle(int plain_offset) const;
};

/// Which dimension of an operand is contiguous in memory.
enum class Major { k, mn };

/// One K step of one operand in shared memory: panels side by side, each at most a swizzle wide.
struct OperandTile {
  DType dtype = DType::bf16;
  Major major = Major::k;
  int extent = 0;   ///< Along M or N.
  int depth = 0;    ///< Along K.
  int sharers = 1;  ///< Blocks of the cluster that need it. Each loads a slice for all.

  /// Throws unless TMA can load it.
  void check() const;

  [[nodiscard]] Box panel() const;
  [[nodiscard]] int panels() const;
  [[nodiscard]] int bytes() const { return panels() * panel().bytes(); }

  /// The rows of a panel that one TMA instruction loads. Each sharer has one or two such slices.
  [[nodiscard]] Box slice() const;
  [[nodiscard]] int slices() const {
    return panel().rows > sharers * kLargestTile ? 2 * sharers : sharers;
  }
  [[nodiscard]] bool can_be_sliced() const { return panel().rows % (slices() * kCoreRows) == 0; }

  /// Where the core matrix that starts at (`mn`, `k`) lies, before swizzling.
  [[nodiscard]] int offset_of(int mn, int k) const;
};

}  // namespace ptxgen::tile
