#include <ptxgen/ptx/instructions.hpp>

#include <algorithm>

#include "ptx/site.hpp"

namespace ptxgen::ptx {

using detail::Emitter;
using detail::Handle;
using detail::Site;

std::vector<Var<f32>> f32_registers(Kernel& k, std::string_view name, int count, Where where) {
  const std::vector<Handle> handles = Emitter::of(k).variables(name, Type::f32, count, where);
  return {handles.begin(), handles.end()};
}

std::vector<Var<Dynamic>> registers(Kernel& k, std::string_view name, Type type, int count,
                                    Where where) {
  const std::vector<Handle> handles = Emitter::of(k).variables(name, type, count, where);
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

void sync_warpgroup(Kernel& k, In<u32> barrier) {
  Site{k, barrier.where}.emit("bar.sync", barrier, 128);
}

Val<u32> sm_index(Kernel& k, Where where) {
  return Val<u32>{Emitter::of(k).read_special("smid", where)};
}

Val<u64> global_timer(Kernel& k, Where where) {
  return Site{k, where}.compute<u64>("mov.u64", ir::Special::named("globaltimer"));
}

Val<u64> pack(const Val<u32>& low, In<u32> high) {
  const Site site{low, high.where};
  return site.compute<u64>("mov.b64", ir::Vector{{site.operand(low), site.operand(high)}});
}

Val<u32> pack_rounded(Type half, const Val<f32>& low, const Val<f32>& high, Where where) {
  const Site site{low, where};
  Val<u32> word = site.untyped_word();
  site.emit(formatted("cvt.rn.{}x2.f32", to_string(half)), word, high, low);
  return word;
}

Val<u16> pack_saturated(DType fp8, const Val<f32>& low, const Val<f32>& high, Where where) {
  const Site site{low, where};
  const Value pair = site.temporaries<Dynamic>(1, Type::b16).front();
  site.emit(formatted("cvt.rn.satfinite.{}x2.f32", to_string(fp8)), pair, high, low);
  return reinterpret<u16>({pair, where});
}

Val<u32> round_to_tf32(const Val<u32>& bits, Where where) {
  const Site site{bits, where};
  Val<u32> word = site.untyped_word();
  site.emit("cvt.rna.tf32.f32", word, reinterpret<f32>({bits, where}));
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
  site.emit(formatted("fma.rn.{}x2", to_string(half)), result, operands[0], operands[1],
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
  site.emit(formatted("ld.shared.v{}.u32", count), site.vector(words), address);
  return words;
}

std::vector<Val<f32>> load_v4(const Shared<f32>& address, Where where) {
  const Site site{address, where};
  std::vector<Val<f32>> values = site.temporaries<f32>(4);
  site.emit("ld.shared.v4.f32", site.vector(values), address);
  return values;
}

void store_v4(const Shared<f32>& address, std::span<const Var<f32>, 4> values, Where where) {
  const Site site{address, where};
  site.emit("st.shared.v4.f32", address, site.vector(values));
}

Value load_if(const Val<pred>& condition, const Global<Dynamic>& address, Where where) {
  const Site site{address, where};
  const Type type = address.element_type();
  Value value = site.zeros<Dynamic>(1, bit_width(type) == 8 ? Type::u32 : type).front();
  site.emit_if(condition, formatted("ld.global.{}", to_string(detail::storage_type(type))), value,
               address);
  return value;
}

void set_cluster_size(Kernel& k, int blocks, Where where) {
  if (!can_run(k.arch(), Arch::sm_90)) {
    raise({ErrorCode::unsupported,
           formatted("clusters need sm_90, but the target is {}", to_string(k.arch())), where});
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

std::vector<Val<f32>> load_v4_if(const Val<pred>& condition, const Global<f32>& address,
                                 Where where) {
  const Site site{address, where};
  std::vector<Val<f32>> values = site.zeros<f32>(4);
  site.emit_if(condition, "ld.global.cg.v4.f32", site.vector(values), address);
  return values;
}

void store_v4(const Global<f32>& address, std::span<const Var<f32>> values, Where where) {
  const Site site{address, where};
  site.emit("st.global.cg.v4.f32", address, site.vector(values));
}

std::vector<Value> load_vector(const Global<Dynamic>& address, Where where) {
  const Site site{address, where};
  constexpr int kVectorBits = 128;
  const Type type = address.element_type();
  std::vector<Value> values = site.temporaries<Dynamic>(kVectorBits / bit_width(type), type);
  site.emit(formatted("ld.global.cg.v{}.{}", values.size(), to_string(type)), site.vector(values),
            address);
  return values;
}

void store_vector(const Global<Dynamic>& address, std::span<const Var<Dynamic>> values,
                  Where where) {
  const Site site{address, where};
  site.emit(formatted("st.global.cg.v{}.{}", values.size(), to_string(address.element_type())),
            address, site.vector(values));
}

void prefetch_line(const Global<u8>& address, Where where) {
  Site{address, where}.emit("prefetch.global.L2", address);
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

void mbarrier_arrive_in_cluster(const ClusterShared<u64>& barrier, Where where) {
  Site{barrier, where}.emit("mbarrier.arrive.relaxed.cluster.shared::cluster.b64", ir::Sink{},
                            barrier);
}

void mbarrier_arrive_expect_tx_in_cluster(const Shared<u64>& barrier, In<u32> bytes) {
  Site{barrier, bytes.where}.emit("mbarrier.arrive.expect_tx.relaxed.cluster.shared.b64",
                                  ir::Sink{}, barrier, bytes);
}

Val<pred> mbarrier_try_wait_in_cluster(const Shared<u64>& barrier, In<u32> parity) {
  return Site{barrier, parity.where}.compute<pred>(
      "mbarrier.try_wait.parity.acquire.cluster.shared.b64", barrier, parity);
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

Val<u32> address_of(const Shared<u8>& address, Where where) {
  return Val<u32>{address.place().base} + In<u32>{address.place().offset, where};
}

Val<u64> address_of(const Global<u8>& address, Where where) {
  return Val<u64>{address.place().base} + In<u64>{address.place().offset, where};
}

}  // namespace ptxgen::ptx
