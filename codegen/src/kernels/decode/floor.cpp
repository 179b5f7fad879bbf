// The yardstick for decode: a kernel that reads bytes as fast as it can, and does nothing with
// them.

#include <ptxgen/detail/decode/blueprint.hpp>

namespace ptxgen {

KernelSource generate_read_floor(Arch arch) {
  using namespace ptx;
  constexpr int kStages = 6;
  constexpr int kStageBytes = 16 << 10;
  tile::SharedPlan plan;
  const tile::Region barriers = plan.reserve_barriers("barriers", kStages);
  const tile::Region buffers = plan.reserve("buffers", kStages, kStageBytes, tile::kWidestSwizzle);

  Kernel k{"read_floor", arch};
  k.set_block_size(1);
  const auto data = k.param<Global<u8>>("data");
  const auto bytes = k.param<u64>("bytes");
  const auto share = k.param<u32>("share");
  const Shared<u8> memory = k.dynamic_shared(plan.bytes(), tile::SharedPlan::kAlignment);
  const Val<u64> start = min(convert<u64>(k.block_index()) * convert<u64>(share), bytes);
  const Val<u32> length = convert<u32>(min(bytes - start, convert<u64>(share))).named("length");
  const Val<u32> pieces = ((length + (kStageBytes - 1)) / kStageBytes).named("pieces");
  const auto barrier = [&](const Val<u32>& piece) {
    return barriers.at(memory, piece % kStages).as<u64>();
  };
  const auto fetch = [&](const Val<u32>& piece) {
    const Val<u32> count = min(length - piece * kStageBytes, kStageBytes);
    mbarrier_arrive_expect_tx(barrier(piece), count);
    bulk_load(buffers.at(memory, piece % kStages), data[start][piece * kStageBytes], count,
              barrier(piece));
  };

  k.for_("first", 0, min(pieces, kStages), 1, [&](const Val<u32>& piece) {
    mbarrier_init(barrier(piece), 1);
    fence_proxy_async(k);
    fetch(piece);
  });
  griddepcontrol_launch_dependents(k);
  griddepcontrol_wait(k);
  k.for_("piece", 0, pieces, 1, [&](const Val<u32>& piece) {
    tile::wait_for_phase(k, "full", barrier(piece), piece / kStages % 2);
    k.if_(piece + kStages < pieces, [&] { fetch(piece + kStages); });
  });
  return k.finish();
}

}  // namespace ptxgen
