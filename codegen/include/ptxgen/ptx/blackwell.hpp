#pragma once

#include <cstdint>
#include <variant>

#include <ptxgen/ptx/instructions.hpp>

namespace ptxgen {

/// The type of a tensor core's operand.
enum class MmaType { f16, bf16, tf32, e4m3, e5m2, e2m3, e3m2, e2m1, s8, u8 };

[[nodiscard]] std::string_view to_string(MmaType type);

/// Throws for a type that tcgen05 does not multiply.
[[nodiscard]] MmaType mma_type_of(DType dtype);

}  // namespace ptxgen

/// Instructions of sm_100 and later, each named as in the PTX manual. Kernel::instruction emits
/// their other forms.
namespace ptxgen::ptx {

/// How operands are scaled along K.
enum class BlockScale {
  ue8m0_per_32,  ///< By powers of two, as in MXFP8 and MXFP4.
  ue4m3_per_16,  ///< As in NVFP4. Both operands must be e2m1.
};

// Narrow floats

/// Two numbers rounded to a float of 4 to 8 bits, and held to its largest. Each has a byte, but two
/// e2m1 share the lower one.
Val<u16> pack_narrow(MmaType type, const Val<f32>& low, const Val<f32>& high,
                     Where where = Where::here());

/// From such a pair to a word of two f16.
Val<u32> widen_narrow(MmaType type, const Val<u16>& pair, Where where = Where::here());

/// The exponents of the lowest powers of two that are no smaller, as two ue8m0.
Val<u16> pack_scales(const Val<f32>& low, const Val<f32>& high, Where where = Where::here());

/// One warp's `sums += a · b` on sm_120a, for 8 columns and 32 bytes of K. Two e2m1 operands have
/// two numbers in a byte, and all others one. The scales are the low bytes of `a_scales` in the
/// first two lanes of every four, and of `b_scales` in the first.
void mma_scaled(MmaType a_type, MmaType b_type, BlockScale scale,
                std::span<const Var<Dynamic>, 4> sums, std::span<const Value, 4> a,
                std::span<const Value, 2> b, In<u32> a_scales, In<u32> b_scales);

// Tensor memory

inline constexpr int kTensorLanes = 128;
inline constexpr int kTensorColumns = 512;

/// Whether tcgen05 works for one block, or for the two whose ranks in a cluster differ in the last
/// bit. A kernel uses the same throughout.
enum class CtaGroup { one = 1, two = 2 };

/// A lane and a column of tensor memory. Each cell has 32 bits.
struct TensorAddress {
  Val<u32> bits;

  [[nodiscard]] TensorAddress plus_lanes(In<u32> lanes) const;
  [[nodiscard]] TensorAddress plus_columns(In<u32> columns) const { return {bits + columns}; }
};

/// For a whole warp, or one in each block of a pair. It waits for a power of two of columns, from
/// 32 on, and writes their address to `result`.
void tcgen05_alloc(CtaGroup group, const Shared<u32>& result, In<u32> columns);
void tcgen05_dealloc(CtaGroup group, const TensorAddress& start, In<u32> columns);
void tcgen05_relinquish_alloc_permit(Kernel& k, CtaGroup group, Where where = Where::here());

/// What a warp moves between its registers and tensor memory. Warp `w` reaches only the 32 lanes
/// from `w % 4 * 32` on.
enum class TensorShape {
  rows,       ///< `.32x32b`: each thread has a lane, and a register for each column.
  fragments,  ///< `.16x256b`: 16 lanes, with four registers for every 8 columns, as in mma's sums.
};

/// The registers have 32 bits each. Their number is a power of two up to 128.
void tcgen05_ld(TensorShape shape, std::span<const Var<Dynamic>> to, const TensorAddress& from,
                Where where = Where::here());
void tcgen05_st(TensorShape shape, const TensorAddress& to, std::span<const Value> from,
                Where where = Where::here());
void tcgen05_wait_ld(Kernel& k, Where where = Where::here());
void tcgen05_wait_st(Kernel& k, Where where = Where::here());

/// These go before and after a barrier that hands tensor memory from one thread to another.
void tcgen05_fence_before_thread_sync(Kernel& k, Where where = Where::here());
void tcgen05_fence_after_thread_sync(Kernel& k, Where where = Where::here());

// Its products

/// How a matrix lies in shared memory, in the terms of the manual's matrix descriptor.
struct MatrixLayout {
  int leading_bytes = 16;
  int stride_bytes = 1024;
  int swizzle_bytes = 128;  ///< 32, 64 or 128, or 0 for none.
  bool transposed = false;  ///< It lies along M or N.

  /// A descriptor's bits but for the address: for tcgen05 if the target has it, and else for wgmma.
  [[nodiscard]] std::uint64_t bits(Arch target) const;
};

[[nodiscard]] MatrixDescriptor matrix_descriptor(const Shared<u8>& start,
                                                 const MatrixLayout& layout,
                                                 Where where = Where::here());

/// What a tcgen05.mma multiplies, over 32 bytes of K. The sums are s32 for integers, and else f32.
struct InstructionDescriptor {
  MmaType a = MmaType::bf16;
  MmaType b = MmaType::bf16;
  int m = 128;  ///< Of both blocks together, for a pair.
  int n = 128;
  CtaGroup group = CtaGroup::one;
};

/// The scales of a product's operands, in tensor memory.
struct TensorScales {
  TensorAddress a;
  TensorAddress b;
  BlockScale scale = BlockScale::ue8m0_per_32;
  int first_byte = 0;  ///< Of their cells.
};

/// For one thread: starts `sums = a · b`, plus `sums` where `accumulates` holds. With scales, two
/// e2m1 operands have two numbers in a byte.
void tcgen05_mma(const InstructionDescriptor& product, const TensorAddress& sums,
                 const std::variant<MatrixDescriptor, TensorAddress>& a, const MatrixDescriptor& b,
                 In<pred> accumulates, const std::optional<TensorScales>& scales = {});

/// Starts to copy 32 rows of 16 bytes to each quarter of the lanes, which is how scales get there.
void tcgen05_cp_scales(CtaGroup group, const TensorAddress& to, const MatrixDescriptor& from,
                       Where where = Where::here());

/// Arrives once this thread's products and copies so far have ended. With `ranks`, it does so in
/// each of those blocks.
void tcgen05_commit(CtaGroup group, const Shared<u64>& barrier,
                    const std::optional<Val<u16>>& ranks = {}, Where where = Where::here());

/// A TMA load whose barrier may be in the other block of the pair.
void tensor_load_for_pair(const Shared<u8>& to, const TensorPlace& from,
                          const ClusterShared<u64>& barrier, Where where = Where::here());

// Cluster launch control

/// Asks for the work of a cluster that has not started. The answer has 16 bytes, which `barrier`
/// counts. With `tells_cluster`, every block of this cluster gets it.
void try_cancel(const Shared<u8>& answer, const Shared<u64>& barrier, bool tells_cluster = false,
                Where where = Where::here());

struct Cancellation {
  Val<pred> succeeded;
  std::array<Val<u32>, 3> first_block;  ///< Of that cluster, along x, y and z. Else zeros.
};

[[nodiscard]] Cancellation query_cancel(const Shared<u8>& answer, Where where = Where::here());

}  // namespace ptxgen::ptx
