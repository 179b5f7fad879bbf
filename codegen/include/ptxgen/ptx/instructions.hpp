#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <ptxgen/dtype.hpp>
#include <ptxgen/ptx/warp.hpp>

/// The instructions that the tile layer is made of, each named as in the PTX manual.
namespace ptxgen::ptx {

// Registers

/// `count` registers called `name0`, `name1`, … that hold nothing yet.
std::vector<Var<f32>> f32_registers(Kernel& k, std::string_view name, int count,
                                    Where where = Where::here());

/// The same for any type.
std::vector<Var<Dynamic>> registers(Kernel& k, std::string_view name, Type type, int count,
                                    Where where = Where::here());

/// Caps a thread's registers at entry.
void set_max_registers(Kernel& k, int registers);

/// Move registers between warpgroups. ptxas ignores them unless the count at entry is capped.
void setmaxnreg_inc(Kernel& k, int registers, Where where = Where::here());
void setmaxnreg_dec(Kernel& k, int registers, Where where = Where::here());

/// Waits for the 128 threads that name this barrier, which is 1 to 15.
void sync_warpgroup(Kernel& k, In<u32> barrier);

// Where and when

/// The SM that runs this thread. The numbers may have gaps.
Val<u32> sm_index(Kernel& k, Where where = Where::here());

/// In nanoseconds, though it may tick only once a microsecond.
Val<u64> global_timer(Kernel& k, Where where = Where::here());

// Packed values

Val<u64> pack(const Val<u32>& low, In<u32> high);

/// Two numbers rounded to f16 or bf16, in one word.
Val<u32> pack_rounded(Type half, const Val<f32>& low, const Val<f32>& high,
                      Where where = Where::here());
std::vector<Val<f32>> unpack_widened(Type half, const Val<u32>& word, Where where = Where::here());

/// Two numbers rounded to e4m3 or e5m2, and held to its largest. It needs sm_89.
Val<u16> pack_saturated(DType fp8, const Val<f32>& low, const Val<f32>& high,
                        Where where = Where::here());

/// From the bits of an f32 to those of the nearest tf32.
Val<u32> round_to_tf32(const Val<u32>& bits, Where where = Where::here());

/// `a * b + c` on both halves of words that hold two f16 or bf16 each.
Val<u32> mad_halves(Type half, const Val<u32>& a, In<u32> b, In<u32> c);

/// `(a & mask) | bits` in one instruction, which ptxas does not find when both are constants.
Val<u32> mask_and_set(const Val<u32>& a, In<u32> mask, In<u32> bits);

/// Byte i of the result is the one among `low` and `high` that nibble i of `selectors` names, or
/// where the nibble's top bit is set, that byte's sign in all its bits.
Val<u32> prmt(Kernel& k, In<u32> low, In<u32> high, In<u32> selectors);

/// One load of 1, 2 or 4 words.
std::vector<Val<u32>> load_words(const Shared<u8>& address, int count, Where where = Where::here());

/// What is at the address where `condition` holds, and zero elsewhere. A byte comes as a u32.
Value load_if(const Val<pred>& condition, const Global<Dynamic>& address,
              Where where = Where::here());

std::vector<Val<f32>> load_v4(const Shared<f32>& address, Where where = Where::here());
void store_v4(const Shared<f32>& address, std::span<const Var<f32>, 4> values,
              Where where = Where::here());

// Clusters and dependent launches

template <class T>
using ClusterShared = Ptr<Space::shared_cluster, T>;

void set_cluster_size(Kernel& k, int blocks, Where where = Where::here());
Val<u32> cluster_index(Kernel& k, Where where = Where::here());
Val<u32> rank_in_cluster(Kernel& k, Where where = Where::here());

/// The same address in the shared memory of the cluster's block `rank`.
ClusterShared<u64> mapa(const Shared<u64>& address, In<u32> rank);

/// Waits for every thread of the cluster, which then sees the mbarriers initialised before.
void sync_cluster_after_mbarrier_init(Kernel& k, Where where = Where::here());

void griddepcontrol_wait(Kernel& k, Where where = Where::here());
void griddepcontrol_launch_dependents(Kernel& k, Where where = Where::here());

// Global memory that other blocks use too

/// Loads and stores of four numbers that go straight to L2.
std::vector<Val<f32>> load_v4(const Global<f32>& address, Where where = Where::here());
void store_v4(const Global<f32>& address, std::span<const Var<f32>> values,
              Where where = Where::here());

/// Zeros unless `condition` holds.
std::vector<Val<f32>> load_v4_if(const Val<pred>& condition, const Global<f32>& address,
                                 Where where = Where::here());

/// The same for 16 bytes of any type of 32 or 64 bits.
std::vector<Value> load_vector(const Global<Dynamic>& address, Where where = Where::here());
void store_vector(const Global<Dynamic>& address, std::span<const Var<Dynamic>> values,
                  Where where = Where::here());

/// Asks L2 for the line that holds this address. No later read can be stale for it.
void prefetch_line(const Global<u8>& address, Where where = Where::here());

Val<u32> atomic_add_relaxed(const Global<u32>& address, In<u32> value);
void atomic_add_release(const Global<u32>& address, In<u32> value);
Val<u32> load_acquire(const Global<u32>& address, Where where = Where::here());
void store_relaxed(const Global<u32>& address, In<u32> value);

// mbarriers

void mbarrier_init(const Shared<u64>& barrier, In<u32> arrivals);
void mbarrier_arrive(const Shared<u64>& barrier, Where where = Where::here());
void mbarrier_arrive(const ClusterShared<u64>& barrier, Where where = Where::here());
void mbarrier_arrive_expect_tx(const Shared<u64>& barrier, In<u32> bytes);
/// Before sm_90 it only tests.
Val<pred> mbarrier_try_wait(const Shared<u64>& barrier, In<u32> parity);

/// Those above have the block as their scope. A barrier that other blocks signal needs the cluster.
/// These arrivals are relaxed, so they vouch only for asynchronous work that has been waited for: a
/// release at that scope drains the SM's stores, and slows a GEMM down by a third or more.
void mbarrier_arrive_in_cluster(const ClusterShared<u64>& barrier, Where where = Where::here());
void mbarrier_arrive_expect_tx_in_cluster(const Shared<u64>& barrier, In<u32> bytes);
Val<pred> mbarrier_try_wait_in_cluster(const Shared<u64>& barrier, In<u32> parity);

// Copies that a thread starts

/// Copies 16 bytes, of which only the first `valid_bytes` are read and the rest are zeros.
void cp_async(const Shared<u8>& to, const Global<u8>& from, In<u32> valid_bytes);

/// Arrives once this thread's copies so far have ended.
void cp_async_arrive(const Shared<u64>& barrier, Where where = Where::here());

/// Writes four numbers into a block of the cluster, and counts their bytes at an mbarrier there.
void store_async(const ClusterShared<u64>& to, std::span<const Var<f32>, 4> values,
                 const ClusterShared<u64>& barrier, Where where = Where::here());

// The tensor memory accelerator

/// Where a box starts in a matrix, counted as it is stored.
struct Coordinates {
  Val<u32> row;
  Val<u32> column;
};

void prefetch_tensor_map(const Val<u64>& map, Where where = Where::here());
void tensor_load(const Shared<u8>& to, const Val<u64>& map, const Coordinates& from,
                 const Shared<u64>& barrier, Where where = Where::here());
void tensor_load_multicast(const Shared<u8>& to, const Val<u64>& map, const Coordinates& from,
                           const Shared<u64>& barrier, const Val<u16>& ranks,
                           Where where = Where::here());
void tensor_store(const Val<u64>& map, const Coordinates& to, const Shared<u8>& from,
                  Where where = Where::here());

/// A box of a matrix, or with `plane` of one of the matrices along a third axis.
struct TensorPlace {
  Val<u64> map;
  Coordinates box;
  std::optional<Val<u32>> plane{};
};

/// Asks L2 for the box. Nothing depends on when it arrives.
void tensor_prefetch(const TensorPlace& from, Where where = Where::here());
void tensor_load(const Shared<u8>& to, const TensorPlace& from, const Shared<u64>& barrier,
                 Where where = Where::here());
void tensor_load_multicast(const Shared<u8>& to, const TensorPlace& from,
                           const Shared<u64>& barrier, const Val<u16>& ranks,
                           Where where = Where::here());
void tensor_store(const TensorPlace& to, const Shared<u8>& from, Where where = Where::here());

void bulk_load(const Shared<u8>& to, const Global<u8>& from, In<u32> bytes,
               const Shared<u64>& barrier);
void bulk_commit_group(Kernel& k, Where where = Where::here());

/// Waits until all but the last `pending` groups have read their source.
void bulk_wait_group_read(Kernel& k, int pending, Where where = Where::here());

/// Orders this thread's accesses to shared memory before those of TMA and wgmma.
void fence_proxy_async(Kernel& k, Where where = Where::here());

// Tensor cores

std::vector<Val<u32>> ldmatrix(const Shared<u8>& row, int matrices, Where where = Where::here());
std::vector<Val<u32>> ldmatrix_transposed(const Shared<u8>& row, int matrices,
                                          Where where = Where::here());
void stmatrix(const Shared<u8>& row, std::span<const Val<u32>> matrices,
              Where where = Where::here());

/// An operand of wgmma or tcgen05 in shared memory.
struct MatrixDescriptor {
  Val<u64> bits;
  bool transposed = false;
};

void wgmma_fence(Kernel& k, Where where = Where::here());
void wgmma_commit_group(Kernel& k, Where where = Where::here());
void wgmma_wait_group(Kernel& k, int pending, Where where = Where::here());

/// `sums = a · b`, plus `sums` where `accumulate` holds. The number of sums gives N.
void wgmma(Type element, std::span<const Var<f32>> sums, const MatrixDescriptor& a,
           const MatrixDescriptor& b, In<pred> accumulate);

/// The same for f16, bf16, tf32, or any two FP8 types.
void wgmma(DType a_type, DType b_type, std::span<const Var<f32>> sums, const MatrixDescriptor& a,
           const MatrixDescriptor& b, In<pred> accumulate);

/// A warp's 16 rows of A, over 32 bytes of K.
using Fragment = std::array<Val<u32>, 4>;

/// ptxas takes e4m3 only in registers of untyped bits, so this copies the words to such.
Fragment make_fragment(const std::array<Val<u32>, 4>& words, Where where = Where::here());

/// The same with A in registers. `element` is f16, bf16, tf32 or FP8.
void wgmma(DType element, std::span<const Var<f32>> sums, const Fragment& a,
           const MatrixDescriptor& b, In<pred> accumulate);

/// Or for any two FP8 types.
void wgmma(DType a_type, DType b_type, std::span<const Var<f32>> sums, const Fragment& a,
           const MatrixDescriptor& b, In<pred> accumulate);

/// The same for s8, with sums of s32. Above 24, N is a multiple of 16.
void wgmma_s8(std::span<const Var<Dynamic>> sums, const MatrixDescriptor& a,
              const MatrixDescriptor& b, In<pred> accumulate);

/// One warp's `sums = a · b`, plus `sums` if `accumulates`, for 8 columns of f16 or bf16.
void mma(Type element, std::span<const Var<f32>, 4> sums, const Fragment& a,
         const std::array<Val<u32>, 2>& b, bool accumulates, Where where = Where::here());

/// `sums += a · b` likewise. `a` and `b` are words of f16, bf16, tf32 or s8, or numbers of f64.
void mma(DType element, std::span<const Var<Dynamic>, 4> sums, std::span<const Value, 4> a,
         std::span<const Value, 2> b, Where where = Where::here());

/// The same for any two FP8 types, from sm_89 on.
void mma(DType a_type, DType b_type, std::span<const Var<Dynamic>, 4> sums,
         std::span<const Value, 4> a, std::span<const Value, 2> b, Where where = Where::here());

/// The same for words of eight e2m1, on sm_120a. Every 32 along K have a power of two for a scale.
/// Those are the two low bytes of `a_scales` in the first two lanes of every four, and of
/// `b_scales` in the first.
void mma_e2m1(std::span<const Var<Dynamic>, 4> sums, std::span<const Value, 4> a,
              std::span<const Value, 2> b, In<u32> a_scales, In<u32> b_scales);

/// The address as a number.
Val<u32> address_of(const Shared<u8>& address, Where where = Where::here());
Val<u64> address_of(const Global<u8>& address, Where where = Where::here());

/// Gives the address's register a name in the PTX, unless it has one.
template <Space kSpace, class T>
Ptr<kSpace, T> named(const Ptr<kSpace, T>& address, std::string_view name,
                     Where where = Where::here()) {
  detail::rename(address.place().base, name, where);
  return address;
}

}  // namespace ptxgen::ptx
