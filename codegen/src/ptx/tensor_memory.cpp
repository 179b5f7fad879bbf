// The instructions of tcgen05, and the descriptors that they take.

#include <bit>

#include <ptxgen/ptx/blackwell.hpp>
#include <ptxgen/support/fail.hpp>

#include "ptx/site.hpp"

namespace ptxgen::ptx {
namespace {

using detail::refuse;
using detail::Site;

/// A matrix descriptor counts bytes in sixteens, in fields of 14 bits.
constexpr int kUnit = 16;
constexpr int kFieldValues = 1 << 14;

std::string opcode_for(std::string_view name, CtaGroup group, std::string_view rest) {
  return formatted("tcgen05.{}.cta_group::{}.{}", name, static_cast<int>(group), rest);
}

/// A product takes it only in a register of untyped bits.
ir::Operand address(const Site& site, const TensorAddress& at) {
  return ir::Address{site.operand(site.untyped(at.bits))};
}

std::string move_opcode(std::string_view name, TensorShape shape, std::size_t registers) {
  const bool is_rows = shape == TensorShape::rows;
  return formatted("tcgen05.{}.sync.aligned.{}.x{}.b32", name, is_rows ? "32x32b" : "16x256b",
                   is_rows ? registers : registers / 4);
}

/// The kind of product that takes a type, and the type's number within that kind.
std::pair<std::string_view, std::uint32_t> kind_of(MmaType type) {
  switch (type) {
    case MmaType::f16: return {"f16", 0};
    case MmaType::bf16: return {"f16", 1};
    case MmaType::tf32: return {"tf32", 2};
    case MmaType::e4m3: return {"f8f6f4", 0};
    case MmaType::e5m2: return {"f8f6f4", 1};
    case MmaType::e2m3: return {"f8f6f4", 3};
    case MmaType::e3m2: return {"f8f6f4", 4};
    case MmaType::e2m1: return {"f8f6f4", 5};
    case MmaType::u8: return {"i8", 0};
    case MmaType::s8: return {"i8", 1};
  }
  fail(ErrorCode::invalid_argument, "type is {}, which is no MmaType", static_cast<int>(type));
}

bool is_packed(const InstructionDescriptor& product, const std::optional<TensorScales>& scales) {
  return scales && product.a == MmaType::e2m1 && product.b == MmaType::e2m1;
}

/// ptxas cannot see into a descriptor, so a wrong one would only show on the GPU.
void check(const InstructionDescriptor& product, const std::optional<TensorScales>& scales,
           Where where) {
  const auto [a, b, m, n, group] = product;
  const std::string_view kind = kind_of(a).first;
  if (kind != kind_of(b).first || (kind == "f16" && a != b))
    refuse(where, "tcgen05.mma cannot multiply {} by {}", to_string(a), to_string(b));
  const int blocks = static_cast<int>(group);
  const int least = scales ? 128 : 64 * blocks;
  if (m != least && m != 128 * blocks)
    refuse(where, "M is {}, but this product's must be {} or {}", m, least, 128 * blocks);
  const int step = 8 * blocks * (kind == "i8" && (n > 32 || blocks == 2) ? 2 : 1);
  if (n < step || n > 256 || n % step != 0)
    refuse(where, "N is {}, but must be a multiple of {} up to 256", n, step);
  if (!scales) return;
  const bool is_fine = scales->scale == BlockScale::ue4m3_per_16;
  if (kind != "f8f6f4" || (is_fine && !is_packed(product, scales)))
    refuse(where, "a product of {} and {} cannot have those scales", to_string(a), to_string(b));
  const int bytes = is_fine ? 4 : is_packed(product, scales) ? 2 : 1;
  if (scales->first_byte < 0 || scales->first_byte > 3 || scales->first_byte % bytes != 0)
    refuse(where, "first_byte is {}, but must be a multiple of {} below 4", scales->first_byte,
           bytes);
}

std::uint32_t bits_of(const InstructionDescriptor& product, bool transposes_a, bool transposes_b,
                      const std::optional<TensorScales>& scales) {
  const auto field = [](auto value, int position) {
    return static_cast<std::uint32_t>(value) << position;
  };
  const auto code = [&](MmaType type) {
    return is_packed(product, scales) ? 1 : kind_of(type).second;
  };
  const std::uint32_t common = field(code(product.a), 7) | field(code(product.b), 10) |
                               field(transposes_a, 15) | field(transposes_b, 16) |
                               field(product.n / 8, 17) | field(product.m / 16, 24);
  if (!scales) return common | field(kind_of(product.a).first == "i8" ? 2 : 1, 4);
  return common | field(scales->first_byte, 4) | field(scales->first_byte, 29) |
         field(scales->scale == BlockScale::ue8m0_per_32, 23);
}

}  // namespace

TensorAddress TensorAddress::plus_lanes(In<u32> lanes) const {
  constexpr int kOneLane = 1 << 16;
  return {Site{bits, lanes.where}.compute<u32>("mad.lo.u32", lanes, kOneLane, bits)};
}

void tcgen05_alloc(CtaGroup group, const Shared<u32>& result, In<u32> columns) {
  Site{result, columns.where}.emit(opcode_for("alloc", group, "sync.aligned.shared::cta.b32"),
                                   result, columns);
}

void tcgen05_dealloc(CtaGroup group, const TensorAddress& start, In<u32> columns) {
  Site{start.bits, columns.where}.emit(opcode_for("dealloc", group, "sync.aligned.b32"), start.bits,
                                       columns);
}

void tcgen05_relinquish_alloc_permit(Kernel& k, CtaGroup group, Where where) {
  Site{k, where}.emit(opcode_for("relinquish_alloc_permit", group, "sync.aligned"));
}

void tcgen05_ld(TensorShape shape, std::span<const Var<Dynamic>> to, const TensorAddress& from,
                Where where) {
  const Site site{from.bits, where};
  site.emit(move_opcode("ld", shape, to.size()), site.vector(to), address(site, from));
}

void tcgen05_st(TensorShape shape, const TensorAddress& to, std::span<const Value> from,
                Where where) {
  const Site site{to.bits, where};
  site.emit(move_opcode("st", shape, from.size()), address(site, to), site.vector(from));
}

void tcgen05_wait_ld(Kernel& k, Where where) {
  Site{k, where}.emit("tcgen05.wait::ld.sync.aligned");
}

void tcgen05_wait_st(Kernel& k, Where where) {
  Site{k, where}.emit("tcgen05.wait::st.sync.aligned");
}

void tcgen05_fence_before_thread_sync(Kernel& k, Where where) {
  Site{k, where}.emit("tcgen05.fence::before_thread_sync");
}

void tcgen05_fence_after_thread_sync(Kernel& k, Where where) {
  Site{k, where}.emit("tcgen05.fence::after_thread_sync");
}

std::uint64_t MatrixLayout::bits(Arch target) const {
  for (const int bytes : {leading_bytes, stride_bytes}) {
    require(bytes >= 0 && bytes % kUnit == 0 && bytes / kUnit < kFieldValues,
            "a matrix has an offset of {} bytes, but needs a multiple of {} below {}", bytes, kUnit,
            kFieldValues * kUnit);
  }
  require(swizzle_bytes == 0 || swizzle_bytes == 32 || swizzle_bytes == 64 || swizzle_bytes == 128,
          "swizzle_bytes is {}, but must be 0, 32, 64 or 128", swizzle_bytes);
  // 1, 2 and 3 stand for swizzles of 128, 64 and 32 bytes.
  const std::uint64_t swizzle =
      swizzle_bytes == 0 ? 0 : std::bit_width(static_cast<unsigned>(128 / swizzle_bytes));
  const std::uint64_t version = has_tensor_memory(target) ? 1 : 0;
  return static_cast<std::uint64_t>(leading_bytes / kUnit) << 16 |
         static_cast<std::uint64_t>(stride_bytes / kUnit) << 32 | version << 46 | swizzle << 62;
}

MatrixDescriptor matrix_descriptor(const Shared<u8>& start, const MatrixLayout& layout,
                                   Where where) {
  const std::uint64_t bits = layout.bits(start.place().base.emitter->module().module.target);
  const Val<u32> place = address_of(start, where) / kUnit % kFieldValues;
  return {pack(place | static_cast<std::uint32_t>(bits), {bits >> 32, where}), layout.transposed};
}

void tcgen05_mma(const InstructionDescriptor& product, const TensorAddress& sums,
                 const std::variant<MatrixDescriptor, TensorAddress>& a, const MatrixDescriptor& b,
                 In<pred> accumulates, const std::optional<TensorScales>& scales) {
  const Where where = accumulates.where;
  check(product, scales, where);
  const Site site{sums.bits, where};
  const auto* staged = std::get_if<MatrixDescriptor>(&a);
  const ir::Operand first = staged != nullptr ? ir::Operand{site.operand(staged->bits)}
                                              : address(site, std::get<TensorAddress>(a));
  const Val<u32> descriptor = site.untyped(
      {bits_of(product, staged != nullptr && staged->transposed, b.transposed, scales), where});
  const auto emit = [&](std::string_view kind, const auto&... more) {
    site.emit(opcode_for("mma", product.group, formatted("kind::{}", kind)), address(site, sums),
              first, b.bits, descriptor, more..., accumulates);
  };
  if (!scales) return emit(kind_of(product.a).first);
  emit(scales->scale == BlockScale::ue4m3_per_16 ? "mxf4nvf4.block_scale.block16"
       : is_packed(product, scales)              ? "mxf4.block_scale"
                                                 : "mxf8f6f4.block_scale",
       address(site, scales->a), address(site, scales->b));
}

void tcgen05_cp_scales(CtaGroup group, const TensorAddress& to, const MatrixDescriptor& from,
                       Where where) {
  const Site site{to.bits, where};
  site.emit(opcode_for("cp", group, "32x128b.warpx4"), address(site, to), from.bits);
}

void tcgen05_commit(CtaGroup group, const Shared<u64>& barrier,
                    const std::optional<Val<u16>>& ranks, Where where) {
  const Site site{barrier, where};
  const std::string opcode = opcode_for("commit", group, "mbarrier::arrive::one.shared::cluster");
  ranks ? site.emit(opcode + ".multicast::cluster.b64", barrier, *ranks)
        : site.emit(opcode + ".b64", barrier);
}

}  // namespace ptxgen::ptx
