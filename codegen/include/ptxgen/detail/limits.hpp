#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include <ptxgen/device_info.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen::detail {

/// The memory of a Hopper GPU, as the GEMM's cost model sees it.
struct MemoryClass {
  double bandwidth;  ///< In bytes a second.
  std::size_t l2_bytes;
  double l2_bandwidth;  ///< Each slice of L2 sends 64 bytes a cycle, at about 1.7 GHz.
};

/// Those of an H100 SXM, which the model is fitted to, an H100 PCIe and an H200. There are few, so
/// that `ptxgen cache warm` can plan for all from no more than a target and an SM count.
inline constexpr std::array<MemoryClass, 3> kMemoryClasses{
    {{3.35e12, 50 << 20, 8.7e12}, {2.04e12, 50 << 20, 8.7e12}, {4.81e12, 60 << 20, 10.2e12}}};

/// What a plan may use of a device, once the caller's options have narrowed it. Planners read the
/// device through this alone.
struct Limits {
  /// Throws if the device cannot run `target`, or has fewer SMs than `most_sms`.
  explicit Limits(const DeviceInfo& device, std::optional<Arch> target = {},
                  std::optional<int> most_sms = {})
      : arch{target.value_or(device.arch)},
        sm_count{most_sms.value_or(device.sm_count)},
        shared_bytes{max_shared_bytes(arch)},
        l2_bytes{device.l2_bytes},
        memory_bandwidth{device.memory_bandwidth},
        has_remote_stores{device.driver_version == 0 ||
                          device.driver_version >= kDriverWithRemoteStores} {
    if (!can_run(device.arch, arch)) {
      fail(ErrorCode::unsupported, "the target is {}, but the device is {}", to_string(arch),
           to_string(device.arch));
    }
    require(device.sm_count >= 1 && device.sm_count <= kMostSms,
            "the device's sm_count is {}, but must be 1 to {}", device.sm_count, kMostSms);
    require(sm_count >= 1 && sm_count <= device.sm_count, "sm_count is {}, but must be 1 to {}",
            sm_count, device.sm_count);
    if (device.shared_bytes_per_block != 0)
      shared_bytes = std::min(shared_bytes, device.shared_bytes_per_block);
  }

  /// The shared memory that each of so many blocks on one SM can have.
  [[nodiscard]] int shared_bytes_for(int blocks_per_sm) const {
    constexpr int kReservedPerBlock = 1024;
    return (shared_bytes + kReservedPerBlock) / blocks_per_sm - kReservedPerBlock;
  }

  /// A cluster lies within one group of SMs, so those of more than two blocks leave some over.
  [[nodiscard]] int sms_in_clusters(int cluster_size) const {
    // Of an H100's 132. Those for 5 and 7 blocks are inferred from the others.
    constexpr std::array kUsable{132, 132, 117, 120, 110, 102, 105, 120};
    return std::max(sm_count * kUsable.at(cluster_size - 1) / kUsable.front(),
                    std::min(cluster_size, sm_count));
  }

  /// No launch that moves so many bytes to or from memory takes less. It is 0 if that is not known.
  [[nodiscard]] double streaming_us(double bytes) const {
    return memory_bandwidth > 0 ? 1e6 * bytes / memory_bandwidth : 0;
  }

  /// The one nearest to the device's. The model knows no arithmetic but Hopper's, so other GPUs
  /// count as having its memory too.
  [[nodiscard]] const MemoryClass& memory_class() const {
    if (!has_wgmma(arch) || memory_bandwidth <= 0) return kMemoryClasses.front();
    return *std::ranges::min_element(kMemoryClasses, {}, [&](const MemoryClass& each) {
      return std::max(each.bandwidth / memory_bandwidth, memory_bandwidth / each.bandwidth);
    });
  }

  Arch arch;
  int sm_count;
  int shared_bytes;         ///< For one block: the least of the device's and the target's.
  std::size_t l2_bytes;     ///< Or 0 if it is not known.
  double memory_bandwidth;  ///< In bytes a second, or 0 if it is not known.
  bool has_remote_stores;   ///< Whether the parts of a tile can be added up in their cluster.

 private:
  static constexpr int kMostSms = 4096;
  static constexpr int kDriverWithRemoteStores = 12010;  // st.async is PTX 8.1.
};

}  // namespace ptxgen::detail
