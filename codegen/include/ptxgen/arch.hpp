#pragma once

#include <span>
#include <string_view>

namespace ptxgen {

/// A PTX target. Code for a target that ends in `a` runs on that compute capability alone, and code
/// for one that ends in `f` also on the later ones of its family, which share the major number.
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
  sm_88,
  sm_100f,
  sm_103,
  sm_103a,
  sm_103f,
  sm_110,
  sm_110a,
  sm_110f,
  sm_120f,
  sm_121,
  sm_121a,
  sm_121f,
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

/// Whether it has wgmma. Unless asked otherwise, the library's kernels use TMA, clusters and
/// dependent launch only together with wgmma, and take their portable path on every other target.
[[nodiscard]] bool has_wgmma(Arch arch);

/// Whether it has tensor memory and tcgen05.
[[nodiscard]] bool has_tensor_memory(Arch arch);

/// Whether it has setmaxnreg.
[[nodiscard]] bool can_move_registers(Arch arch);

/// Whether it converts between FP8 and wider numbers in one instruction.
[[nodiscard]] bool has_fp8_conversions(Arch arch);

}  // namespace ptxgen
