#include "special_registers.hpp"

#include "machine.hpp"

namespace ptxgen::sim {
namespace {

template <class Triple>
std::int64_t along(std::string_view name, const Triple& triple) {
  if (name.ends_with('w')) return 0;
  return name.ends_with('x') ? triple.x : name.ends_with('y') ? triple.y : triple.z;
}

Mask lane_mask(std::string_view name, int lane) {
  const Mask below = only(lane) - 1;
  const Mask own = name.ends_with('t') ? 0 : only(lane);
  if (name.ends_with("eq")) return own;
  return (name.ends_with("lt") || name.ends_with("le") ? below : ~below & ~only(lane)) | own;
}

std::int64_t of_cluster(std::string_view name, const Block& block) {
  const LaunchShape& shape = block.launch.shape;
  if (name == "cluster_nctarank") return shape.cluster_size;
  if (name == "cluster_ctarank") return block.rank;
  if (name == "is_explicit_cluster")
    return shape.cluster_size > 1 || shape.program->kernel->directive("reqnctapercluster") ? 1 : 0;
  const std::int64_t side = along(name, shape.cluster);
  if (side == 0 || name.starts_with("cluster_nctaid")) return side;
  if (name.starts_with("cluster_ctaid")) return along(name, block.index) % side;
  return (name.starts_with("clusterid") ? along(name, block.index) : along(name, shape.grid)) /
         side;
}

std::int64_t same_for_all_lanes(std::string_view name, const Warp& warp) {
  const Block& block = warp.block;
  const LaunchShape& shape = block.launch.shape;
  const Machine& machine = block.launch.machine;
  if (name.starts_with("ntid.")) return along(name, shape.block);
  if (name.starts_with("ctaid.")) return along(name, block.index);
  if (name.starts_with("nctaid.")) return along(name, shape.grid);
  if (name == "warpid") return warp.index;
  if (name == "nwarpid") return Sms::kThreadsPerSm / kWarpSize;
  if (name == "smid") return block.sm;
  if (name == "nsmid") return machine.options.device.sm_count;
  if (name == "dynamic_smem_size") return shape.program->dynamic_shared_bytes;
  if (name == "total_smem_size" || name == "aggr_smem_size") return shape.program->shared_bytes;
  if (name == "gridid") return static_cast<std::int64_t>(shape.first_agent / agents::kPerBlock);
  // Cooperative groups find the counter of a grid's barrier here.
  if (name == "envreg1") return static_cast<std::int64_t>(block.launch.grid_barrier >> 32);
  if (name == "envreg2") return static_cast<std::uint32_t>(block.launch.grid_barrier);
  if (is_clock(name)) return machine.instructions >> (name.ends_with("_hi") ? 32 : 0);
  return name.find("cluster") == std::string_view::npos ? 0 : of_cluster(name, block);
}

}  // namespace

bool is_clock(std::string_view name) {
  return name.starts_with("clock") || name.starts_with("globaltimer");
}

Lanes read_special_register(std::string_view name, const Warp& warp) {
  Lanes values{};
  if (name.starts_with("tid.")) {
    for (const int lane : Each{kAllLanes})
      values[lane] =
          along(name, index_in(warp.block.launch.shape.block, warp.index * kWarpSize + lane));
  } else if (name.starts_with("lane")) {
    for (const int lane : Each{kAllLanes})
      values[lane] = name == "laneid" ? lane : lane_mask(name, lane);
  } else {
    values.fill(same_for_all_lanes(name, warp));
  }
  return values;
}

}  // namespace ptxgen::sim
