#include "state.hpp"

#include <ptxgen/support/math.hpp>

#include "machine.hpp"
#include "special_registers.hpp"

namespace ptxgen::sim {

Index index_in(const Dim3& size, std::int64_t number) {
  return {number % size.x, number / size.x % size.y, number / size.x / size.y};
}

Index LaunchShape::block_index(std::int64_t number) const {
  const Index outer =
      index_in({grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z}, number / cluster_size);
  const Index inner = index_in(cluster, number % cluster_size);
  return {outer.x * cluster.x + inner.x, outer.y * cluster.y + inner.y,
          outer.z * cluster.z + inner.z};
}

Warp::Warp(Block& owner, int number)
    : block{owner},
      index{number},
      order{agent(0), owner.launch.before, owner.launch.machine.options.tracks_races} {
  const LaunchShape& shape = block.launch.shape;
  const Program& program = *shape.program;
  registers.resize(program.slots);
  register_states.resize(program.slots);
  local.resize(program.local.end() * kWarpSize);
  local_is_written.resize(local.size());
  register_budget = static_cast<int>(program.kernel->directive("maxnreg").value_or(0));
  next.fill(program.entry);
  live = static_cast<Mask>(low_bits(kAllLanes, shape.threads() - index * kWarpSize));
  for (const auto& [slot, name] : program.specials) {
    registers[slot] = read_special_register(name, *this);
    register_states[slot].defined = kAllLanes;
  }
  for (const auto& [constant, slot] : program.ranked_addresses)
    registers[slot].fill(in_block(program.constants[constant][0], block.rank));
}

Agent Warp::agent(int lane, Agent place) const {
  return block.first_agent + place + index * kWarpSize + lane;
}

const Instruction& Warp::holding(int lane) const {
  return block.launch.shape.program->code[next[lane] - 1];
}

Block::Block(Cluster& owner, std::int64_t number, int sm_index)
    : cluster{owner},
      launch{owner.launch},
      index{launch.shape.block_index(number)},
      rank{static_cast<int>(number % launch.shape.cluster_size)},
      sm{sm_index},
      first_agent{launch.shape.first_agent + number * agents::kPerBlock},
      live_warps{ceil_div(launch.shape.threads(), kWarpSize)} {
  shared.emplace("shared memory", launch.shape.program->shared.end());
  for (int i = 0; i < live_warps; ++i) warps.emplace_back(*this, i);
}

}  // namespace ptxgen::sim
