// The instructions of the tensor memory accelerator.

#include <ptxgen/ptx/blackwell.hpp>

#include "ptx/site.hpp"

namespace ptxgen::ptx {
namespace {

using detail::Site;

int axes_of(const TensorPlace& at) { return at.plane ? 3 : 2; }

std::string load_opcode(const TensorPlace& from, std::string_view reach = "cluster") {
  return formatted("cp.async.bulk.tensor.{}d.shared::{}.global.mbarrier::complete_tx::bytes",
                   axes_of(from), reach);
}

ir::Address tensor(const Site& site, const TensorPlace& at) {
  ir::Address address{
      site.operand(at.map), 0, {site.operand(at.box.column), site.operand(at.box.row)}};
  if (at.plane) address.coordinates.push_back(site.operand(*at.plane));
  return address;
}

}  // namespace

void bulk_load(const Shared<u8>& to, const Global<u8>& from, In<u32> bytes,
               const Shared<u64>& barrier) {
  Site{to, bytes.where}.emit("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes",
                             to, from, bytes, barrier);
}

void prefetch_tensor_map(const Val<u64>& map, Where where) {
  const Site site{map, where};
  site.emit("prefetch.tensormap", ir::Address{site.operand(map)});
}

void tensor_prefetch(const TensorPlace& from, Where where) {
  const Site site{from.map, where};
  site.emit(formatted("cp.async.bulk.prefetch.tensor.{}d.L2.global", axes_of(from)),
            tensor(site, from));
}

void tensor_load(const Shared<u8>& to, const TensorPlace& from, const Shared<u64>& barrier,
                 Where where) {
  const Site site{to, where};
  // On sm_120, ptxas calls a slow routine for a load that may go to another block.
  const bool says_own = sm_number(to.place().base.emitter->module().module.target) >= 120;
  site.emit(load_opcode(from, says_own ? "cta" : "cluster"), to, tensor(site, from), barrier);
}

void tensor_load_multicast(const Shared<u8>& to, const TensorPlace& from,
                           const Shared<u64>& barrier, const Val<u16>& ranks, Where where) {
  const Site site{to, where};
  site.emit(load_opcode(from) + ".multicast::cluster", to, tensor(site, from), barrier, ranks);
}

void tensor_load_for_pair(const Shared<u8>& to, const TensorPlace& from,
                          const ClusterShared<u64>& barrier, Where where) {
  const Site site{to, where};
  site.emit(load_opcode(from) + ".cta_group::2", to, tensor(site, from), barrier);
}

void tensor_store(const TensorPlace& to, const Shared<u8>& from, Where where) {
  const Site site{from, where};
  site.emit(formatted("cp.async.bulk.tensor.{}d.global.shared::cta.bulk_group", axes_of(to)),
            tensor(site, to), from);
}

void tensor_load(const Shared<u8>& to, const Val<u64>& map, const Coordinates& from,
                 const Shared<u64>& barrier, Where where) {
  tensor_load(to, {map, from}, barrier, where);
}

void tensor_load_multicast(const Shared<u8>& to, const Val<u64>& map, const Coordinates& from,
                           const Shared<u64>& barrier, const Val<u16>& ranks, Where where) {
  tensor_load_multicast(to, {map, from}, barrier, ranks, where);
}

void tensor_store(const Val<u64>& map, const Coordinates& to, const Shared<u8>& from, Where where) {
  tensor_store({map, to}, from, where);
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

}  // namespace ptxgen::ptx
