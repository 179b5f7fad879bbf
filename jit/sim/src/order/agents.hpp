#pragma once

#include "lanes.hpp"
#include "order/clock.hpp"

/// How agents are numbered. From the top, a number holds a stream, a block, and one of the places
/// below.
namespace ptxgen::sim::agents {

inline constexpr int kMostStreams = 4095;
inline constexpr Agent kPerStream = Agent{1} << 52;
inline constexpr Agent kPerBlock = Agent{1} << 16;

/// Gives variables their first values, before all else. Streams are numbered from 1.
inline constexpr Agent kLoader = 0;

inline constexpr Agent kMostThreads = 1024;

inline constexpr Agent kThreads = 0;
inline constexpr Agent kBulkReads = 1 * kMostThreads;   ///< Each thread's TMA stores, as they read
inline constexpr Agent kBulkWrites = 2 * kMostThreads;  ///< and as they write.
inline constexpr Agent kCopies = 3 * kMostThreads;      ///< Each thread's cp.async.
inline constexpr Agent kWarpgroups = 4 * kMostThreads;  ///< Each one's wgmma.
inline constexpr Agent kBarriers = 5 * kMostThreads;    ///< The TMA loads that signal each.
inline constexpr Agent kTensorProducts = 40 * kMostThreads;  ///< Each thread's tcgen05.mma and cp.
inline constexpr Agent kTensorMoves = 41 * kMostThreads;     ///< Each warp's tcgen05.ld and st.
inline constexpr Agent kAllocations = 42 * kMostThreads;     ///< Each warp's tcgen05.alloc.

constexpr bool in_same_block(Agent a, Agent b) { return a / kPerBlock == b / kPerBlock; }
constexpr bool in_same_warp(Agent a, Agent b) { return a / kWarpSize == b / kWarpSize; }

}  // namespace ptxgen::sim::agents
