// Cluster launch control: a running cluster takes over the work of one that has not started.

#include <ptxgen/ptx/blackwell.hpp>

#include "ptx/site.hpp"

namespace ptxgen::ptx {

using detail::Site;

void try_cancel(const Shared<u8>& answer, const Shared<u64>& barrier, bool tells_cluster,
                Where where) {
  Site{answer, where}.emit(
      formatted("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes{}"
                ".b128",
                tells_cluster ? ".multicast::cluster::all" : ""),
      answer, barrier);
}

Cancellation query_cancel(const Shared<u8>& answer, Where where) {
  const Site site{answer, where};
  const Value bits = site.temporaries<Dynamic>(1, Type::b128).front();
  site.emit("ld.shared.b128", bits, answer);
  const Val<pred> succeeded =
      site.compute<pred>("clusterlaunchcontrol.query_cancel.is_canceled.pred.b128", bits);
  const std::vector<Val<u32>> place = site.zeros<u32>(4);
  site.emit_if(succeeded, "clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128",
               site.vector(place), bits);
  return {succeeded, {place[0], place[1], place[2]}};
}

}  // namespace ptxgen::ptx
