#pragma once

#include <vector>

#include <ptxgen/device_info.hpp>

#include "state.hpp"

namespace ptxgen::sim {

/// Which SMs have room for a block.
class Sms {
 public:
  static constexpr int kThreadsPerSm = 2048;
  static constexpr int kBlocksPerSm = 32;
  static constexpr int kRegistersPerSm = 65536;
  static constexpr int kReservedSharedBytes = 1024;

  explicit Sms(const DeviceInfo& device);

  /// On an idle device. The first is for one SM, and for more shared memory than the program has.
  [[nodiscard]] int blocks_that_fit(const LaunchShape& shape, std::int64_t more_shared_bytes) const;
  [[nodiscard]] int clusters_that_fit(const LaunchShape& shape) const;

  /// An SM for each block of one cluster, or none.
  [[nodiscard]] std::vector<int> take(const LaunchShape& shape);
  void give_back(const LaunchShape& shape, int sm);

 private:
  /// Blocks, threads, registers and bytes of shared memory.
  using Room = std::array<std::int64_t, 4>;

  [[nodiscard]] static Room needs_of(const LaunchShape& shape);

  Room whole_;
  std::vector<Room> free_;
  int next_ = 0;
};

}  // namespace ptxgen::sim
