#pragma once

#include <span>
#include <string_view>

namespace ptxgen {

/// A PTX target. Code for a target that ends in `a` runs on that compute capability alone.
/// Later releases add targets at the end, so compare them with can_run() or sm_number().
enum class Arch {
  sm_50,
  sm_52,
  sm_60,
  sm_61,
  sm_70,
  sm_75,
  sm_80,
  sm_86,
  sm_87,
  sm_89,
  sm_90,
  sm_90a,
  sm_100,
  sm_100a,
  sm_120,
  sm_120a,
};

[[nodiscard]] std::span<const Arch> all_archs();
[[nodiscard]] std::string_view to_string(Arch arch);
[[nodiscard]] Arch parse_arch(std::string_view text);

/// The compute capability times ten: 90 for both sm_90 and sm_90a.
[[nodiscard]] int sm_number(Arch arch);

/// The first PTX version that knows the target, times ten.
[[nodiscard]] int lowest_ptx_version(Arch arch);

/// Whether `arch` can run what was written for `target`.
[[nodiscard]] bool can_run(Arch arch, Arch target);

/// The richest target that a GPU of this compute capability (times ten) can run.
[[nodiscard]] Arch best_arch_for(int compute_capability);

/// The most shared memory that one block can have.
[[nodiscard]] int max_shared_bytes(Arch arch);

}  // namespace ptxgen
