#include "allotment.hpp"

#include <algorithm>

#include <ptxgen/support/format.hpp>

namespace ptxgen::burn_detail {
namespace {

constexpr std::size_t kLeastProductBytes = 4 * kMegabyte;
constexpr std::size_t kMostLcgBytes = 64 * kMegabyte;
constexpr std::size_t kShareAlignment = 1024;

/// For kernels, their tables and cuBLASLt.
constexpr std::size_t kHeadroom = 512 * kMegabyte;

bool shares_the_buffer(BurnProfile profile) { return !facts_of(profile).block.empty(); }

bool is_chosen(BurnProfile profile, const BurnOptions& options) {
  return options.profiles.empty() || std::ranges::count(options.profiles, profile) != 0;
}

bool needs_cublaslt(BurnProfile profile, Arch arch, const BurnOptions& options) {
  return profile == BurnProfile::fp4_e2m1 &&
         !multiplies_e2m1(arch, options.backend == BurnBackend::native);
}

/// Empty if it can run.
std::string reason_to_skip(BurnProfile profile, Arch arch, const BurnOptions& options,
                           bool has_cublaslt) {
  const int lowest = facts_of(profile).lowest_capability;
  if (sm_number(arch) < lowest) return formatted("cc<{}", lowest);
  return needs_cublaslt(profile, arch, options) && !has_cublaslt ? "unsupported" : "";
}

std::size_t buffer_bytes_for(const BurnOptions& options, std::size_t free_bytes,
                             std::size_t least) {
  const std::size_t asked =
      options.memory_share
          ? static_cast<std::size_t>(*options.memory_share * static_cast<double>(free_bytes))
          : options.buffer_bytes;
  const std::size_t room = free_bytes - std::min(kHeadroom, free_bytes / 2);
  return std::max(std::min(std::max(asked, least), room) / kMegabyte, std::size_t{1}) * kMegabyte;
}

}  // namespace

bool wants_cublaslt(const DeviceInfo& device, const BurnOptions& options) {
  constexpr BurnProfile kFp4 = BurnProfile::fp4_e2m1;
  return options.backend == BurnBackend::cublaslt ||
         (is_chosen(kFp4, options) && needs_cublaslt(kFp4, device.arch, options) &&
          sm_number(device.arch) >= facts_of(kFp4).lowest_capability);
}

Allotment::Allotment(const DeviceInfo& device, std::size_t free_bytes, const BurnOptions& options,
                     bool has_cublaslt) {
  std::size_t sharers = 0;
  std::size_t least = 0;
  for (const BurnProfile profile : all_burn_profiles()) {
    if (!is_chosen(profile, options)) continue;
    const std::string reason = reason_to_skip(profile, device.arch, options, has_cublaslt);
    using State = BurnProfileReport::State;
    profiles.push_back({profile, reason.empty() ? State::ready : State::skipped, reason});
    if (!reason.empty()) continue;
    if (shares_the_buffer(profile)) ++sharers;
    if (facts_of(profile).dtype) least = std::max<std::size_t>(sharers, 1) * kLeastProductBytes;
  }

  const std::size_t whole = buffer_bytes_for(options, free_bytes, least);
  std::size_t next_share = 0;
  for (BurnProfileReport& report : profiles) {
    if (report.state != BurnProfileReport::State::ready) continue;
    const BurnProfile profile = report.profile;
    Assignment job{profile, 0,
                   profile == BurnProfile::lcg ? std::min(whole, kMostLcgBytes) : whole};
    buffer_bytes = std::max(buffer_bytes, job.bytes);
    if (shares_the_buffer(profile)) {
      job.bytes = whole / sharers / kShareAlignment * kShareAlignment;
      job.offset = next_share++ * job.bytes;
      job.uses_cublaslt = has_cublaslt && (options.backend == BurnBackend::cublaslt ||
                                           needs_cublaslt(profile, device.arch, options));
    }
    if (facts_of(profile).dtype) {
      ProductPlan& plan = job.product.emplace(
          plan_product(profile, device, job.bytes, options.backend == BurnBackend::native));
      // cuBLASLt has no product of two e5m2.
      if (job.uses_cublaslt && profile == BurnProfile::fp8_e5m2) plan.problem.dtype_b = DType::e4m3;
      report.m = plan.problem.m;
      report.n = plan.problem.n;
      report.k = plan.depth();
    }
    if (profile == BurnProfile::memory && whole <= device.l2_bytes) {
      warnings.push_back(
          formatted("memory's {} MB fit in the {} MB of L2, so it does not test the memory chips",
                    whole / kMegabyte, device.l2_bytes / kMegabyte));
    }
    assignments.push_back(job);
  }
}

}  // namespace ptxgen::burn_detail
