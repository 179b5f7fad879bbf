#include "sms.hpp"

#include <algorithm>

#include <ptxgen/support/math.hpp>

namespace ptxgen::sim {

Sms::Sms(const DeviceInfo& device)
    : whole_{kBlocksPerSm, kThreadsPerSm, kRegistersPerSm,
             device.shared_bytes_per_block + kReservedSharedBytes},
      free_(device.sm_count, whole_) {}

Sms::Room Sms::needs_of(const LaunchShape& shape) {
  const int threads = round_up(shape.threads(), kWarpSize);
  // Only ptxas knows how many registers a kernel needs. One that sets a limit is taken to reach it.
  const std::int64_t registers = shape.program->kernel->directive("maxnreg").value_or(1);
  return {1, threads, std::min<std::int64_t>(registers * threads, kRegistersPerSm),
          shape.program->shared_bytes + kReservedSharedBytes};
}

int Sms::blocks_that_fit(const LaunchShape& shape, std::int64_t more_shared_bytes) const {
  Room needs = needs_of(shape);
  needs.back() += more_shared_bytes;
  std::int64_t blocks = kBlocksPerSm;
  for (std::size_t i = 0; i < needs.size(); ++i) blocks = std::min(blocks, whole_[i] / needs[i]);
  return static_cast<int>(blocks);
}

int Sms::clusters_that_fit(const LaunchShape& shape) const {
  return static_cast<int>(blocks_that_fit(shape, 0) * std::ssize(free_) / shape.cluster_size);
}

std::vector<int> Sms::take(const LaunchShape& shape) {
  const Room needs = needs_of(shape);
  std::vector<int> taken;
  for (std::size_t misses = 0; std::ssize(taken) < shape.cluster_size; ++misses) {
    if (misses > free_.size()) {
      for (const int sm : taken) give_back(shape, sm);
      return {};
    }
    Room& room = free_[next_];
    if (std::ranges::equal(room, needs, std::greater_equal{})) {
      std::ranges::transform(room, needs, room.begin(), std::minus{});
      taken.push_back(next_);
      misses = 0;
    }
    next_ = (next_ + 1) % static_cast<int>(free_.size());
  }
  return taken;
}

void Sms::give_back(const LaunchShape& shape, int sm) {
  std::ranges::transform(free_[sm], needs_of(shape), free_[sm].begin(), std::plus{});
}

}  // namespace ptxgen::sim
