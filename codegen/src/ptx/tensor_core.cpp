// The instructions that feed and run the tensor cores.

#include "ptx/site.hpp"

namespace ptxgen::ptx {
namespace {

using detail::Site;

constexpr int kKeepSign = 1;
constexpr int kDepthBytes = 32;

std::string wgmma_opcode(DType a, DType b, std::size_t sums) {
  return formatted("wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{}", 2 * sums,
                   kDepthBytes / size_of(a), is_integer(a) ? "s32" : "f32", to_string(a),
                   to_string(b));
}

/// Only forms for 16 bits have operands that say so.
bool can_transpose(DType element, bool is_asked_to, Where where) {
  if (is_half(element)) return true;
  if (is_asked_to) detail::refuse(where, "wgmma cannot transpose {}", to_string(element));
  return false;
}

std::vector<Val<u32>> load_matrices(const Shared<u8>& row, int matrices, std::string_view how,
                                    Where where) {
  const Site site{row, where};
  std::vector<Val<u32>> words = site.temporaries<u32>(matrices);
  site.emit(formatted("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16", matrices, how),
            site.vector(words), row);
  return words;
}

}  // namespace

std::vector<Val<u32>> ldmatrix(const Shared<u8>& row, int matrices, Where where) {
  return load_matrices(row, matrices, "", where);
}

std::vector<Val<u32>> ldmatrix_transposed(const Shared<u8>& row, int matrices, Where where) {
  return load_matrices(row, matrices, ".trans", where);
}

void stmatrix(const Shared<u8>& row, std::span<const Val<u32>> matrices, Where where) {
  const Site site{row, where};
  site.emit(formatted("stmatrix.sync.aligned.m8n8.x{}.shared.b16", matrices.size()), row,
            site.vector(matrices));
}

void wgmma_fence(Kernel& k, Where where) { Site{k, where}.emit("wgmma.fence.sync.aligned"); }

void wgmma_commit_group(Kernel& k, Where where) {
  Site{k, where}.emit("wgmma.commit_group.sync.aligned");
}

void wgmma_wait_group(Kernel& k, int pending, Where where) {
  Site{k, where}.emit("wgmma.wait_group.sync.aligned", pending);
}

void wgmma(Type element, std::span<const Var<f32>> sums, const MatrixDescriptor& a,
           const MatrixDescriptor& b, In<pred> accumulate) {
  if (element != Type::f16 && element != Type::bf16)
    detail::refuse(accumulate.where, "wgmma has no form for {}", to_string(element));
  const DType dtype = element == Type::f16 ? DType::f16 : DType::bf16;
  wgmma(dtype, dtype, sums, a, b, accumulate);
}

void wgmma(DType a_type, DType b_type, std::span<const Var<f32>> sums, const MatrixDescriptor& a,
           const MatrixDescriptor& b, In<pred> accumulate) {
  const Site site{a.bits, accumulate.where};
  const std::string opcode = wgmma_opcode(a_type, b_type, sums.size());
  if (can_transpose(a_type, a.transposed || b.transposed, accumulate.where)) {
    site.emit(opcode, site.vector(sums), a.bits, b.bits, accumulate, kKeepSign, kKeepSign,
              a.transposed ? 1 : 0, b.transposed ? 1 : 0);
  } else {
    site.emit(opcode, site.vector(sums), a.bits, b.bits, accumulate, kKeepSign, kKeepSign);
  }
}

void wgmma(DType element, std::span<const Var<f32>> sums, const Fragment& a,
           const MatrixDescriptor& b, In<pred> accumulate) {
  wgmma(element, element, sums, a, b, accumulate);
}

void wgmma(DType a_type, DType b_type, std::span<const Var<f32>> sums, const Fragment& a,
           const MatrixDescriptor& b, In<pred> accumulate) {
  const Site site{b.bits, accumulate.where};
  const std::string opcode = wgmma_opcode(a_type, b_type, sums.size());
  if (can_transpose(a_type, b.transposed, accumulate.where)) {
    site.emit(opcode, site.vector(sums), site.vector(a), b.bits, accumulate, kKeepSign, kKeepSign,
              b.transposed ? 1 : 0);
  } else {
    site.emit(opcode, site.vector(sums), site.vector(a), b.bits, accumulate, kKeepSign, kKeepSign);
  }
}

void wgmma_s8(std::span<const Var<Dynamic>> sums, const MatrixDescriptor& a,
              const MatrixDescriptor& b, In<pred> accumulate) {
  const Site site{a.bits, accumulate.where};
  static_cast<void>(can_transpose(DType::s8, a.transposed || b.transposed, accumulate.where));
  site.emit(wgmma_opcode(DType::s8, DType::s8, sums.size()), site.vector(sums), a.bits, b.bits,
            accumulate);
}

Fragment make_fragment(const std::array<Val<u32>, 4>& words, Where where) {
  const Site site{words[0], where};
  return {site.untyped(words[0]), site.untyped(words[1]), site.untyped(words[2]),
          site.untyped(words[3])};
}

void mma(Type element, std::span<const Var<f32>, 4> sums, const Fragment& a,
         const std::array<Val<u32>, 2>& b, bool accumulates, Where where) {
  const Site site{a[0], where};
  const ir::Vector zeros{std::vector<ir::Scalar>(sums.size(), ir::Float{})};
  const Fragment left = make_fragment(a, where);
  const std::array right{site.untyped(b[0]), site.untyped(b[1])};
  site.emit(formatted("mma.sync.aligned.m16n8k16.row.col.f32.{0}.{0}.f32", to_string(element)),
            site.vector(sums), site.vector(left), site.vector(right),
            accumulates ? site.vector(sums) : zeros);
}

void mma(DType element, std::span<const Var<Dynamic>, 4> sums, std::span<const Value, 4> a,
         std::span<const Value, 2> b, Where where) {
  if (element != DType::f64) return mma(element, element, sums, a, b, where);
  const Site site{a[0], where};
  const auto emit = [&](std::string_view shape, const auto& to, const auto& left,
                        const auto& right) {
    site.emit(formatted("mma.sync.aligned.{}.row.col.f64.f64.f64.f64", shape), site.vector(to),
              site.vector(left), site.vector(right), site.vector(to));
  };
  if (can_run(a[0].handle().emitter->module().module.target, Arch::sm_90))
    return emit("m16n8k8", sums, a, b);
  for (std::size_t i = 0; i < a.size(); ++i)
    emit("m8n8k4", sums.subspan(i % 2 * 2, 2), a.subspan(i, 1), b.subspan(i / 2, 1));
}

void mma(DType a_type, DType b_type, std::span<const Var<Dynamic>, 4> sums,
         std::span<const Value, 4> a, std::span<const Value, 2> b, Where where) {
  const Site site{a[0], where};
  const auto untyped = [&](const Value& word) { return site.untyped(word.as<u32>(where)); };
  const std::array left{untyped(a[0]), untyped(a[1]), untyped(a[2]), untyped(a[3])};
  const std::array right{untyped(b[0]), untyped(b[1])};
  site.emit(
      formatted("mma.sync.aligned.m16n8k{0}.row.col.{3}.{1}.{2}.{3}", kDepthBytes / size_of(a_type),
                to_string(a_type), to_string(b_type), is_integer(a_type) ? "s32" : "f32"),
      site.vector(sums), site.vector(left), site.vector(right), site.vector(sums));
}

}  // namespace ptxgen::ptx
