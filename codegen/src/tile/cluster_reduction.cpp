#include <ptxgen/tile/cluster_reduction.hpp>

#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/tile/ring.hpp>

namespace ptxgen::tile {
namespace {

using namespace ptx;

constexpr int kVector = 4;
constexpr int kSumBytes = sizeof(float);

int warps_finished_per_block(const TeamShape& team) {
  team.check();
  return ceil_div(team.consumer_warps(), team.cluster_depth);
}

/// A single addition commutes, so in a pair the finisher's own part can stay in its registers.
int parts_in_inbox(const TeamShape& team) {
  return team.cluster_depth == 2 ? 1 : team.cluster_depth;
}

}  // namespace

ClusterReduction::Plan::Plan(SharedPlan& memory, const TeamShape& team, int registers)
    : barriers{memory.reserve_barriers("barriers: partial sums have arrived",
                                       warps_finished_per_block(team))},
      inboxes{memory.reserve("partial sums", barriers.count,
                             parts_in_inbox(team) * kWarpSize * registers * kSumBytes,
                             kVector * kSumBytes)} {}

void ClusterReduction::initialise() const {
  for (int i = 0; i < plan_.barriers.count; ++i)
    mbarrier_init(plan_.barriers.at(team_.memory, i).as<u64>(), 1);
}

void ClusterReduction::combine(std::span<const Var<f32>> sums, const Kernel::Body& finish) const {
  Kernel& k = team_.k;
  const int parts = team_.shape.cluster_depth;
  const bool is_pair = parts == 2;
  const int part_bytes = plan_.inboxes.stride / parts_in_inbox(team_.shape);
  require(std::ssize(sums) * kWarpSize * kSumBytes == part_bytes && sums.size() % kVector == 0,
          "there are {} sums, but the plan has {}, which must be a multiple of {}", sums.size(),
          part_bytes / kWarpSize / kSumBytes, kVector);
  const auto offset_of = [](std::size_t sum) {
    return static_cast<int>(sum) * kWarpSize * kSumBytes;
  };

  k.comment("Send the sums to the block that finishes them");
  const Val<u32> part = rank_in_cluster(k).named("part");
  const Val<u32> finisher = (team_.consumer_warp() % parts).named("finisher");
  const Shared<u64> barrier =
      plan_.barriers.at(team_.memory, team_.consumer_warp() / parts).as<u64>();
  const Shared<u8> inbox = plan_.inboxes.at(
      team_.memory, team_.consumer_warp() / parts)[team_.lane * (kVector * kSumBytes)];
  const Shared<u8> slot = is_pair ? inbox : inbox[part * part_bytes];

  const auto send = [&] {
    const ClusterShared<u64> to = named(mapa(slot.as<u64>(), finisher), "remote_inbox");
    const ClusterShared<u64> signal = named(mapa(barrier, finisher), "remote_barrier");
    for (std::size_t i = 0; i < sums.size(); i += kVector)
      store_async(to.plus_bytes(offset_of(i)), sums.subspan(i).first<kVector>(), signal);
  };
  const auto add_up = [&] {
    k.if_(team_.lane == 0,
          [&] { mbarrier_arrive_expect_tx_in_cluster(barrier, (parts - 1) * part_bytes); });
    // An asynchronous store would cross the cluster's network, even to its own block.
    for (std::size_t i = 0; i < sums.size() && !is_pair; i += kVector)
      store_v4(slot[offset_of(i)].as<f32>(), sums.subspan(i).first<kVector>());
    wait_for_phase(k, "parts", barrier, 0, /*is_in_cluster=*/true);
    for (int from = parts_in_inbox(team_.shape) - 1; from >= 0; --from) {
      for (std::size_t i = 0; i < sums.size(); i += kVector) {
        const auto terms = load_v4(inbox[from * part_bytes + offset_of(i)].as<f32>());
        for (std::size_t j = 0; j < kVector; ++j)
          sums[i + j].set(from == parts - 1 ? terms[j] : sums[i + j] + terms[j]);
      }
    }
    finish();
  };
  k.if_else(part != finisher, send, add_up);
}

}  // namespace ptxgen::tile
