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

}  // namespace

ClusterReduction::Plan::Plan(SharedPlan& memory, const TeamShape& team, int registers)
    : barriers{memory.reserve_barriers("barriers: partial sums have arrived",
                                       warps_finished_per_block(team))},
      inboxes{memory.reserve("partial sums", barriers.count,
                             team.cluster_depth * kWarpSize * registers * kSumBytes,
                             kVector * kSumBytes)} {}

void ClusterReduction::initialise() const {
  for (int i = 0; i < plan_.barriers.count; ++i)
    mbarrier_init(plan_.barriers.at(team_.memory, i).as<u64>(), 1);
}

void ClusterReduction::combine(std::span<const Var<f32>> sums, const Kernel::Body& finish) const {
  Kernel& k = team_.k;
  const int parts = team_.shape.cluster_depth;
  const int part_bytes = plan_.inboxes.stride / parts;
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
  const ClusterShared<u64> to =
      named(mapa(inbox[part * part_bytes].as<u64>(), finisher), "remote_inbox");
  const ClusterShared<u64> signal = named(mapa(barrier, finisher), "remote_barrier");
  for (std::size_t i = 0; i < sums.size(); i += kVector)
    store_async(to.plus_bytes(offset_of(i)), sums.subspan(i).first<kVector>(), signal);

  k.if_(part == finisher, [&] {
    k.if_(team_.lane == 0,
          [&] { mbarrier_arrive_expect_tx_in_cluster(barrier, plan_.inboxes.stride); });
    wait_for_phase(k, "parts", barrier, 0, /*is_in_cluster=*/true);
    for (int from = parts - 1; from >= 0; --from) {
      for (std::size_t i = 0; i < sums.size(); i += kVector) {
        const std::vector<Val<u32>> words =
            load_words(inbox[from * part_bytes + offset_of(i)], kVector);
        for (std::size_t j = 0; j < kVector; ++j) {
          const Val<f32> term = reinterpret<f32>(words[j]);
          sums[i + j].set(from == parts - 1 ? term : sums[i + j] + term);
        }
      }
    }
    finish();
  });
}

}  // namespace ptxgen::tile
