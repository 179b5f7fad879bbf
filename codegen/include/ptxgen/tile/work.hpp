#pragma once

#include <cstdint>

#include <ptxgen/detail/tile/partition.hpp>

namespace ptxgen::tile {

/// A launch's tiles, dealt out to workers. Pass it as the kernel argument that a WorkIterator
/// reads.
class Work {
 public:
  struct Spec {
    std::int64_t tile_rows = 0;  ///< A worker's tile is that of its whole cluster.
    std::int64_t tile_columns = 0;
    std::int64_t k_steps = 0;
    std::int64_t most_workers = 0;
    Schedule schedule = Schedule::data_parallel;
    int splits = 1;  ///< For split-K.
  };

  explicit Work(const Spec& spec);

  /// How many clusters, or blocks if there are none, to launch.
  [[nodiscard]] int workers() const { return static_cast<int>(parameter_.partition.workers); }

 private:
  friend ReductionNeeds reduction_needs(const Work& work, const TeamShape& team, int registers);

  WorkParameter parameter_;
};

}  // namespace ptxgen::tile
