#include <ptxgen/ptx/instructions.hpp>

#include <algorithm>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {
namespace {

using detail::Emitter;
using detail::Handle;

constexpr int kKeepSign = 1;
constexpr std::string_view kTensorLoad =
    "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes";

/// Turns typed values into operands, and emits for one kernel on behalf of one line.
class Site {
 public:
  Site(Emitter& out, Where where) : out_{out}, where_{where} {}
  Site(Kernel& k, Where where) : Site{Emitter::of(k), where} {}
  template <class T>
  Site(const Val<T>& value, Where where) : Site{*value.handle().emitter, where} {}
  template <Space kSpace, class T>
  Site(const Ptr<kSpace, T>& address, Where where) : Site{*address.place().base.emitter, where} {}

  template <class... Operands>
  void emit(std::string_view opcode, const Operands&... operands) const {
    out_.emit(std::string{opcode}, {operand(operands)...}, where_);
  }

  template <class T, class... Operands>
  [[nodiscard]] Val<T> compute(std::string_view opcode, const Operands&... operands) const {
    return Val<T>{out_.compute(T::kType, std::string{opcode}, {operand(operands)...}, where_)};
  }

  template <class T>
  [[nodiscard]] std::vector<Val<T>> temporaries(int count, Type type = T::kType) const {
    std::vector<Val<T>> values;
    values.reserve(count);
    for (int i = 0; i < count; ++i) values.emplace_back(out_.temporary(type));
    return values;
  }

  /// One that is declared as untyped bits, as pairs of halves must be.
  [[nodiscard]] Val<u32> untyped_word() const {
    return Val<u32>{Handle{&out_, out_.temporary(Type::b32).reg, Type::u32}};
  }

  [[nodiscard]] Val<u32> untyped(const In<u32>& word) const {
    Val<u32> copy = untyped_word();
    emit("mov.b32", copy, word);
    return copy;
  }

  template <class Values>
  [[nodiscard]] ir::Vector vector(const Values& values) const {
    ir::Vector result;
    result.items.reserve(values.size());
    for (const auto& value : values) result.items.push_back(operand(value));
    return result;
  }

  [[nodiscard]] ir::Address tensor(const Val<u64>& map, const Coordinates& at) const {
    return {operand(map), 0, {operand(at.column), operand(at.row)}};
  }

  template <class T>
  [[nodiscard]] ir::Scalar operand(const Val<T>& value) const {
    return out_.use(value.handle(), where_);
  }
  template <class T>
  [[nodiscard]] ir::Scalar operand(const In<T>& input) const {
    return out_.use(input, T::kType);
  }
  template <Space kSpace, class T>
  [[nodiscard]] ir::Operand operand(const Ptr<kSpace, T>& address) const {
    return out_.use(address.place(), where_);
  }
  [[nodiscard]] static ir::Operand operand(int number) { return ir::Integer{number}; }
  [[nodiscard]] static ir::Operand operand(const ir::Operand& ready) { return ready; }

 private:
  Emitter& out_;
  Where where_;
};

}  // namespace

std::vector<Var<f32>> f32_registers(Kernel& k, std::string_view name, int count, Where where) {
  const std::vector<Handle> handles = Emitter::of(k).variables(name, Type::f32, count, where);
  return {handles.begin(), handles.end()};
}

void set_max_registers(Kernel& k, int registers) {
  Emitter::of(k).function().set_directive("maxnreg", registers);
}

void setmaxnreg_inc(Kernel& k, int registers, Where where) {
  Site{k, where}.emit("setmaxnreg.inc.sync.aligned.u32", registers);
}

void setmaxnreg_dec(Kernel& k, int registers, Where where) {
  Site{k, where}.emit("setmaxnreg.dec.sync.aligned.u32", registers);
}

Val<u64> pack(const Val<u32>& low, In<u32> high) {
  const Site site{low, high.where};
  return site.compute<u64>("mov.b64", ir::Vector{{site.operand(low), site.operand(high)}});
}

Val<u32> pack_rounded(Type half, const Val<f32>& low, const Val<f32>& high, Where where) {
  const Site site{low, where};
  Val<u32> word = site.untyped_word();
  site.emit(fmt::format("cvt.rn.{}x2.f32", to_string(half)), word, high, low);
  return word;
}

std::vector<Val<f32>> unpack_widened(Type half, const Val<u32>& word, Where where) {
  const Site site{word, where};
  const std::vector<Value> halves = site.temporaries<Dynamic>(2, half);
  site.emit("mov.b32", site.vector(halves), word);
  return {convert<f32>({halves[0], where}), convert<f32>({halves[1], where})};
}

Val<u32> mad_halves(Type half, const Val<u32>& a, In<u32> b, In<u32> c) {
  const Site site{a, b.where};
  Val<u32> result = site.untyped_word();
  const std::array operands{site.untyped(a), site.untyped(b), site.untyped(c)};
  site.emit(fmt::format("fma.rn.{}x2", to_string(half)), result, operands[0], operands[1],
            operands[2]);
  return result;
}

Val<u32> mask_and_set(const Val<u32>& a, In<u32> mask, In<u32> bits) {
  constexpr int kTruthTable = (0xf0 & 0xcc) | 0xaa;
  return Site{a, mask.where}.compute<u32>("lop3.b32", a, mask, bits, kTruthTable);
}

Val<u32> prmt(Kernel& k, In<u32> low, In<u32> high, In<u32> selectors) {
  return Site{k, selectors.where}.compute<u32>("prmt.b32", low, high, selectors);
}

std::vector<Val<u32>> load_words(const Shared<u8>& address, int count, Where where) {
  if (count == 1) return {load(address.as<u32>(), where)};
  const Site site{address, where};
  std::vector<Val<u32>> words = site.temporaries<u32>(std::clamp(count, 0, 8));
  site.emit(fmt::format("ld.shared.v{}.u32", count), site.vector(words), address);
  return words;
}

void set_cluster_size(Kernel& k, int blocks, Where where) {
  if (!can_run(k.arch(), Arch::sm_90)) {
    raise({ErrorCode::unsupported,
           fmt::format("clusters need sm_90, but the target is {}", to_string(k.arch())), where});
  }
  Emitter::of(k).function().set_directive("reqnctapercluster", blocks);
}

Val<u32> cluster_index(Kernel& k, Where where) {
  return Val<u32>{Emitter::of(k).read_special("clusterid.x", where)};
}

Val<u32> rank_in_cluster(Kernel& k, Where where) {
  return Val<u32>{Emitter::of(k).read_special("cluster_ctarank", where)};
}

ClusterShared<u64> mapa(const Shared<u64>& address, In<u32> rank) {
  const Val<u32> remote = Site{address, rank.where}.compute<u32>(
      "mapa.shared::cluster.u32", address_of(address.as<u8>(), rank.where), rank);
  return ClusterShared<u64>{{remote.handle(), 0, Space::shared_cluster, Type::u64}};
}

void sync_cluster_after_mbarrier_init(Kernel& k, Where where) {
  const Site site{k, where};
  site.emit("fence.mbarrier_init.release.cluster");
  site.emit("barrier.cluster.arrive.relaxed.aligned");
  site.emit("barrier.cluster.wait.aligned");
}

void griddepcontrol_wait(Kernel& k, Where where) { Site{k, where}.emit("griddepcontrol.wait"); }

void griddepcontrol_launch_dependents(Kernel& k, Where where) {
  Site{k, where}.emit("griddepcontrol.launch_dependents");
}

std::vector<Val<f32>> load_v4(const Global<f32>& address, Where where) {
  const Site site{address, where};
  std::vector<Val<f32>> values = site.temporaries<f32>(4);
  site.emit("ld.global.cg.v4.f32", site.vector(values), address);
  return values;
}

void store_v4(const Global<f32>& address, std::span<const Var<f32>> values, Where where) {
  const Site site{address, where};
  site.emit("st.global.cg.v4.f32", address, site.vector(values));
}

Val<u32> atomic_add_relaxed(const Global<u32>& address, In<u32> value) {
  return Site{address, value.where}.compute<u32>("atom.relaxed.gpu.global.add.u32", address, value);
}

void atomic_add_release(const Global<u32>& address, In<u32> value) {
  Site{address, value.where}.emit("red.release.gpu.global.add.u32", address, value);
}

Val<u32> load_acquire(const Global<u32>& address, Where where) {
  return Site{address, where}.compute<u32>("ld.acquire.gpu.global.u32", address);
}

void store_relaxed(const Global<u32>& address, In<u32> value) {
  Site{address, value.where}.emit("st.relaxed.gpu.global.u32", address, value);
}

void mbarrier_init(const Shared<u64>& barrier, In<u32> arrivals) {
  Site{barrier, arrivals.where}.emit("mbarrier.init.shared.b64", barrier, arrivals);
}

void mbarrier_arrive(const Shared<u64>& barrier, Where where) {
  Site{barrier, where}.emit("mbarrier.arrive.shared.b64", ir::Sink{}, barrier);
}

void mbarrier_arrive(const ClusterShared<u64>& barrier, Where where) {
  Site{barrier, where}.emit("mbarrier.arrive.shared::cluster.b64", ir::Sink{}, barrier);
}

void mbarrier_arrive_expect_tx(const Shared<u64>& barrier, In<u32> bytes) {
  Site{barrier, bytes.where}.emit("mbarrier.arrive.expect_tx.shared.b64", ir::Sink{}, barrier,
                                  bytes);
}

Val<pred> mbarrier_try_wait(const Shared<u64>& barrier, In<u32> parity) {
  const Site site{barrier, parity.where};
  const bool can_try = can_run(barrier.place().base.emitter->module().module.target, Arch::sm_90);
  return site.compute<pred>(
      can_try ? "mbarrier.try_wait.parity.shared.b64" : "mbarrier.test_wait.parity.shared.b64",
      barrier, parity);
}

void cp_async(const Shared<u8>& to, const Global<u8>& from, In<u32> valid_bytes) {
  Site{to, valid_bytes.where}.emit("cp.async.cg.shared.global", to, from, 16, valid_bytes);
}

void cp_async_arrive(const Shared<u64>& barrier, Where where) {
  Site{barrier, where}.emit("cp.async.mbarrier.arrive.noinc.shared.b64", barrier);
}

void store_async(const ClusterShared<u64>& to, std::span<const Var<f32>, 4> values,
                 const ClusterShared<u64>& barrier, Where where) {
  const Site site{to, where};
  site.emit("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32", to,
            site.vector(values), barrier);
}

void bulk_load(const Shared<u8>& to, const Global<u8>& from, In<u32> bytes,
               const Shared<u64>& barrier) {
  Site{to, bytes.where}.emit("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes",
                             to, from, bytes, barrier);
}

void prefetch_tensor_map(const Val<u64>& map, Where where) {
  const Site site{map, where};
  site.emit("prefetch.tensormap", ir::Address{site.operand(map)});
}

void tensor_load(const Shared<u8>& to, const Val<u64>& map, const Coordinates& from,
                 const Shared<u64>& barrier, Where where) {
  const Site site{to, where};
  site.emit(kTensorLoad, to, site.tensor(map, from), barrier);
}

void tensor_load_multicast(const Shared<u8>& to, const Val<u64>& map, const Coordinates& from,
                           const Shared<u64>& barrier, const Val<u16>& ranks, Where where) {
  const Site site{to, where};
  site.emit(fmt::format("{}.multicast::cluster", kTensorLoad), to, site.tensor(map, from), barrier,
            ranks);
}

void tensor_store(const Val<u64>& map, const Coordinates& to, const Shared<u8>& from, Where where) {
  const Site site{from, where};
  site.emit("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group", site.tensor(map, to), from);
}

void bulk_commit_group(Kernel& k, Where where) {
  Site{k, where}.emit("cp.async.bulk.commit_group");
}

void bulk_wait_group_read(Kernel& k, int pending, Where where) {
  Site{k, where}.emit("cp.async.bulk.wait_group.read", pending);
}

void fence_proxy_async(Kernel& k, Where where) {
  Site{k, where}.emit("fence.proxy.async.shared::cta");
}

std::vector<Val<u32>> ldmatrix(const Shared<u8>& row, int matrices, Where where) {
  const Site site{row, where};
  std::vector<Val<u32>> words = site.temporaries<u32>(matrices);
  site.emit(fmt::format("ldmatrix.sync.aligned.m8n8.x{}.shared.b16", matrices), site.vector(words),
            row);
  return words;
}

void stmatrix(const Shared<u8>& row, std::span<const Val<u32>> matrices, Where where) {
  const Site site{row, where};
  site.emit(fmt::format("stmatrix.sync.aligned.m8n8.x{}.shared.b16", matrices.size()), row,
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
  const Site site{a.bits, accumulate.where};
  site.emit(fmt::format("wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1}", 2 * sums.size(),
                        to_string(element)),
            site.vector(sums), a.bits, b.bits, accumulate, kKeepSign, kKeepSign,
            a.transposed ? 1 : 0, b.transposed ? 1 : 0);
}

void wgmma(DType element, std::span<const Var<f32>> sums, const Fragment& a,
           const MatrixDescriptor& b, In<pred> accumulate) {
  const Site site{b.bits, accumulate.where};
  const std::string opcode =
      fmt::format("wgmma.mma_async.sync.aligned.m64n{0}k{1}.f32.{2}.{2}", 2 * sums.size(),
                  32 / size_of(element), to_string(element));
  if (size_of(element) == 1) {
    if (b.transposed)
      detail::refuse(accumulate.where, "wgmma cannot transpose {}", to_string(element));
    site.emit(opcode, site.vector(sums), site.vector(a), b.bits, accumulate, kKeepSign, kKeepSign);
  } else {
    site.emit(opcode, site.vector(sums), site.vector(a), b.bits, accumulate, kKeepSign, kKeepSign,
              b.transposed ? 1 : 0);
  }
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
  site.emit(fmt::format("mma.sync.aligned.m16n8k16.row.col.f32.{0}.{0}.f32", to_string(element)),
            site.vector(sums), site.vector(left), site.vector(right),
            accumulates ? site.vector(sums) : zeros);
}

Val<u32> address_of(const Shared<u8>& address, Where where) {
  return Val<u32>{address.place().base} + In<u32>{address.place().offset, where};
}

}  // namespace ptxgen::ptx
